"""A campaign as the services pass it around."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sterling.core.errors import Invalid
from sterling.core.options import Options

ADAPTED_LABELS = 1000  # with fewer, an adapted encoder measured no better, and at 250 worse
TRAINING_PURPOSES = ("train", "pilot", "given")  # gold that a model may learn from; the rest is there to judge it


@dataclass(frozen=True)
class Label:
    id: int  # answers and models refer to this, so a label can be renamed
    name: str
    description: str = ""
    keywords: list[str] = field(default_factory=list)
    former: list[str] = field(default_factory=list)  # names that it had, or that labels merged into it had
    merged: list[int] = field(default_factory=list)  # the ids of those labels

    @property
    def text(self) -> str:
        """What the encoder reads to get an idea of the label before it has examples."""
        parts = [self.name.replace("_", " "), self.description, ", ".join(self.keywords)]
        return ". ".join(filter(None, parts)).lower()  # a cased encoder makes nothing of "OFFENSE"


@dataclass
class Progress:
    """What `advance` remembers from one step to the next."""

    audit_reserve: int = 0  # budget that training may not spend
    spent_before: int = 0  # spend when the campaign was last reopened
    stop_reason: str | None = None
    pilot_over: bool = False
    codebook_version: int = 1
    preloaded: int = 0  # posts in the gold and source files
    encoder: dict[str, Any] | None = None  # name, device, onnx (artifact), adapt
    adapted: str | None = None  # artifact
    sample: list[dict[str, Any]] = field(default_factory=list)  # the working sample's chunks: artifact, posts
    sample_complete_at: list[int] | None = None  # the pool's snapshot when it had nothing more to add
    picked: list[Any] | None = None  # what the latest pick knew
    queued: int = 0  # posts that it added
    exhausted: bool = False  # it found no post left
    scoring: dict[str, Any] | None = None  # the final model's latest pass over the pool


@dataclass
class Campaign:
    id: int
    name: str
    pool_id: int
    pool: str
    last_key: int  # of the pool
    roster_id: int | None  # of the pool
    labels: list[Label]
    budget: int
    options: Options
    phase: str  # labelling, training, auditing or done
    paused: bool
    error: str | None
    model_id: int | None
    revision: int
    progress: Progress
    created_at: float

    @property
    def state(self) -> str:
        return "failed" if self.error else "paused" if self.paused else self.phase

    @property
    def piloting(self) -> bool:
        return self.phase == "labelling" and self.options.pilot > 0 and not self.progress.pilot_over

    @property
    def snapshot(self) -> list[int]:
        """Changes whenever the campaign's posts may have."""
        return [self.last_key, self.roster_id or 0]

    @property
    def training_budget(self) -> int:
        return self.budget - self.progress.audit_reserve

    @property
    def folder(self) -> str:
        """Where the artifacts that no other campaign can use are kept."""
        return f"campaigns/{self.id}"

    @property
    def label_ids(self) -> list[int]:
        return [label.id for label in self.labels]

    @property
    def label_names(self) -> list[str]:
        return [label.name for label in self.labels]

    def adapts(self, labels: int) -> bool:
        """Whether a model of so many answers starts from the adapted encoder."""
        suits = self.options.adapt == "auto" and bool(self.progress.encoder and self.progress.encoder["adapt"])
        return self.options.adapt == "on" or (suits and labels + self.progress.preloaded >= ADAPTED_LABELS)

    def resolve(self, ids: Iterable[int]) -> list[int]:
        """The present ids for those in an answer, which may be of labels that have been merged since."""
        wanted = set(ids)
        return sorted(label.id for label in self.labels if not wanted.isdisjoint((label.id, *label.merged)))

    def names_of(self, ids: Iterable[int]) -> list[str]:
        wanted = set(self.resolve(ids))
        return [label.name for label in self.labels if label.id in wanted]

    def ids_of(self, names: Iterable[str], mapping: Mapping[str, str] | None = None) -> list[int]:
        """One post's labels as sorted ids. Letter case and outer spaces do not matter, and former names will do."""
        known = {fold(name): label.id for label in self.labels for name in (*label.former, label.name)}
        renamed = {fold(old): new for old, new in (mapping or {}).items()}
        given = [renamed.get(fold(name), name) for name in names]
        ids = set()
        for name in given if all(fold(name) in known for name in given) else _rejoined(given, known):
            if fold(name) not in known:
                raise Invalid(f"Unknown label {name!r}. The labels are: {', '.join(self.label_names)}.")
            ids.add(known[fold(name)])
        if len(ids) > 1 and not self.options.multi_label:
            raise Invalid(f"A post has {len(ids)} labels, but the campaign is not multi-label.")
        if not ids and not self.options.multi_label:
            raise Invalid("A post has no label.")
        return sorted(ids)


def check_label_name(name: str, options: Options) -> None:
    if options.multi_label and "|" in name:
        raise Invalid(f"The label {name!r} has a |, which separates a post's labels in a table. Choose another name.")


def _rejoined(pieces: list[str], names: Iterable[str]) -> Iterator[str]:
    """A table's reader cuts "Abuse, personal" in two and drops the stop of "Misc.". Find such names, longest first."""

    def cut(name: str) -> list[str]:
        parts = re.split("[,;|]", fold(unicodedata.normalize("NFKC", name)))
        return [piece for part in parts if (piece := part.strip(" .'\"[]"))]

    whole = sorted(((cut(name), name) for name in names if cut(name)), key=lambda entry: -len(entry[0]))
    plain, at = [",".join(cut(piece)) for piece in pieces], 0
    while at < len(pieces):
        fitting = ((len(parts), name) for parts, name in whole if plain[at : at + len(parts)] == parts)
        count, name = next(fitting, (1, pieces[at]))
        at += count
        yield name


def fold(name: str) -> str:
    return name.strip().casefold()
