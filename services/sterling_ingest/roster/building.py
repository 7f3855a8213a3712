"""Joins a roster's rows into politicians, and reports the entries that look wrong."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from sterling.core.roster import Dated, Politician, words
from sterling_ingest import dates, values
from sterling_ingest.items import WrongFile
from sterling_ingest.roster import accounts, headers, naming

_ELSEWHERE = re.compile("insta|facebook|tiktok|youtube|telegram|threads|linkedin|mail", re.IGNORECASE)
_LONGEST_NAME = 100
_MONTH = re.compile(r"(\D+|\d\d?[/.-])\d{4}")  # March 2022, 03/2022


@dataclass
class Roster:
    politicians: list[Politician] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


def _spell_alike(column: str, rows: list[dict[str, str]]) -> None:
    """In a column of groups, give Green, GREEN and `green.` the commonest spelling, or reports would split them."""
    keys = [values.keyword(row[column]).casefold() for row in rows]
    counts = Counter(row[column] for row in rows)
    ranked = sorted(counts, key=lambda written: (-counts[written], written != values.keyword(written)))
    spellings = {values.keyword(written).casefold(): written for written in reversed(ranked)}
    for row, key in zip(rows, keys, strict=True) if len(spellings) <= 100 else ():
        row[column] = spellings[key]


class Builder:
    """Joins the rows of each politician."""

    def __init__(self, roster: Roster, rows: list[tuple[int, dict[str, str]]], date_order: str | None) -> None:
        self.roster, self.rows = roster, rows
        self.header = list(dict.fromkeys(column for _, row in rows for column in row))
        self.columns: dict[str | None, list[str]] = defaultdict(list)
        for column in self.header:
            self.columns[self._role_of(column)].append(column)
        both = [pair for _, row in rows if all(pair := (words(self._get(row, "name")), words(self._get(row, "last"))))]
        if both and not self.columns["first"] and all(set(name).isdisjoint(last) for name, last in both):
            self.columns["first"] = self.columns.pop("name")  # as "Nombre" is beside "Apellidos"
        dated = [column for role in headers.ROLES if role.endswith(("since", "until")) for column in self.columns[role]]
        cells = (row.get(column) for column in dated for _, row in rows)
        shown = next((order for order in map(dates.settles_order, cells) if order is not None), None)
        self.day_first = date_order == "dmy" if date_order else shown
        self.people: dict[Any, list[Politician]] = defaultdict(list)
        for column in (*self.columns["party"], *self.columns[None]):
            _spell_alike(column, [row for _, row in rows if row.get(column)])
        self.line = 0

    def _role_of(self, column: str) -> str | None:
        """Go by the header, unless most of the cells are plainly accounts."""
        cells = [row[column] for _, row in self.rows[:200] if row.get(column, "").lower() not in accounts.NOTHING]
        if 2 * sum(map(accounts.is_marked, cells)) > len(cells) and not _ELSEWHERE.search(column):
            return "handle"
        if column == "1" and all(" " in cell for cell in cells):  # a list without a header
            return "name"
        if not cells:
            return "empty"
        return None if (role := headers.role_of(column)) in ("name", "party") and self.columns[role] else role

    def build(self) -> None:
        if self.rows and not any(self.columns[role] for role in ("name", "last", "handle", "account_id")):
            raise WrongFile(headers.no_people(self.header))
        for self.line, row in self.rows:  # noqa: B020
            self._add(row)
        if not self.roster.politicians:
            raise WrongFile("the roster lists nobody" + "".join(f" ({doubt})" for doubt in self.roster.doubts[:1]))
        if dated := self.columns["since"] + self.columns["until"]:
            self.roster.doubts.append(f"a row's handles and party count only within its dates ({', '.join(dated)})")
        owners = defaultdict(list)
        for person in self.roster.politicians:
            person.parties.sort(key=lambda party: (party.since or "", party.until or "9"))
            for handle in person.handles:
                owners[handle.value.lower(), handle.since].append(person.name)
        self.roster.doubts += [
            f"@{handle} is listed for {' and '.join(names)}; its mentions are marked ambiguous"
            for (handle, _), names in owners.items()
            if len(set(names)) > 1
        ]

    def _doubt(self, text: str) -> None:
        self.roster.doubts.append(f"line {self.line}: {text}")

    def _get(self, row: dict[str, str], role: str) -> str:
        cells = (row.get(column, "") for column in self.columns[role])
        return next((" ".join(cell.split()) for cell in cells if cell.lower() not in accounts.NOTHING), "")

    def _add(self, row: dict[str, str]) -> None:
        name, last, aliases = naming.read(partial(self._get, row))
        if len(name) > _LONGEST_NAME:
            self._doubt(f"the name is longer than {_LONGEST_NAME} characters; the row is left out")
            return
        handles, ids = self._accounts(row, name)
        if not (name or handles or ids):
            self._doubt("there is no name and no account; the row is left out")
            return
        party = self._get(row, "party")
        parties = [Dated(party, *self._period(row, "party"))] if party else []
        person = self._person(name or (handles or ids)[0].value, parties, handles)
        person.last_name = person.last_name or last
        person.full_names = list(dict.fromkeys(filter(None, [*person.full_names, name, *aliases])))
        person.handles = list(dict.fromkeys(person.handles + handles))
        person.account_ids = list(dict.fromkeys(person.account_ids + ids))
        person.parties = list(dict.fromkeys(person.parties + parties))
        for column, known in person.extra.items():
            if known and row.get(column, known) not in (known, "") and not any(self._period(row, "party")):
                self._doubt(f"{name} is listed again with another {column}, and is taken to be one person")
                break
        person.extra = {column: person.extra.get(column) or row.get(column) or None for column in self.columns[None]}

    def _person(self, name: str, parties: list[Dated], handles: list[Dated]) -> Politician:
        """Rows with one name are one politician, unless they give different parties with no dates to explain it."""
        namesakes = self.people[words(name) if " " in name else name.lower()]
        for person in namesakes:
            undated = {party.value for party in (*person.parties, *parties) if not (party.since or party.until)}
            if len(undated) < 2 or set(handles) & set(person.handles):
                if len(undated) > 1:
                    self._doubt(f"{name} has several parties and no dates; the last is used")
                return person
        if namesakes:
            self._doubt(f"{name} is listed for two parties with no dates, and is taken to be two people")
            name = f"{name} ({parties[0].value})"
        namesakes.append(Politician(name))
        self.roster.politicians.append(namesakes[-1])
        return namesakes[-1]

    def _accounts(self, row: dict[str, str], name: str) -> tuple[list[Dated], list[Dated]]:
        period = Dated("", *self._period(row, "handle"))
        handles, ids = [], []
        for column in (*self.columns["handle"], *self.columns["account_id"]):
            for written in accounts.split(row.get(column, "")):
                if written.lower() in accounts.NOTHING:
                    continue
                if column in self.columns["account_id"] and re.fullmatch(r"\d+", values.identifier(written[:50]) or ""):
                    found: tuple[str, str] | None = "x", f"id:{values.identifier(written[:50])}"
                else:
                    found = None if values.is_rounded(written) else accounts.parse(written)
                if found is None or (found[0] == "x" and re.match("bluesky|bsky|mastodon", column, re.IGNORECASE)):
                    kind = (
                        "an id that a spreadsheet rounded" if values.is_rounded(written) else "not a whole handle or id"
                    )
                    self._doubt(f"{written[:60]!r} in {column} is {kind}, and is not used")
                elif found[1].startswith(("id:", "did:")):
                    ids.append(Dated(found[1].removeprefix("id:"), platform=found[0]))
                elif (handle := replace(period, value=found[1], platform=found[0])) not in handles:
                    handles.append(handle)
                    if written.startswith("@@"):
                        self._doubt(f"{written} is read as @{handle.value}")
        if name and self.columns["handle"] and not handles and not ids:
            self._doubt(f"{name} has no account, and is found by name only")
        return handles, ids

    def _period(self, row: dict[str, str], of: str) -> tuple[str | None, str | None]:
        since, until = (self._get(row, f"{of}_{end}") or self._get(row, end) for end in ("since", "until"))
        return self._day(since, "-01-01"), self._day(until, "-12-31")

    def _day(self, written: str, rest_of_year: str) -> str | None:
        if re.fullmatch(r"\d{4}(-\d\d)?", written):
            return written + rest_of_year[len(written) - 4 :]
        try:
            day = dates.parse(written, self._order)[:10] if written else None
            return day[:7] + rest_of_year[3:] if day and _MONTH.fullmatch(written) else day
        except ValueError:
            if (
                doubt := f"line {self.line}: {written[:40]!r} is not a date, and is not used"
            ) not in self.roster.doubts[-4:]:
                self.roster.doubts.append(doubt)
            return None

    def _order(self, written: str) -> bool:
        if self.day_first is None:
            raise WrongFile(f"line {self.line}: {dates.unclear(written)}")
        return self.day_first
