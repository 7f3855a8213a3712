"""Dates as platforms, spreadsheets and people write them, brought to ISO 8601 in UTC."""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from dateutil import parser

_NUMERIC = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(?:\d{4}|\d{2})(?!\d)")
_COMPACT = re.compile(r"20\d\d[01]\d[0-3]\d(\d\d){1,3}")  # as an epoch time, it would be before 1977 or after 2032
_TWITTER = re.compile(r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) \+0000 (\d{4})")
_EPOCH, _SPREADSHEET_EPOCH = datetime(1970, 1, 1), datetime(1899, 12, 30)
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7}
_MONTHS = """Jan January januari januar janvier janv enero
    Feb February februari februar février févr febrero
    Mar March maart mrt märz mär mrz mars marzo
    Apr April avril avr abril
    May mei mai mayo
    Jun June juni juin junio
    Jul July juli juillet juil julio
    Aug August augustus août agosto
    Sep September sept septembre septiembre
    Oct October oktober okt octobre octubre
    Nov November novembre noviembre
    Dec December dezember dez décembre déc diciembre"""
_MONTH_NUMBERS = {line.split()[0]: f"{number:02}" for number, line in enumerate(_MONTHS.splitlines(), 1)}


class _Words(parser.parserinfo):
    MONTHS = [tuple(line.split()) for line in _MONTHS.splitlines()]  # type: ignore[misc]
    JUMP = [*parser.parserinfo.JUMP, "om", "um", "uur", "uhr", "à", "de", "·"]


_PARSER = parser.parser(_Words())


def settles_order(value: Any) -> bool | None:
    """Say whether a date like 31/01/2024 has the day first, or None if it does not show."""
    match = _NUMERIC.match(value.strip()) if isinstance(value, str) else None
    if match is None or (int(match[1]) > 12) == (int(match[3]) > 12):
        return None
    return int(match[1]) > 12


def unclear(written: str) -> str:
    return (
        f"the date {written} can be read day first or month first, and no other date settles it; "
        "give --date-order dmy or --date-order mdy"
    )


def parse(value: Any, day_first: Callable[[str], bool]) -> str:
    """Give `2024-01-31T09:30:00Z`, or raise ValueError. `day_first` is asked only about dates that read both ways."""
    if isinstance(value, str) and (match := _TWITTER.fullmatch(value)) and match[1] in _MONTH_NUMBERS:
        value = f"{match[4]}-{_MONTH_NUMBERS[match[1]]}-{match[2]}T{match[3]}Z"
    try:
        moment = _moment(str(value), day_first)
        if moment.tzinfo not in (None, UTC):
            moment = moment.astimezone(UTC)
    except ArithmeticError:
        raise ValueError(value) from None
    if not 1900 < moment.year < 2200:
        raise ValueError(value)
    return moment.isoformat()[:19] + "Z"


def _moment(text: str, day_first: Callable[[str], bool]) -> datetime:
    if text[4:5] == "-" or len(text) == 8:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            pass
    text = unicodedata.normalize("NFKC", text[:100]).strip()
    if _COMPACT.fullmatch(text):
        return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
    if re.fullmatch(r"\d+([.,]\d+)?", text):
        return _from_number(float(text.replace(",", ".")))
    first = False
    if match := _NUMERIC.match(text):
        shown = settles_order(text)
        # Nobody writes the month first with dots.
        first = shown if shown is not None else match[2] == "." or int(match[1]) == int(match[3]) or day_first(text)
    # In "UTC+2" dateutil follows POSIX and turns the sign around; people do not.
    text = re.sub(r"(?:UTC|GMT)(?=[+-]\d)", "", text)
    return _PARSER.parse(text, default=datetime(4, 1, 1), dayfirst=first, tzinfos=_zone)


def _from_number(number: float) -> datetime:
    if 20_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 < number / per_second < 5e9:
            return _EPOCH + timedelta(seconds=number / per_second)
    raise ValueError(number)


def _zone(name: str | None, offset: int | None) -> int | None:
    if offset is None and name is not None and name not in _ZONES:
        raise ValueError(name)
    return offset if offset is not None or name is None else _ZONES[name] * 3600
