"""Data frames, spreadsheets and Label Studio."""

import json
import tempfile
from pathlib import Path
from typing import Any, Literal

from sterling.client.base import route
from sterling.client.pools import PoolsClient
from sterling.client.results import ResultsClient
from sterling.core import Json
from sterling.core.errors import Invalid

Library = Literal["pandas", "polars"]
_FORMATS = {".xlsx": "xlsx", ".csv": "csv", ".json": "label-studio"}


class IntegrationsClient(PoolsClient, ResultsClient):
    def frame(self, name: str, library: Library = "pandas", **options: Any) -> Any:
        """An export as a data frame. `options` are those of `export`."""
        with tempfile.TemporaryDirectory() as folder:
            self.export(name, file := Path(folder, "export.parquet"), **options)
            return __import__(library).read_parquet(file)

    def hand_out(self, name: str, file: str | Path, count: int = 100, days: float = 7) -> Json:
        """Write the next posts to a spreadsheet (.xlsx, .csv) or to Label Studio tasks (.json)."""
        if not (format := _FORMATS.get(Path(file).suffix.lower())):
            raise Invalid(f"End the name {str(file)!r} in .xlsx or .csv for a spreadsheet, or .json for Label Studio.")
        if Path(file).exists():
            raise Invalid(f"{file} exists, and may hold answers. Name a new file.")
        body = {"count": count, "days": days, "format": format}
        headers = self.download(route("campaigns", name, "handouts"), file, body=body)
        return {"file": str(file), "notes": json.loads(headers["Sterling-Notes"])}

    def take_back(self, name: str, file: Any, *, replace: bool = False) -> Json:
        """Store the answers in a filled-in spreadsheet, a Label Studio export or a data frame."""
        return self._send("POST", route("campaigns", name, "returns"), [("file", file)], {"replace": replace})

    def recall(self, name: str) -> Json:
        """Free the posts that are out in files."""
        return dict(self.request("DELETE", route("campaigns", name, "handouts")))

    def label_studio_config(self, name: str) -> str:
        return str(self.request("GET", route("campaigns", name, "label-studio", "health"))["label_config"])
