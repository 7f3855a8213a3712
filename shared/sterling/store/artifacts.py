"""Immutable files and folders behind one fsspec URL, written whole or not at all."""

import fcntl
import hashlib
import os
import shutil
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
import orjson
from fsspec.implementations.local import LocalFileSystem

from sterling.settings import Settings
from sterling.store.db import Outage

CONTENT = "content"  # an artifact lies at <key>/content, which tells a folder artifact from a folder of artifacts


def key_for(kind: str, *inputs: object) -> str:
    """The name of the artifact that these inputs make, so that nothing is computed twice."""
    encoded = orjson.dumps(inputs, option=orjson.OPT_SORT_KEYS | orjson.OPT_SERIALIZE_NUMPY)
    return f"{kind}/{hashlib.blake2b(encoded, digest_size=16).hexdigest()}"


class Artifacts:
    """A local store is used in place. A remote one holds each artifact as one tar object, unpacked into `cache`."""

    def __init__(self, url: str, cache: Path) -> None:
        self._fs, self._root = fsspec.core.url_to_fs(url, use_listings_cache=False)
        self._remote = not isinstance(self._fs, LocalFileSystem)
        self.folder = cache if self._remote else Path(self._root)

    @classmethod
    def of(cls, settings: Settings) -> "Artifacts":
        return cls(settings.artifacts_url, settings.data / "cache")

    def exists(self, key: str) -> bool:
        with self._reached(), suppress(FileNotFoundError):
            return bool(self._fs.info(f"{self._root}/{key}/{CONTENT}"))
        return False

    def every_key(self) -> set[str]:
        if not self._remote:
            return self._local_keys()
        with self._reached():
            names = self._fs.find(self._root)
        return {name[len(self._root) + 1 : -len(CONTENT) - 1] for name in names if name.endswith(f"/{CONTENT}")}

    @contextmanager
    def create(self, key: str) -> Iterator[Path]:
        """Yields a path at which to make a file or a folder. It becomes `key` if the block succeeds."""
        with self.scratch() as scratch:
            yield scratch / CONTENT
            if not self._remote:
                self._publish(scratch, key)
                return
            with tarfile.open(scratch / "packed", "w") as archive:
                archive.add(scratch / CONTENT, CONTENT)
            with self._reached():
                self._fs.put_file(str(scratch / "packed"), f"{self._root}/{key}/{CONTENT}")

    def path(self, key: str) -> Path:
        """Where this process can read the artifact."""
        path = self.folder / key / CONTENT
        if self._remote and not path.exists():
            with self.scratch() as scratch:
                with self._reached():
                    self._fs.get_file(f"{self._root}/{key}/{CONTENT}", str(scratch / "packed"))
                with tarfile.open(scratch / "packed") as archive:
                    archive.extractall(scratch, filter="data")
                self._publish(scratch, key)
        return path

    def delete(self, key: str) -> None:
        """Delete an artifact, or all whose keys begin with `key` and a slash."""
        if self._remote:
            with self._reached():
                for name in self._fs.find(f"{self._root}/{key}/"):
                    self._fs.rm_file(name)
        self._remove_local(key)

    def tidy(self) -> None:
        """Remove what killed processes left half written, and cached copies of what has been deleted."""
        for folder in self.folder.glob("staging/*"):
            with suppress(BlockingIOError, FileNotFoundError), _opened(folder) as handle:
                if time.time() - os.fstat(handle).st_mtime > 5:  # its maker has had the time to lock it
                    fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder, ignore_errors=True)
        if self._remote and (cached := self._local_keys()):
            for key in cached - self.every_key():
                self._remove_local(key)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder on the store's disk that lasts for the block, or until its process dies."""
        folder = None
        try:
            (self.folder / "staging").mkdir(parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(dir=self.folder / "staging"))
            with _opened(folder) as handle:
                fcntl.flock(handle, fcntl.LOCK_SH)
                yield folder
        except Exception as error:
            # Each library reports a full disk in its own way, so the disk is asked as well.
            if "No space left" in str(error) or (folder and shutil.disk_usage(folder).free < 1 << 20):
                raise Outage(f"The disk that holds {self.folder} is full. Free some space on it.") from error
            raise
        finally:
            if folder:
                shutil.rmtree(folder, ignore_errors=True)

    def _publish(self, scratch: Path, key: str) -> None:
        made, target = scratch / CONTENT, self.folder / key / CONTENT
        for path in (*made.rglob("*"), made):
            _flush(path)  # or a power cut could leave the name without the content
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            made.rename(target)
        except OSError:
            if not target.exists():  # otherwise another worker made the same folder first
                raise
        _flush(target.parent)

    def _remove_local(self, key: str) -> None:
        doomed = self.folder / "staging" / f"deleted-{os.urandom(8).hex()}"
        with suppress(FileNotFoundError):
            (self.folder / key).rename(doomed)  # at once, so that no half of it can be found
        shutil.rmtree(doomed, ignore_errors=True)

    def _local_keys(self) -> set[str]:
        keys = set()
        for folder, folders, files in os.walk(self.folder):
            if CONTENT in (*folders, *files):
                keys.add(Path(folder).relative_to(self.folder).as_posix())
                folders.clear()
        return {key for key in keys if not key.startswith("staging/")}

    @contextmanager
    def _reached(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise
        except Exception as error:  # fsspec passes on each backend's own errors
            raise Outage(f"The artifact store at {self._root} cannot be used ({type(error).__name__}).") from error


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    handle = os.open(path, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)


def _flush(path: Path) -> None:
    with _opened(path) as handle:
        os.fsync(handle)
