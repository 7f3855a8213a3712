"""Users' files on their way from the coordinator to the ingest service, which deletes them once they are read."""

import json
import re
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from sterling.core.errors import Invalid
from sterling.store.artifacts import Artifacts

Incoming = tuple[str, IO[bytes]]  # the user's name for a file, and its content


@dataclass(frozen=True)
class Upload:
    files: list[tuple[str, Path]]
    roster: tuple[str, Path] | None


def save(artifacts: Artifacts, files: Sequence[Incoming], roster: Incoming | None) -> str:
    """Store files under a new key. The user's names are kept only as text, and never become paths."""
    key = f"uploads/{secrets.token_hex(16)}"
    parts = {str(number): file for number, file in enumerate(files)} | ({"roster": roster} if roster else {})
    with artifacts.create(key) as folder:
        folder.mkdir()
        for part, (_, content) in parts.items():
            with (folder / part).open("wb") as target:
                shutil.copyfileobj(content, target, 1 << 20)
        names = {part: "".join(filter(str.isprintable, name))[-200:] or "upload" for part, (name, _) in parts.items()}
        (folder / "names.json").write_text(json.dumps(names))
    return key


def load(artifacts: Artifacts, key: str) -> Upload:
    check(artifacts, key)
    folder = artifacts.path(key)
    parts = {part: (name, folder / part) for part, name in json.loads((folder / "names.json").read_text()).items()}
    roster = parts.pop("roster", None)
    return Upload(list(parts.values()), roster)


def check(artifacts: Artifacts, key: str) -> None:
    if not (re.fullmatch(r"uploads/[0-9a-f]{32}", key) and artifacts.exists(key)):
        raise Invalid("The uploaded files are no longer here. Send them again.")
