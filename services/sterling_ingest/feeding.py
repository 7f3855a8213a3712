"""Reads an upload in a process of its own, a batch ahead of the process that stores it.

That uses a second core, gives the memory of a large sheet back afterwards, and lets a file that crashes a native
library fail its own job and nothing else.
"""

import gc
import multiprocessing
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from sterling.core.errors import Invalid
from sterling.core.reading import Reading
from sterling_ingest.items import Item, Post
from sterling_ingest.reading import Reader

_BATCH_CHARACTERS = 4_000_000


@dataclass
class Portion:
    items: list[Item]
    position: int  # bytes of the upload read so far
    summary: dict[str, Any] | None = None  # of the file that ends here


def portions(files: list[tuple[str, Path]], options: Reading, size: int) -> Generator[Portion, None, None]:
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_send, args=(_read(files, options, size), theirs, ours))
    child.start()
    theirs.close()
    ended = 0
    try:
        while ended < len(files):
            if isinstance(portion := ours.recv(), Exception):
                raise portion
            ended += portion.summary is not None
            yield portion
    except EOFError:
        raise Invalid(f"Reading {files[ended][0]} broke off. It may be damaged, or too large for memory.") from None
    finally:
        ours.close()
        child.kill()
        child.join()


def _send(every: Iterator[Portion], pipe: Connection, other_end: Connection) -> None:
    other_end.close()  # so that sending fails, and this process ends, if the worker dies
    gc.freeze()
    try:
        for portion in every:
            pipe.send(portion)
    except BrokenPipeError:
        return
    except (Invalid, OSError) as error:
        pipe.send(error)


def _read(files: list[tuple[str, Path]], options: Reading, size: int) -> Iterator[Portion]:
    earlier = 0
    for name, path in files:
        reader, items, characters = Reader(path, options, name), [], 0
        for item in reader:
            items.append(item)
            characters += len(item.text) + len(item.extra or "") if isinstance(item, Post) else 0
            if len(items) >= size or characters > _BATCH_CHARACTERS:
                yield Portion(items, earlier + reader.sources.position)
                items, characters = [], 0
        earlier += reader.sources.size
        yield Portion(items, earlier, reader.summary())
