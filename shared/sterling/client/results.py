"""Reports, exports, audits and the trained model."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sterling.client.base import BaseClient, route
from sterling.core import Json
from sterling.core.errors import Invalid


def _columns(by: str | Sequence[str]) -> list[str]:
    return [
        name.strip() for entry in ([by] if isinstance(by, str) else by) for name in entry.split(",") if name.strip()
    ]


class ResultsClient(BaseClient):
    def _results(self, method: str, name: str, part: str, **options: Any) -> Json:
        reply: Json = self.request(method, route("campaigns", name, part), **options)
        return reply

    def export(self, name: str, file: str | Path, format: str | None = None, **options: Any) -> Json:
        """The format follows from the file's ending. `options`: `form`, `origin`, `min_confidence`, `min_precision`."""
        if not (format := format or Path(file).suffix[1:].lower()):
            raise Invalid(f"The name {str(file)!r} does not say which format to write. End it in .csv, for example.")
        headers = self.download(route("campaigns", name, "export"), file, format=format, **options)
        target = options.get("min_precision")
        return {
            "file": str(file),
            "bytes": Path(file).stat().st_size,
            "notes": json.loads(headers["Sterling-Notes"]),
            "precision": target and self.precision(name, target),
        }

    def report(self, name: str, by: str | Sequence[str] = (), between: Sequence[str] = ()) -> Json:
        """Shares by one column or two crossed. `between` names two groups whose difference is wanted."""
        return self._results("GET", name, "report", params={"by": ",".join(_columns(by)), "between": list(between)})

    def html_report(
        self, name: str, file: str | Path, by: str | Sequence[str] = (), between: Sequence[str] = ()
    ) -> None:
        self.download(route("campaigns", name, "report.html"), file, by=",".join(_columns(by)), between=list(between))

    def audit(self, name: str) -> Json:
        return self._results("GET", name, "audit")

    def precision(self, name: str, min_precision: float) -> Json:
        return self._results("GET", name, "precision", params={"min_precision": min_precision})

    def top_up(self, name: str, size: int, by: str | Sequence[str] = (), group: str | None = None) -> Json:
        """Buy more audit labels. Like the next two, this raises the budget by what it needs."""
        return self._results("POST", name, "audit", json={"size": size, "by": _columns(by), "group": group})

    def check_precision(self, name: str, label: str, min_precision: float, size: int | None = None) -> Json:
        body = {"label": label, "min_precision": min_precision, "size": size}
        return self._results("POST", name, "precision", json=body)

    def benchmark(self, name: str, size: int) -> Json:
        return self._results("POST", name, "benchmark", json={"size": size})

    def download_model(self, name: str, folder: str | Path) -> Json:
        """Write the frozen model to a new or empty folder, whole or not at all."""
        folder = Path(folder)
        try:
            if folder.exists() and any(folder.iterdir()):
                raise Invalid(f"{folder} is not empty. Name a new folder.")
            self.wait(job := self._results("POST", name, "model"))
            folder.resolve().parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.resolve().parent) as scratch:
                self.download(route("campaigns", name, "model", job["id"]), packed := Path(scratch, "model.zip"))
                shutil.unpack_archive(packed, Path(scratch, "model"))
                folder.mkdir(exist_ok=True)  # one that is there stays: it may be somebody's working directory
                for part in Path(scratch, "model").iterdir():
                    shutil.move(part, folder)
        except OSError as error:
            raise Invalid(f"Cannot write {folder}: {error.strerror}.") from error
        return {"folder": str(folder), "files": sorted(path.name for path in folder.iterdir())}
