"""What a model sees of a post. People always see the original text."""

import html
import re
import unicodedata
from collections.abc import Callable

from sterling.core.errors import Invalid
from sterling.core.names import NOBODY, Names

_URL = re.compile(r"\b(?:https?://|www\.)\S+", re.IGNORECASE)
# @name, @name.bsky.social and @name@server.example, but not the middle of an e-mail address.
_HANDLE = re.compile(r"(?<![\w@])@\w+(?:@[\w-]+(?:\.[\w-]+)+|(?:-\w+)*(?:\.[a-z0-9-]+)*\.[a-z]{2,}\b)?")
_RETWEET = re.compile(r"^RT @user:? ")
_HANDLE_RUN = re.compile(r"@user(?: @user)+")
_ENTITY = re.compile(r"&#?\w{2,8};")
_NUMBER = re.compile(r"\b\d+(?:[.,]\d+)*(?:st|nd|rd|th|ste|de|e)?\b")
_HASH = re.compile(r"#(?=\w)")
_EMOJI = re.compile(
    "[\U0001f000-\U0001faff\u2300-\u23ff\u2600-\u27bf\u2b00-\u2bff\ufe0f\u200d\u20e3\U000e0020-\U000e007f]"
)


def _default(text: str, names: Names) -> str:
    """Hide who is addressed, or the model would learn "posts to this politician are abusive" and skew comparisons."""
    if "&" in text:  # only complete entities: html.unescape alone turns "this&not that" into "this¬ that"
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    text = " ".join(_URL.sub(" ", unicodedata.normalize("NFKC", text)).split())
    if "@" in text:
        text = _RETWEET.sub("", _HANDLE.sub("@user", text))
    if spans := list(names.spans(text)):
        edges = [0, *(edge for span in reversed(spans) for edge in span), len(text)]
        text = "@user".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return _HANDLE_RUN.sub("@user", text)


def _paper(text: str) -> str:
    """Appendix A of the transfer paper."""
    text = _HANDLE.sub("@USER", _URL.sub("[URL]", text.lower()))
    return " ".join(_HASH.sub("", _EMOJI.sub(" ", _NUMBER.sub("[NUM]", text))).split())


PRESETS: dict[str, Callable[[str, Names], str]] = {
    "default": _default,
    "keep-names": lambda text, _: _default(text, NOBODY),
    "paper": lambda text, _: _paper(text),
    "none": lambda text, _: text,
}


def clean(text: str, preset: str, names: Names = NOBODY) -> str:
    """The text as the models get it. It can be empty, for a post that is only a link."""
    if preset not in PRESETS:
        raise Invalid(f"Unknown cleaning {preset!r}: choose from {', '.join(PRESETS)}.")
    return PRESETS[preset](text, names)
