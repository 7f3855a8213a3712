"""Creating, following and answering campaigns."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

from sterling.client.base import route
from sterling.client.pools import Frame, PoolsClient, is_frame, listed
from sterling.client.progress import following
from sterling.core import Json
from sterling.core.errors import Invalid, SterlingError


class CampaignsClient(PoolsClient):
    def create_campaign(self, name: str, pool: str, labels: Sequence[str | Json], budget: int, **options: Any) -> Json:
        """A label is a name, or a dict with `name`, `description` and `keywords`.

        `gold`, `dev` and `test` are files. Each of `sources` is a file, or a dict with `file`, `mapping` and `balance`.
        `reading` says how to read those files, as in `import_files`. The reply's `notes` name rows that were not used.
        """
        labels = labels.split(",") if isinstance(labels, str) else labels
        body = {"name": name, "pool": pool, "labels": list(labels), "budget": budget, **options}
        reading, notes = body.pop("reading", {}), []

        def upload(file: str | Path) -> str:
            account = self.import_labelled(file, **reading)
            if unused := account["set_aside"] + account["blocked"] + account["stored"] - account["labelled"]:
                notes.append(f"{unused} rows of a labelled file are not used: unlabelled, unreadable or erased.")
            return str(account["pool"]["name"])

        for role in ("gold", "dev", "test"):
            if body.get(role) is not None:
                body[role] = upload(body[role])
        sources = [dict(entry) if isinstance(entry, dict) else {"file": entry} for entry in body.get("sources", ())]
        body["sources"] = [{"pool": upload(entry.pop("file")), **entry} for entry in sources]
        return dict(self.request("POST", "/campaigns", json=body)) | {"notes": notes}

    def _call(self, method: str, name: str, *path: object, **options: Any) -> Json:
        reply: Json = self.request(method, route("campaigns", name, *path), **options)
        return reply

    def campaigns(self) -> list[Json]:
        return list(self.request("GET", "/campaigns")["campaigns"])

    def status(self, name: str) -> Json:
        return self._call("GET", name)

    def rounds(self, name: str) -> list[Json]:
        return list(self._call("GET", name, "rounds")["rounds"])

    def models(self, name: str) -> list[Json]:
        return list(self._call("GET", name, "models")["models"])

    def finish(self, name: str) -> Json:
        return self._call("POST", name, "finish")

    def pause(self, name: str) -> Json:
        return self._call("POST", name, "pause")

    def resume(self, name: str) -> Json:
        return self._call("POST", name, "resume")

    def reopen(self, name: str, budget: int | None = None) -> Json:
        return self._call("POST", name, "reopen", json={"budget": budget})

    def set_budget(self, name: str, budget: int) -> Json:
        return self._call("PATCH", name, json={"budget": budget})

    def delete_campaign(self, name: str, confirm: str | None = None) -> None:
        self._call("DELETE", name, params={"confirm": confirm})

    def assignments(self, name: str, count: int = 10, *, resume: bool = False) -> list[Json]:
        return list(self._call("POST", name, "assignments", json={"count": count, "resume": resume})["items"])

    def annotate(self, name: str, answers: Mapping[str, str | Sequence[str]]) -> Json:
        """`answers` has the label, or labels, for each post id."""
        annotations = [{"post_id": post_id, "labels": _names(labels)} for post_id, labels in answers.items()]
        return self._call("POST", name, "annotations", json={"annotations": annotations})

    def predict(self, name: str, texts: Sequence[str] | Frame) -> list[Json]:
        """A frame's texts are those in its column `text`."""
        texts = _texts(texts)
        batches = (texts[start : start + 1000] for start in range(0, len(texts), 1000))
        return [
            row
            for batch in batches
            for row in self._call("POST", name, "predict", json={"texts": batch})["predictions"]
        ]

    def wait_for_model(self, name: str) -> Json:
        """Follow the final training and scoring, and return the status after it."""
        with following() as follow:
            while (status := self._watch(name, follow))["state"] == "training":
                time.sleep(0.25)
        return status

    def answer_all(self, name: str, answer: Callable[[Json], str | Sequence[str]], batch: int = 25) -> Json:
        """Label each assigned post with `answer(post)` until the campaign or its pilot is done. For admins."""
        pause = 0.0
        with following() as follow:
            while True:
                if items := self.assignments(name, batch, resume=True):
                    self.annotate(name, {item["post_id"]: answer(item) for item in items})
                    pause = 0.0
                elif pause > 0.2 and ((status := self._watch(name, follow))["state"] == "done" or status["piloting"]):
                    return status
                else:
                    time.sleep(pause := min(pause + 0.05, 0.5))

    def _watch(self, name: str, follow: Callable[[Json], None]) -> Json:
        status = self.status(name)
        if status["state"] == "failed":
            raise SterlingError(status["error"])
        for job in status["jobs"][:1]:
            follow(job | {"warning": status["warning"]})
        return status


def _names(labels: Any) -> list[Any]:
    several = labels if isinstance(labels, Iterable) and not isinstance(labels, str) else [labels]
    return [str(label) if isinstance(label, Integral) else label for label in several]


def _texts(texts: Any) -> list[str]:
    if not is_frame(texts):
        return listed(texts)
    if "text" not in texts.columns:
        raise Invalid("The data frame has no column `text`. Pass the column that holds the texts.")
    return list(texts["text"])
