"""Immutable files and folders behind one fsspec URL, written whole or not at all."""

import hashlib
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import fsspec
import orjson
from fsspec.implementations.local import LocalFileSystem


def key_for(kind: str, *inputs: object) -> str:
    """The name of the artifact that these inputs make, so that nothing is computed twice."""
    encoded = orjson.dumps(inputs, option=orjson.OPT_SORT_KEYS | orjson.OPT_SERIALIZE_NUMPY)
    return f"{kind}/{hashlib.blake2b(encoded, digest_size=16).hexdigest()}"


class Artifacts:
    """A local store is used in place. A remote one holds each artifact as one tar object, unpacked into `cache`."""

    def __init__(self, url: str, cache: Path) -> None:
        self._fs, self._root = fsspec.core.url_to_fs(url)
        self._remote = not isinstance(self._fs, LocalFileSystem)
        self._local = cache if self._remote else Path(self._root)

    def exists(self, key: str) -> bool:
        self._fs.invalidate_cache()
        return bool(self._fs.exists(f"{self._root}/{key}"))

    @contextmanager
    def create(self, key: str) -> Iterator[Path]:
        """Yields a path at which to make a file or a folder. It becomes `key` if the block succeeds."""
        with self._staged(key) as path:
            yield path
            if self._remote:
                with tarfile.open(packed := path.with_name("packed"), "w") as archive:
                    archive.add(path, path.name)
                self._fs.put_file(str(packed), f"{self._root}/{key}")

    def path(self, key: str) -> Path:
        """Where this process can read the artifact."""
        if self._remote and not (self._local / key).exists():
            with (
                self._staged(key) as path,
                self._fs.open(f"{self._root}/{key}") as stream,
                tarfile.open(fileobj=stream, mode="r|") as archive,
            ):
                archive.extractall(path.parent, filter="data")
        return self._local / key

    def delete(self, key: str) -> None:
        for fs, root in ((self._fs, self._root), (LocalFileSystem(), self._local)):
            with suppress(FileNotFoundError):
                fs.rm(f"{root}/{key}", recursive=True)

    @contextmanager
    def _staged(self, key: str) -> Iterator[Path]:
        target, staging = self._local / key, self._local / "staging"
        staging.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(dir=staging))
        try:
            yield scratch / "content"
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                (scratch / "content").rename(target)
            except OSError:
                if not target.exists():  # otherwise another worker made the same thing first
                    raise
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
