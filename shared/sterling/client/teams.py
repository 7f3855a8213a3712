"""People, their agreement, and the codebook."""

from collections.abc import Sequence
from typing import Any

from sterling.client.base import route
from sterling.client.campaigns import CampaignsClient
from sterling.core import Json
from sterling.core.errors import NotFound


class TeamsClient(CampaignsClient):
    def me(self) -> Json:
        return dict(self.request("GET", "/me"))

    def people(self) -> list[Json]:
        return list(self.request("GET", "/people")["people"])

    def invite(self, person: str, campaigns: Sequence[str] = (), role: str = "annotator") -> Json:
        """The reply's `link` signs the person in once."""
        return dict(self.request("POST", "/people", json={"name": person, "campaigns": list(campaigns), "role": role}))

    def _person(self, method: str, person: str, *path: str, **options: Any) -> Any:
        return self.request(method, route("people", _id(self.people(), person, "person"), *path), **options)

    def change_person(self, person: str, **changes: Any) -> Json:
        """`changes` are `role` and `campaigns`."""
        return dict(self._person("PATCH", person, json=changes))

    def remove_person(self, person: str) -> None:
        self._person("DELETE", person)

    def sign_in_link(self, person: str) -> str:
        return str(self._person("POST", person, "links")["link"])

    def new_token(self, person: str) -> str:
        return str(self._person("POST", person, "tokens")["token"])

    def revoke_token(self, token_id: int) -> None:
        self.request("DELETE", route("tokens", token_id))

    def skip(self, name: str, post_id: str) -> Json:
        return self._call("POST", name, "annotations", json={"annotations": [{"post_id": post_id, "skip": True}]})

    def undo(self, name: str, post_id: str) -> Json:
        return self._call("POST", name, "undo", json={"post_id": post_id})

    def release(self, name: str) -> None:
        self._call("DELETE", name, "assignments")

    def annotations(self, name: str, **query: Any) -> Json:
        """A page of one's own answers. `query` is `count`, `before`, `noted`, and for admins `everyone`."""
        return self._call("GET", name, "annotations", params=query)

    def search(self, name: str, words: str | None = None, **query: Any) -> Json:
        """Unlabelled posts with these words, or else `like=POST_ID`. `count` and `after` turn the pages."""
        return self._call("GET", name, "search", params={"q": words, **query})

    def end_pilot(self, name: str) -> None:
        self._call("DELETE", name, "pilot")

    def team(self, name: str) -> list[Json]:
        return list(self._call("GET", name, "team")["people"])

    def agreement(self, name: str, between: Sequence[str] = ()) -> Json:
        return self._call("GET", name, "agreement", params={"between": list(between)})

    def disagreements(self, name: str, count: int = 25) -> Json:
        return self._call("GET", name, "disagreements", params={"count": count})

    def doubtful(self, name: str, count: int = 25) -> Json:
        return self._call("GET", name, "doubtful", params={"count": count})

    def settle(self, name: str, gold_id: int, labels: str | Sequence[str]) -> None:
        self._call("PUT", name, "gold", gold_id, json={"labels": [labels] if isinstance(labels, str) else list(labels)})

    def codebook(self, name: str) -> Json:
        return self._call("GET", name, "labels")

    def add_label(self, name: str, label: str, **details: Any) -> Json:
        """`details` are `description` and `keywords`."""
        return self._call("POST", name, "labels", json={"name": label, **details})

    def edit_label(self, campaign: str, label: str, /, **changes: Any) -> Json:
        """`changes` are `name`, `description` and `keywords`."""
        label_id = _id(self.codebook(campaign)["labels"], label, "label")
        return self._call("PATCH", campaign, "labels", label_id, json=changes)

    def merge_labels(self, name: str, label: str, into: str) -> Json:
        labels = self.codebook(name)["labels"]
        gone, kept = _id(labels, label, "label"), _id(labels, into, "label")
        return self._call("POST", name, "labels", gone, "merge", json={"into": kept})


def _id(entries: list[Json], name: str, what: str) -> int:
    for entry in entries:
        if entry["name"] == name:
            return int(entry["id"])
    raise NotFound(f"There is no {what} named {name!r}.")
