"""Finds the politicians that a post mentions, by handle, full name, hashtag and last name."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sterling.core.roster import PARTICLES, SHORT, Dated, Politician, split_words, unaccented, words

# Links, handles, e-mail addresses and hashtags: words inside them are not names. Each branch begins with a fixed
# character, which lets the engine skip the text between them.
_TOKEN = re.compile(
    r"://\S+|www\.(?<!\wwww\.)\S+"
    r"|@(?:(?<![A-Za-z0-9_]@)|(?<=\bRT@))([A-Za-z0-9_]+)((?:[.-]\w+)*(?:@[\w-]+(?:\.[\w-]+)+)?)"
    r"|@[\w.-]+"
    r"|#(?<!\w#)(\w[\w#]*)"
)
_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+\.[\w.]+")
_GLUED = re.compile(r"(?<![\w.@])(?:@\w++){2,}+(?![\w-]*\.\w)")  # @jo@ada, but not @jo@toot.example
_BEFORE_AT = re.compile(r"@(?<=\w@)")
_DOMAIN = re.compile(r"(?:[.-]\w+)*\.(?:social|com|org|net|eu|gov|app)")
_SENTENCE = re.compile(r"[,;:!?()|]|\.(?<=\w\w\w\.)")  # a name does not run across these


class Mention(NamedTuple):
    politician: Politician
    method: str
    ambiguous: bool


class _Name(NamedTuple):
    method: str
    people: list[Politician]
    needs_capital: bool


class Matcher:
    """Looks words up in dictionaries, so a post costs the same with a roster of ten and of ten thousand."""

    def __init__(self, politicians: Sequence[Politician]) -> None:
        self._handles: dict[str, list[tuple[Politician, Dated]]] = defaultdict(list)
        self._ids: dict[str, list[Politician]] = defaultdict(list)
        self._tags: dict[str, list[Politician]] = defaultdict(list)
        self._names: dict[tuple[str, ...], _Name] = {}
        for person in politicians:
            for handle in person.handles:
                self._handles[unaccented(handle.value).lower()].append((person, handle))
            for account in person.account_ids:
                self._ids[account.value].append(person)
            for name, method, needs_capital in person.spellings():
                known = self._names.get(name)
                if known is None or (known.method, method) == ("last_name", "full_name"):
                    known = self._names[name] = _Name(method, [], needs_capital)
                if known.method == method:
                    _add(known.people, person)
                if not (needs_capital and _has_particle(person) and len(name[-1]) <= SHORT + 1):  # not #groot, #hoop
                    _add(self._tags["".join(name)], person)
        self._lengths: dict[str, list[int]] = defaultdict(list)  # of the names that end in a word, longest first
        for name in sorted(self._names, key=len, reverse=True):
            if len(name) not in self._lengths[name[-1]]:
                self._lengths[name[-1]].append(len(name))
        self._endings = frozenset(self._lengths)

    def find(
        self, text: str, moment: str | None = None, platform: str | None = None, accounts: str | None = None
    ) -> list[Mention]:
        found = [("handle", self._ids[each]) for each in accounts.split() if each in self._ids] if accounts else []
        text = unaccented(text)
        if _BEFORE_AT.search(text):
            text = _GLUED.sub(lambda match: match[0].replace("@", " @"), text)
            text = _ADDRESS.sub(lambda match: match[0] if text[match.start() - 1 : match.start()] == "@" else ";", text)
        parts = _TOKEN.split(text)
        for handle, rest, tag in zip(parts[1::4], parts[2::4], parts[3::4], strict=True):
            if handle and (people := self._owners(handle.lower(), rest.lower(), moment, platform)):
                found.append(("handle", people))
            elif tag:
                tags = tag.casefold().replace("_", "").split("#")
                found += [("hashtag", self._tags[each]) for each in tags if each in self._tags]
        if self._endings and not self._endings.isdisjoint(split_words((prose := ";".join(parts[::4])).casefold())):
            for sentence in _SENTENCE.split(prose):
                if not self._endings.isdisjoint(folded := tuple(split_words(sentence.casefold()))):
                    found += self._named(folded, sentence)
        return _mentions(found) if found else []

    def _owners(self, handle: str, rest: str, moment: str | None, platform: str | None) -> list[Politician]:
        """`rest` is a server or domain (@jo.bsky.social), or else the next sentence with no space (@jo.Then)."""
        listed = self._handles.get(handle + rest)
        if listed is None and rest and "@" not in rest and not _DOMAIN.fullmatch(rest):
            listed = self._handles.get(handle)
        people: list[Politician] = []
        for person, account in listed or ():
            # A plain @jo on Bluesky or Mastodon is not X's @jo. A full address is the same account anywhere.
            if account.holds(moment) and (account.platform != "x" or platform in (None, "x")):
                _add(people, person)
        return people

    def _named(self, folded: tuple[str, ...], sentence: str) -> Iterator[tuple[str, list[Politician]]]:
        """Take the longest name that ends at each word, from the right, so that no word serves two names."""
        free = len(folded)
        for end in range(len(folded), 0, -1):
            if end <= free and folded[end - 1] in self._endings:
                for length in self._lengths[folded[end - 1]]:
                    name = self._names.get(folded[end - length : end]) if length <= end else None
                    if name and not (name.needs_capital and folded[end - 1] in split_words(sentence)[end - 1 : end]):
                        yield name.method, name.people
                        free = end - length
                        break


def _has_particle(person: Politician) -> bool:
    return not PARTICLES.isdisjoint(words(person.last_name)[:-1])


def _add(people: list[Politician], person: Politician) -> None:
    if not people or people[-1] is not person:
        people.append(person)


def _mentions(found: list[tuple[str, list[Politician]]]) -> list[Mention]:
    """A name that fits several is ambiguous, unless the same post names exactly one of them clearly."""
    if len(found) == 1:
        method, people = found[0]
        return [Mention(person, method, len(people) > 1) for person in people]
    clear = {id(people[0]) for _, people in found if len(people) == 1}
    mentions: dict[tuple[int, str], Mention] = {}
    for method, people in found:
        if len(people) > 1:
            people = [person for person in people if id(person) in clear] or people
        for person in people:
            if len(people) == 1 or (id(person), method) not in mentions:
                mentions[id(person), method] = Mention(person, method, len(people) > 1)
    return list(mentions.values())
