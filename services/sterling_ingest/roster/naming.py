"""A politician's names, from the cells in which people write them."""

import re
from collections.abc import Callable

from sterling.core.roster import last_name, words

_INITIALS = re.compile(r"\w{1,3}\.")
_MIDDLE_INITIALS = re.compile(r"(?<=\w\w )(?:[^\W\d]\. ?|[A-NP-Z] )+(?=\w\w)")
_ASIDE = re.compile(r' ?(?:\([^()]*\)|["“][^"“”]*["”](?= ))')
_CALLED = re.compile(r'[("“]([^\W\d][^\W\dA-Z]+(?:[ -][^\W\d]+)?)[)"”]')
_BEFORE = (
    r"drs?|prof|mrs?|ms|ir|ing|dhr|mevr|mw|sir|dame|lord|lady|baroness|the|rt|right|hon(?:ou?rable)?|gov|sen(?:ator)?"
    r"|rep(?:resentative)?|(?:med|jur|phil|rer|nat|pol)(?=\.)"
)
_AFTER = r"(?i:MP|MEP|MdB|Jr|Sr)|II|III|IV|MSP|TD|KC|QC|[OMC]BE|MSc|BSc|MBA|LLM|Ph\.?D|M\.?D"
_TITLES = re.compile(rf"^(?i:(?:{_BEFORE})(?:\.? |\.-))+(?=\S+ \S)|(?:,? (?:{_AFTER})\.?){{1,5}}$")


def read(cell: Callable[[str], str]) -> tuple[str, str, list[str]]:
    """The name in reading order, the last name, and the other full names. `cell` gives the row's text for a role."""
    first, name, particle, last = map(cell, ("first", "name", "particle", "last"))
    if first and name and not last and words(first)[:1] != words(name)[:1]:
        name, last = "", name  # beside a first name, "Name" is the family name
    if last and not set(words(particle)) <= set(words(last)):
        last = f"{particle} {last}"
    written = name or f"{first} {last}"
    name = _TITLES.sub("", _ASIDE.sub("", written).strip())
    if name.count(",") == 1:  # "Staaij, Kees van der"
        family, given = map(str.strip, name.split(","))
        name = _TITLES.sub("", f"{given} {family}".strip())
        last = last or max(family, last_name(name), key=len)
    last = last or last_name(name)

    aliases, nicknames = (re.split(r"\s*[,;|]\s*", cell(role)) for role in ("alias", "nickname"))
    # "Chuck" stands for a first name, and alone would match anybody. "AOC" and "Sleepy Joe" stand for the whole.
    called = [each for each in nicknames if last and " " not in each and each.istitle()]
    aliases += [each for each in nicknames if each not in called]
    if last and (_INITIALS.match(name) or not re.search(r"\)(,|$)", written)):  # "Plas, C.A.M. van der (Caroline)"
        called += _CALLED.findall(written)
    return name, last, [*aliases, _MIDDLE_INITIALS.sub("", name), *(f"{each} {last}" for each in called)]
