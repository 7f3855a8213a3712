"""Cells to clean values: text, ids, labels, languages and hashes."""

import html
import html.entities
import re
import unicodedata
from typing import Any

import pycld2
import xxhash

from sterling_ingest import limits
from sterling_ingest.items import BadRow

_ENTITY = re.compile(r"&(#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|\w{2,30});")
_UNDECODED = re.compile("[\udc80-\udcff]")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_ROUNDED = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_NOT_LANGUAGE = re.compile(r"[@#]\w+|https?://\S+|[\x00-\x1f\x7f-\x9f]")
_NOTHING = {"", "nan", "null", "n/a", "#n/a", "<na>", "NA", "None", "NaN", "NULL", "N/A", "#N/A", "<NA>", "NaT"}
_YES = {"true", "yes", "1", "1.0", "y", "ja", "waar", "wahr", "vrai"}


def digest(text: str) -> int:
    """Hash to a signed 64-bit number, as databases hold them."""
    return xxhash.xxh3_64_intdigest(text.encode()) - (1 << 63)


def text_hash(text: str) -> int:
    """Hash a text so that saving its file again, with other padding or composition of accents, changes nothing."""
    return digest(unicodedata.normalize("NFC", text.strip()))


def storable(text: str) -> str:
    """Remove what no database takes: NUL, and the half of an emoji that cutting a text short leaves behind."""
    if text.isascii() and "\0" not in text or not _UNSTORABLE.search(text):
        return text
    if _UNDECODED.search(text):
        raise BadRow("the row has bytes that do not fit the file's encoding; name the encoding with --encoding")
    return _UNSTORABLE.sub("\ufffd", text.replace("\0", ""))


def unescape(text: str) -> str:
    """Undo HTML entities once. `html.unescape` alone would also turn the `&copy=1` of a link into a sign."""
    return _ENTITY.sub(_character, text) if "&" in text else text


def _character(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[1][0] == "#" else html.entities.html5.get(f"{match[1]};", match[0])


def short(value: Any) -> str | None:
    """Give an id, name or code as text, or None for an empty cell."""
    if value is None:
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value) if abs(value) < 1e15 else f"{value:.14E}"
    text = str(value).strip()
    if len(text) > limits.ID_CHARACTERS:
        raise BadRow(f"an id, author or label is longer than {limits.ID_CHARACTERS} characters")
    return None if text in _NOTHING else storable(text)


def identifier(value: Any) -> str | None:
    """Give an id without the wrapping that protects it in a spreadsheet (`="123"`, `'123`) or that pandas adds."""
    text = short(value)
    if text is None or text.isdigit():
        return text
    return match[1] if (match := re.fullmatch(r"""(?:="|')?(-?\d+)(?:"|\.0)?""", text)) else text


def is_rounded(source_id: str) -> bool:
    return "+" in source_id and bool(_ROUNDED.fullmatch(source_id))


def is_worldwide(source_id: str) -> bool:
    """Tell a platform's id, which names one post everywhere, from a row number or an id cut to 15 digits."""
    return len(source_id) >= 15 and not source_id.endswith("000") and not is_rounded(source_id)


def is_platform_id(source_id: str) -> bool:
    """As `is_worldwide`, but not for an id that was made from a row's content."""
    return is_worldwide(source_id) and not re.fullmatch(r"p[0-9a-f]{16}(-\d+)?", source_id)


def is_yes(value: Any) -> bool:
    return bool(value) and str(value).strip().lower() in _YES


def labels(value: Any) -> list[str] | None:
    """Give the labels in a cell: a list, `a;b`, or a list written as text. None means not labelled."""
    if isinstance(value, dict):  # Label Studio's JSON-MIN
        value = value.get("choices")
    if isinstance(value, list):
        if any(isinstance(label, dict | list) for label in value):
            return None  # spans and other structures are not labels of a whole post
        names = [str(label).lower() if isinstance(label, bool) else label for label in value]
    elif isinstance(value, bool):
        names = [str(value).lower()]
    elif isinstance(value, str) and value.strip() not in _NOTHING - {"None"}:
        value = re.sub(r'^\{"choices": *(.*)\}$', r"\1", value)  # Label Studio's CSV
        listed = value.strip().startswith("[") and value.strip().endswith("]")
        names = re.split(r"[,;|]|(?<=') (?=')", value.strip()[1:-1] if listed else value)
        names = [name.strip().strip("'\"") for name in names]
    elif isinstance(value, int | float) and value == value:
        names = [value]
    else:
        return None
    found = (name if name == "None" else identifier(name) for name in names)
    cleaned = [keyword(name) for name in found if name]
    if len(cleaned) > len(set(cleaned)) and set(cleaned) <= {"0", "1"}:
        return [f"[{' '.join(cleaned)}]"]  # a one-hot vector, which must not pass for the labels 0 and 1
    # In "Abuse, personal|Abuse, group" the repeat is a piece of a name, which the campaign joins again.
    return cleaned if isinstance(value, str) and ", " in value else list(dict.fromkeys(cleaned))


def keyword(name: str) -> str:
    """A label or party as typed, without full-width letters or a stray full stop."""
    name = unicodedata.normalize("NFKC", name)
    return name[:-1] if name.find(".") == len(name) - 1 > 0 else name


def language(stated: Any, text: str) -> str | None:
    """Give the two- or three-letter code that the file states, or else the one that the text shows."""
    if isinstance(stated, list):
        stated = stated[0] if stated else None
    if isinstance(stated, str) and (match := re.fullmatch(r"([A-Za-z]{2,3})([-_]\w+)*", stated.strip())):
        return match[1].lower()
    if len(prose := _NOT_LANGUAGE.sub(" ", text[:1000]).strip()) < 12 and prose.isascii():
        return None  # any guess would be noise
    try:
        code: str = pycld2.detect(unicodedata.normalize("NFC", prose), isPlainText=True, bestEffort=True)[2][0][1]
    except pycld2.error:  # the detector refuses Unicode's non-characters
        return None
    return None if code == "un" else code.partition("-")[0]
