"""Pools: importing, rosters, erasure and collectors."""

import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, Protocol, cast

from sterling.client.base import BaseClient, route
from sterling.core import Json
from sterling.core.errors import Invalid


class Frame(Protocol):
    """A pandas or polars data frame, which can stand wherever a file can."""

    @property
    def columns(self) -> Any: ...


PathLike = str | Path | Frame
_CODED = ("category", "period", "interval")  # pandas types that Parquet holds as numbers, or not at all
MOST_FILES = 900  # below the usual limits on open files and on the parts of a request


class PoolsClient(BaseClient):
    """`reading` options are `text_column`, `id_column`, `date_column`, `author_column`, `label_column`, `date_order`
    and `encoding`. None is needed unless a file is ambiguous."""

    def create_pool(self, name: str) -> Json:
        return dict(self.request("POST", "/pools", json={"name": name}))

    def pools(self) -> list[Json]:
        return list(self.request("GET", "/pools")["pools"])

    def pool(self, name: str) -> Json:
        return dict(self.request("GET", route("pools", name)))

    def delete_pool(self, name: str, confirm: str | None = None) -> None:
        """Delete a pool. If it has campaigns they go too, and `confirm` must repeat its name."""
        self.wait(self.request("DELETE", route("pools", name), params={"confirm": confirm}))

    def import_files(
        self, paths: PathLike | Iterable[PathLike], pool: str, roster: PathLike | None = None, **reading: str | None
    ) -> Json:
        """Import files and folders, all or none, making the pool if need be. Returns the account of every row."""
        single = isinstance(paths, str | Path) or is_frame(paths)
        parts = [("file", path) for path in cast(Iterable[PathLike], [paths] if single else paths)]
        parts += [] if roster is None else [("roster", roster)]
        return self.wait(self._send("POST", route("pools", pool, "imports"), parts, {**reading, "create": "true"}))

    def set_roster(self, pool: str, roster: PathLike, date_order: str | None = None) -> Json:
        """Replace a pool's roster, and match its posts again."""
        job = self._send(
            "PUT", route("pools", pool, "roster"), [("file", roster)], {"date_order": date_order, "create": "true"}
        )
        return self.wait(job)

    def roster(self, pool: str) -> Json:
        return dict(self.request("GET", route("pools", pool, "roster")))

    def import_labelled(self, path: PathLike, **reading: str | None) -> Json:
        """Import a labelled file into a new hidden pool. Returns the account of every row."""
        return self.wait(self._send("POST", "/labelled", [("file", path)], reading))

    def download_set_aside(self, pool: str, target: str | Path, job: int | None = None) -> None:
        self.download(route("pools", pool, "set-aside"), target, job=job)

    def erase(self, pool: str, posts: Iterable[str] = (), authors: Iterable[str] = ()) -> Json:
        body = {"posts": listed(posts), "authors": listed(authors)}
        return self.wait(self.request("POST", route("pools", pool, "erasures"), json=body))

    def start_collector(self, pool: str, kind: str, token: str | None = None, **settings: Any) -> Json:
        """`kind` is x, x-deletions, bluesky or mastodon. docs/collectors.md lists the settings of each."""
        body = _given({"kind": kind, "token": token, "settings": settings})
        return dict(self.request("POST", route("pools", pool, "collectors"), json=body))

    def collectors(self) -> list[Json]:
        return list(self.request("GET", "/collectors")["collectors"])

    def collector(self, number: int) -> Json:
        return dict(self.request("GET", route("collectors", number)))

    def stop_collector(self, number: int) -> Json:
        return dict(self.request("POST", route("collectors", number, "stop")))

    def resume_collector(self, number: int, cap: float | None = None, token: str | None = None) -> Json:
        return dict(
            self.request("POST", route("collectors", number, "resume"), json=_given({"cap": cap, "token": token}))
        )

    def _send(self, method: str, path: str, parts: list[tuple[str, PathLike]], form: Json) -> Json:
        if len(parts) > MOST_FILES:
            raise Invalid(f"One import takes {MOST_FILES} files at most. Name their folder instead.")
        with ExitStack() as stack:
            files = [(field, _content(file, stack)) for field, file in parts]
            return dict(self.request(method, path, files=files, data=_given(form)))


def _given(values: Json) -> Json:
    return {name: value for name, value in values.items() if value is not None}


def is_frame(value: object) -> bool:
    return hasattr(type(value), "columns")


def listed(values: Iterable[str]) -> list[str]:
    return [values] if isinstance(values, str) else list(values)


def _content(file: Any, stack: ExitStack) -> tuple[str, IO[bytes]]:
    """A name and a stream, for a path or for a pandas or polars frame."""
    if not is_frame(file):
        return Path(file).absolute().name, _open(Path(file), stack)
    packed = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    try:
        if hasattr(type(file), "lazy"):  # polars
            file.lazy().collect().write_parquet(packed)
        else:
            coded = [name for name, kind in file.dtypes.items() if str(kind).startswith(_CODED)]
            file.astype(dict.fromkeys(coded, "string")).to_parquet(packed, index=any(file.index.names) or None)
    except (TypeError, ValueError, NotImplementedError) as error:
        raise Invalid(f"Each column of a data frame must hold one type, so convert it: {error.args[-1]}") from error
    packed.seek(0)
    return "frame.parquet", packed


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    """Open a file, or pack a folder into one."""
    try:
        if not path.is_dir():
            return stack.enter_context(path.open("rb"))
        packed = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        with zipfile.ZipFile(packed, "w", strict_timestamps=False) as archive:
            for file in path.rglob("*"):
                if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts):
                    archive.write(file, file.relative_to(path))
    except OSError as error:
        raise Invalid(f"Cannot open {error.filename or path}: {error.strerror}.") from error
    packed.seek(0)
    return packed
