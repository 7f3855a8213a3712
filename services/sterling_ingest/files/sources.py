"""Opens a file, folder or archive as a run of plain byte streams."""

import gzip
import io
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from sterling.core.errors import Invalid
from sterling_ingest import limits
from sterling_ingest.items import one_line

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEAD_BYTES = 4 * limits.MB
DAMAGE = (
    EOFError,
    zlib.error,
    gzip.BadGzipFile,
    zipfile.BadZipFile,
    tarfile.TarError,
    NotImplementedError,
    UnicodeError,
    zstd.ZstdError,
)

_COMPRESSED: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"\x28\xb5\x2f\xfd": zstd.open}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "META-INF/manifest.xml"}
_ARCHIVED_TWEETS = re.compile(r"(^|/)tweets?(-part\d+)?\.js$")
_ARCHIVED_WANTED = re.compile(rf"{_ARCHIVED_TWEETS.pattern}|(^|/)account\.js$")  # the account sorts first
_ARCHIVED_OTHER = re.compile(r"\.js$|_media/|(^|/)assets/|Your archive\.html$|README\.txt$")


@dataclass
class Source:
    """One file's bytes, with any compression undone."""

    name: str
    stream: IO[bytes]
    head: bytes
    in_collection: bool
    is_workbook: bool = False
    notes: list[str] = field(default_factory=list)


class Sources:
    """Iterates over the files under a path. Of its `size` in bytes, `position` have been read."""

    def __init__(self, path: Path, name: str) -> None:
        self.name = name
        self._folder = path.is_dir()
        if self._folder:
            found = {file.relative_to(path).as_posix(): file for file in path.rglob("*") if file.is_file()}
            self._files = {f"{name}/{member}": found[member] for member in _worth_reading(list(found))}
        elif path.is_file():
            self._files = {name: path}
        else:
            raise Invalid(f"{name} is not a file or folder. A pipe must be saved to a file first.")
        self.size = sum(file.stat().st_size for file in self._files.values())
        self._expanded = self._packed = self._finished = 0
        self._open: IO[bytes] | None = None

    @property
    def position(self) -> int:
        return self._finished + (self._open.tell() if self._open and not self._open.closed else 0)

    def __iter__(self) -> Iterator[Source]:
        for name, path in self._files.items():
            try:
                with path.open("rb") as self._open:
                    yield from self._unpack(name, self._open, self._folder, depth=0)
            except PermissionError:
                raise Invalid(f"{name} cannot be read: permission denied.") from None
            except DAMAGE as error:
                raise damaged(name, error) from None
            self._finished += path.stat().st_size

    def spend(self, size: int, *, to_come: int = 0) -> None:
        self._expanded += size
        self._packed = max(self._packed, self.position)
        room = min(max(limits.EXPANDED_FLOOR, limits.EXPANSION * self._packed), limits.EXPANDED_CEILING)
        if self._expanded + to_come > room:
            raise Invalid(
                f"{self.name} expands to more than {limits.EXPANSION} times its size, or past "
                f"{limits.EXPANDED_CEILING // limits.MB:,} MB. Unpack it first."
            )

    def _unpack(self, name: str, stream: IO[bytes], in_collection: bool, depth: int) -> Iterator[Source]:
        if depth > limits.ARCHIVE_DEPTH:
            raise Invalid(f"{name} is packed more than {limits.ARCHIVE_DEPTH} archives deep. Unpack it first.")
        head = stream.read(HEAD_BYTES)
        stream.seek(0)
        for magic, decompress in _COMPRESSED.items():
            if head.startswith(magic):
                with decompress(stream, "rb") as inner:
                    yield from self._unpack(name, self._metered(inner), in_collection, depth + 1)
                return
        source = Source(name, stream, head, in_collection, is_workbook=head.startswith(b"\xd0\xcf\x11\xe0"))
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            yield from self._unzip(source, depth)
        elif head.startswith((b"ustar\x00", b"ustar  \x00"), 257):
            with on_disk(stream) as file, tarfile.open(fileobj=file, mode="r:") as archive:
                sizes = {member.name: member.size for member in archive if member.isfile()}
                yield from self._members(source, sizes, archive.extractfile, depth)
        else:
            yield source

    def _unzip(self, source: Source, depth: int) -> Iterator[Source]:
        with on_disk(source.stream) as file, zipfile.ZipFile(file) as archive:
            sizes = {part.filename: part.file_size for part in archive.infolist() if not part.filename.endswith("/")}
            if _WORKBOOK_PARTS.intersection(sizes):
                self.spend(sum(sizes.values()))
                yield replace(source, stream=file, is_workbook=True)
            else:
                yield from self._members(source, sizes, partial(_open_member, archive, source.name), depth)

    def _members(
        self, archive: Source, sizes: dict[str, int], open_one: Callable[[str], Any], depth: int
    ) -> Iterator[Source]:
        members = _worth_reading(list(sizes))
        self.spend(0, to_come=sum(sizes[member] for member in members))
        several = archive.in_collection or len(members) > 1
        for member in members:
            with open_one(member) as inner:
                yield from self._unpack(f"{archive.name}/{member}", self._metered(inner), several, depth + 1)

    def _metered(self, stream: IO[bytes]) -> IO[bytes]:
        return io.BufferedReader(_Meter(stream, self.spend), limits.MB)


class _Meter(io.RawIOBase):
    """Reports how far a stream has expanded. Bytes read again after a rewind count once."""

    def __init__(self, stream: IO[bytes], spend: Callable[[int], None]) -> None:
        self._stream, self._spend, self._furthest = stream, spend, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._stream.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        if (position := self._stream.tell()) > self._furthest:
            self._spend(position - self._furthest)
            self._furthest = position
        return len(data)


def damaged(name: str, error: Exception) -> Invalid:
    return Invalid(one_line(f"{name} is damaged or cut short ({error}). Download or pack it again."))


@contextmanager
def on_disk(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    """Give the stream as a real file, for formats that are read back to front."""
    stream.seek(0)
    if not isinstance(cast(io.BufferedReader, stream).raw, _Meter):
        yield stream
        return
    with tempfile.TemporaryFile() as file:
        shutil.copyfileobj(stream, file)
        file.seek(0)
        yield file


def _open_member(archive: zipfile.ZipFile, name: str, member: str) -> IO[bytes]:
    try:
        return archive.open(member)
    except (OSError, ValueError) as error:  # its table of contents points outside the file
        raise damaged(name, error) from None
    except RuntimeError:  # zipfile's error for a password, and the base of its error for an unknown method
        raise Invalid(f"{name} has a password or an unusual compression. Unpack it first.") from None


def _worth_reading(names: list[str]) -> list[str]:
    """Leave out what operating systems add, and the private parts of a Twitter account archive."""
    if any(map(_ARCHIVED_TWEETS.search, names)):
        names = [name for name in names if _ARCHIVED_WANTED.search(name) or not _ARCHIVED_OTHER.search(name)]
    litter = (".", "__MACOSX", "~$", "Thumbs.db", "desktop.ini")
    return sorted(name for name in names if not any(part.startswith(litter) for part in PurePosixPath(name).parts))
