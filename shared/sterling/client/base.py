"""HTTP, errors and waiting for jobs: what every part of the client shares."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Self
from urllib.parse import quote

from sterling.client.progress import following, progress_bar
from sterling.core import Json
from sterling.core.errors import Invalid, SterlingError, Unauthorized, Unavailable

if TYPE_CHECKING:
    import httpx

_ERRORS = {error.code: error for error in SterlingError.__subclasses__()}


def route(*parts: object) -> str:
    """A path in which no name can act as a separator."""
    return "".join(f"/{quote(str(part), safe='')}" for part in parts)


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


@contextmanager
def _whole(target: Path) -> Iterator[BinaryIO]:
    """A file keeps its links and its permissions. A pipe or a device is written to, never replaced."""
    if target.exists() and not target.is_file():
        with target.open("wb") as file:
            yield file
        return
    partial = Path(f"{(target := target.resolve())}.partial")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
        partial.replace(target)
    finally:
        with suppress(OSError):
            partial.unlink()


class BaseClient:
    def __init__(self, url: str | None = None, token: str | None = None) -> None:
        """`url` and `token` default to STERLING_URL and STERLING_TOKEN."""
        import httpx  # here, so that importing the package stays quick

        self.url = (url or os.environ.get("STERLING_URL") or "http://127.0.0.1:8400").rstrip("/")
        token = (token or os.environ.get("STERLING_TOKEN", "")).strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Invalid("Set STERLING_TOKEN to your token. The admin's is in the data folder, in `admin-token`.")
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(300, connect=5),
            verify=self.url.startswith("https"),  # loading certificates is slow, and plain HTTP has no use for them
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator["httpx.Response"]:
        import httpx

        if "params" in options:
            options["params"] = {name: value for name, value in options["params"].items() if value is not None}
        if options.get("json"):  # as from a data frame: NumPy's numbers, dates, and NaN for a missing value
            options["json"] = json.loads(json.dumps(options["json"], default=_plain), parse_constant=lambda _: None)
        try:
            with self._http.stream(method, f"{self.url}/api/v1{path}", **options) as response:
                if not response.is_success:
                    response.read()
                    raise self._error(response)
                yield response
        except UnicodeEncodeError as error:
            raise Invalid(f"{error.object[error.start]!a} is half of a character, and cannot be sent.") from error
        except (httpx.TransportError, httpx.InvalidURL) as error:
            raise Unavailable(f"Cannot reach Sterling at {self.url} ({error}). Is it running?") from error

    def _error(self, response: "httpx.Response") -> SterlingError:
        if response.status_code == 401:
            return Unauthorized(f"The token is wrong or revoked. Check STERLING_TOKEN, and that {self.url} issued it.")
        try:
            error = response.json()["error"]
            return _ERRORS.get(error["code"], SterlingError)(error["message"])
        except (ValueError, KeyError, TypeError):
            return Unavailable(f"{self.url} answered {response.status_code}, and not as Sterling does.")

    def request(self, method: str, path: str, **options: Any) -> Any:
        """Call the REST API. `options` are httpx's: `json`, `params`, `files`."""
        with self.stream(method, path, **options) as response:
            return response.json() if response.read() else None

    def download(self, path: str, target: str | Path, body: Json | None = None, **params: Any) -> "httpx.Headers":
        """Write a reply to a file, whole or not at all."""
        try:
            with (
                progress_bar() as draw,
                _whole(Path(target)) as file,
                self.stream("POST" if body else "GET", path, params=params, json=body) as response,
            ):
                total = float(response.headers.get("Content-Length", "inf"))  # an export's size is not known ahead
                for written in accumulate(map(file.write, response.iter_bytes())):
                    draw(f"{written / 1e6:,.0f} MB", written / total)
        except OSError as error:
            raise Invalid(f"Cannot write {target}: {error.strerror}.") from error
        return response.headers

    def wait(self, job: Json) -> Json:
        """Follow a job to its end, and return its result."""
        pause = 0.02
        with following() as follow:
            while job["state"] in ("queued", "running"):
                follow(job)
                time.sleep(pause := min(pause * 1.2, 0.25))
                job = self.request("GET", route("jobs", job["id"]))
        if job["state"] != "done":
            raise SterlingError(job["error"] or f"The {job['kind']} job was cancelled.")
        result: Json = job["result"]
        return result
