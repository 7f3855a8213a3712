"""Where in a text a roster's names stand: to hide them from models, and to point them out to annotators."""

import re
from collections.abc import Iterable, Iterator, Mapping

from sterling.core.roster import Politician, words

_WORD = re.compile(r"(?:[^\W_]|[\u0300-\u036f\u00ad])+")
_JOINT = re.compile(r"[\s._/'’-]{0,3}")  # what may stand between the words of a name


class Names:
    """From spellings such as "van der staaij", each with whether it is a name only when it has a capital."""

    def __init__(self, spellings: Mapping[str, bool]) -> None:
        self.spellings = dict(spellings)
        # Looked up without spaces, which finds #vanderStaaij too.
        self._needs_capital = {name.replace(" ", ""): needs for name, needs in sorted(spellings.items(), key=_strict)}
        self._endings = frozenset(self._needs_capital).union(name.rpartition(" ")[2] for name in spellings)
        self._longest = max((name.count(" ") + 1 for name in spellings), default=0)

    @classmethod
    def of(cls, people: Iterable[Politician]) -> "Names":
        pairs = ((" ".join(name), needs) for person in people for name, _, needs in person.spellings())
        return cls(dict(sorted(pairs, key=_strict)))

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        """From the right, the longest name that ends at each word, with the # or @ in front of it."""
        if not self._endings or self._endings.isdisjoint(words(text)):
            return
        found = list(_WORD.finditer(text))
        folded = ["".join(words(word[0])) for word in found]
        while found:
            last, ending, name, first = found[-1], folded[-1], "", len(found) - 1
            start = None
            for i in reversed(range(len(found))[-self._longest :] if ending in self._endings else ()):
                name, tagged = folded[i] + name, text[found[i].start() - 1 : found[i].start()] in ("#", "@")
                if name in self._needs_capital and (tagged or not (self._needs_capital[name] and last[0].islower())):
                    first, start = i, found[i].start() - tagged
                if i and not _JOINT.fullmatch(text, found[i - 1].end(), found[i].start()):
                    break
            if start is not None:
                yield start, last.end()
            del found[first:], folded[first:]


def _strict(spelling: tuple[str, bool]) -> tuple[bool, str]:
    """Sorts so that, of two equal spellings, the one that needs no capital comes last and wins."""
    return not spelling[1], spelling[0]


NOBODY = Names({})
