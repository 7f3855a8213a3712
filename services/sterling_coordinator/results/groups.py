"""From a column's name to the groups of posts that it makes. A post that mentions two politicians counts for both."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sqlalchemy import Connection

from sterling.core.campaign import Campaign, fold
from sterling.core.errors import Invalid
from sterling.core.intervals import Array, Groups, renumber
from sterling.store import columns
from sterling.store.audits import find
from sterling.store.db import Row
from sterling_coordinator.results.table import as_text

MOST_GROUPS = 5000
BLANK = "(none)"
OWN_PREFIX = "file_"
ROSTER_PREFIX = "roster_"


@dataclass(frozen=True)
class Mentions:
    """Pairs of a post's row and a politician's place in the roster, with the party on the day where it was read."""

    row: Array
    politician: Array
    party: Array
    parties: list[str | None]


@dataclass(frozen=True)
class Grouping:
    """Pairs of a post's row and its group, largest group first. By a roster column there is a pair per mention."""

    names: list[str]
    row: Array
    group: Array
    politician: Array | None
    cut_off: bool  # there were more than MOST_GROUPS

    def groups(self) -> Groups:
        return Groups.merged(self.row, self.group, len(self.names))

    def number(self, name: str) -> int:
        folded = [fold(known) for known in self.names]
        for spelling in (fold(name), f"{fold(name)}.0"):  # pandas turns whole numbers into floats
            if spelling in folded:
                return folded.index(spelling)
        raise Invalid(f"There is no group {name!r}. The largest are: {', '.join(self.names[:10])}.")


class Posts:
    """The columns of the posts with these sorted keys. `read` keeps their mentions, by whether they have parties."""

    def __init__(self, conn: Connection, campaign: Campaign, keys: Array, read: dict[bool, Mentions]) -> None:
        self.conn, self.campaign, self.keys, self._read = conn, campaign, keys, read

    @cached_property
    def roster(self) -> Sequence[Row]:
        return columns.roster(self.conn, self.campaign)

    @cached_property
    def roster_columns(self) -> list[str]:
        return list(dict.fromkeys(name for politician in self.roster for name in politician.extra or ()))

    def mentions(self, *, by_party: bool = False) -> Mentions:
        if not (found := self._read.get(by_party)):
            found = read_mentions(self.conn, self.campaign, self.roster, self.keys, by_party)
            self._read.update({False: found, by_party: found})
        return found

    @cached_property
    def _columns(self) -> dict[str, tuple[str, str]]:
        known = {name: ("roster", name) for name in ("politician", "party") if self.roster}
        known |= {name: ("post", name) for name in columns.POST_COLUMNS}
        own = columns.own_columns(self.conn, self.campaign)
        for source, names, prefix in (("extra", self.roster_columns, ROSTER_PREFIX), ("own", own, OWN_PREFIX)):
            known |= {free: (source, name) for name, free in zip(names, apart(known, names, prefix), strict=True)}
        return known

    def column_names(self) -> list[str]:
        return list(self._columns)

    def resolve(self, name: str) -> tuple[str, str]:
        """A column's source (roster, the roster's extra, post or own), and its name there."""
        usual = {_typed(known): column for known, column in self._columns.items()}
        exported = {_typed(OWN_PREFIX + own): (source, own) for source, own in usual.values() if source == "own"}
        if column := (exported | usual).get(_typed(name)):
            return column
        hint = "" if self.roster else " The pool has no roster."
        names = ", ".join(known.replace(",", "") for known in self._columns)
        raise Invalid(f"There is no column {name!r}.{hint} Choose from: {names}.")

    def grouping(self, by: Sequence[str], include: Callable[[], Array]) -> Grouping:
        """Group the posts that `include()` marks by one or two columns. Two roster columns describe one politician.

        `include` is called late, since it may need the mentions, which are best read once, with their parties.
        """
        wanted, mentions, cut_off = [self.resolve(name) for name in by], None, False
        if any(source in ("roster", "extra") for source, _ in wanted):
            mentions = self.mentions(by_party=("roster", "party") in wanted)
        row = mentions.row if mentions else np.arange(len(self.keys), dtype=np.int32)
        code, kept, spellings = np.zeros(len(row), np.int32), include()[row], []
        for source, column in wanted:
            if mentions and source in ("roster", "extra"):
                number, names = self._of_mentions(column, mentions, extra=source == "extra")
            else:
                number, names = self._of_posts(column, own=source == "own")
                number = number[row]
            cut_off |= bool((number[kept] < 0).any())
            kept &= number >= 0
            code = code * len(names) + number
            spellings.append(names)
        if not kept.any():
            raise Invalid(f"None of the campaign's posts falls in a group of {' and '.join(by)}.")
        found, code = renumber(code[kept])
        order = np.argsort(-np.bincount(code), kind="stable")
        group = np.argsort(order).astype(np.int32)[code]
        places = np.unravel_index(found[order[:MOST_GROUPS]], [len(names) for names in spellings])
        parts = [[names[i] for i in place] for names, place in zip(spellings, places, strict=True)]
        titles = [" / ".join(part) for part in zip(*parts, strict=True)]
        kept[kept] = shown = group < MOST_GROUPS
        pairs = slice(None) if kept.all() else kept  # a slice makes no copy
        politician = mentions.politician[pairs] if mentions else None
        return Grouping(titles, row[pairs], group[shown], politician, cut_off or len(found) > MOST_GROUPS)

    def _of_mentions(self, column: str, mentions: Mentions, *, extra: bool) -> tuple[Array, list[str]]:
        if extra:
            number, names = _numbered((politician.extra or {}).get(column) for politician in self.roster)
            return number[mentions.politician], names
        if column == "party":
            number, names = _numbered(mentions.parties)
            return number[mentions.party], names
        return mentions.politician, self.politician_names

    @cached_property
    def politician_names(self) -> list[str]:
        """Namesakes are told apart by party, or failing that by their place in the roster."""
        names = [politician.name for politician in self.roster]
        for suffixes in ([politician.party or BLANK for politician in self.roster], range(1, len(names) + 1)):
            uses = Counter(map(fold, names))
            names = [f"{n} ({end})" if uses[fold(n)] > 1 else n for n, end in zip(names, suffixes, strict=True)]
        return names

    def _of_posts(self, column: str, *, own: bool) -> tuple[Array, list[str]]:
        """Posts with a value too rare to be among the groups get -1."""
        lots = list(columns.keys_by(self.conn, self.campaign, column, own, 4 * MOST_GROUPS))
        numbers, names = _numbered(value for value, _ in lots)
        number = np.full(len(self.keys) + 1, -1, np.int32)  # the spare place takes the posts of other campaigns
        for one, (_, keys) in zip(numbers, lots, strict=True):
            number[find(self.keys, keys)] = one
        return number[:-1], names


def _typed(column: str) -> str:
    """A comma separates two columns, so one in a column's name is left out."""
    return fold(column.replace(",", ""))


def read_mentions(conn: Connection, campaign: Campaign, roster: Sequence[Row], keys: Array, by_party: bool) -> Mentions:
    """The mentions in the posts with these sorted keys."""
    ids, none = np.array([politician.id for politician in roster]), np.zeros(0, np.int32)
    lots = [(none, none, none)]
    parties: list[str | None] = []
    low, high = (int(keys[0]), int(keys[-1])) if len(keys) else (1, 0)
    for party, posts, politician in columns.mentioned(conn, campaign, low, high, by_party):
        row = find(keys, posts)
        found = row >= 0
        lots.append((row[found], find(ids, politician[found]), np.full(found.sum(), len(parties), np.int32)))
        parties.append(party)
    row, politician, party_number = (np.concatenate(column) for column in zip(*lots, strict=True))
    return Mentions(row, politician, party_number, parties)


def apart(taken: Iterable[str], names: Sequence[str], prefix: str) -> list[str]:
    """The user's own column names, each prefixed where it is in use already. Case makes no difference."""
    used, own, found = set(map(fold, taken)), set(map(fold, names)), []
    for name in names:
        free = name
        while fold(free) in (used if free == name else used | own):
            free = prefix + free
        used.add(fold(free))
        found.append(free)
    return found


def _numbered(values: Iterable[Any]) -> tuple[Array, list[str]]:
    """Number values so that those differing only in case or outer spaces, as typed ones do, are one."""
    spellings = [BLANK if value is None else as_text(value).strip() or BLANK for value in values]
    names: dict[str, str] = {}
    for spelling in spellings:
        names.setdefault(fold(spelling), spelling)
    place = {folded: number for number, folded in enumerate(names)}
    return np.array([place[fold(spelling)] for spelling in spellings], np.int32), list(names.values())
