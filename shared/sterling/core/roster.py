"""A politician: names, accounts and parties."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

_PARTICLES = (
    "van de der den het t ten ter te op in aan von vom zu zur du des la le di da del della dos das do el al bin ibn "
    "af av vd"
)
PARTICLES = frozenset(_PARTICLES.split())
_VAN_DE = {("van", "de"), ("van", "der"), ("van", "den")}
SHORT = 4  # a last name of so few letters is often a common word too
_UNDECOMPOSED = dict(zip("ıøłđðØŁĐ", "iolddOLD", strict=True))
_ACCENTED = re.compile(f"[\u0300-\u036f\u00ad\u200b-\u200f\ufe0f{''.join(_UNDECOMPOSED)}]")
_OTHER_PUNCTUATION = re.compile(r"[^\x00-\x7f](?<!\w)")
_ASCII_PUNCTUATION = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))


def unaccented(text: str) -> str:
    """Drop accents, so that Gundogan finds Gündoğan and the other way round."""
    if text.isascii():
        return text
    return _ACCENTED.sub(lambda match: _UNDECOMPOSED.get(match[0], ""), unicodedata.normalize("NFKD", text))


def split_words(text: str) -> list[str]:
    """Runs of letters and digits. A regular expression would take twice as long, and this runs on every post."""
    if not text.isascii():
        text = _OTHER_PUNCTUATION.sub(" ", text)
    return text.encode().translate(_ASCII_PUNCTUATION).decode().split()


def words(text: str) -> tuple[str, ...]:
    return tuple(split_words(unaccented(text).casefold()))


def last_name(name: str) -> str:
    """The family name with its particles, or nothing for a name of one word."""
    parts = name.split()
    start = next((i for i, part in enumerate(parts[1:-1], 1) if part.lower().strip("'’") in PARTICLES), len(parts) - 1)
    return " ".join(parts[start:]) if start > 0 else ""


@dataclass(frozen=True)
class Dated:
    """A handle, account id or party, with the first and last day on which it holds."""

    value: str
    since: str | None = None
    until: str | None = None
    platform: str | None = None

    def holds(self, moment: str | None) -> bool:
        return moment is None or (self.since or "") <= moment[:10] <= (self.until or "9")


@dataclass
class Politician:
    name: str
    full_names: list[str] = field(default_factory=list)  # the name and its aliases; none if the roster has no names
    last_name: str = ""
    handles: list[Dated] = field(default_factory=list)
    account_ids: list[Dated] = field(default_factory=list)
    parties: list[Dated] = field(default_factory=list)  # oldest first
    extra: dict[str, Any] = field(default_factory=dict)
    id: int = 0

    def party(self, moment: str | None = None) -> str | None:
        """The party on that day, or the latest for a post without a date."""
        for party in reversed(self.parties):
            if party.holds(moment):
                return party.value
        return None

    def spellings(self) -> Iterator[tuple[tuple[str, ...], str, bool]]:
        """Each way to write the name, as `words`, with its method, and whether it counts only with a capital."""
        for written in self.full_names:
            if (name := words(written)) and name != words(self.last_name):
                yield name, "full_name", len(name) == 1 and len(name[0]) <= SHORT
        whole, full = words(self.last_name), words(self.full_names[0] if self.full_names else "")
        given = full[: -len(whole)] if whole and full[-len(whole) :] == whole else ()
        if given and len(whole) > 1 and len(whole[0]) > SHORT and whole[0] not in PARTICLES:
            yield (*given, whole[0]), "full_name", False  # the first of two family names, as in Spain
        # A double name (Pouw-Verweij) is often cut to its first half.
        for last in filter(None, {whole, words(self.last_name.partition("-")[0])} - {(each,) for each in PARTICLES}):
            core = tuple(word for word in last[:-1] if word not in PARTICLES) + last[-1:]
            short = [("vd", *last[2:]), ("v", "d", *last[2:])] if last[:2] in _VAN_DE else []
            for spelling in (last, *short):
                yield spelling, "last_name", len(spelling) == 1 and len(spelling[0]) <= SHORT
                if given:
                    yield given + spelling, "full_name", False
            if core != last:
                yield core, "last_name", True

    def to_row(self) -> dict[str, Any]:
        profile = {key: value for key, value in asdict(self).items() if key not in ("name", "extra", "id")}
        return {"name": self.name, "party": self.party(), "extra": self.extra, "profile": profile}

    @classmethod
    def from_row(cls, row: Any) -> "Politician":
        dated = {k: [Dated(**each) for each in row.profile.get(k, ())] for k in ("handles", "account_ids", "parties")}
        return cls(row.name, extra=row.extra, id=row.id, **row.profile | dated)
