"""Figures as people read them, the same on a terminal and on a page."""

from collections.abc import Mapping
from typing import Any

ABSENT = "-"


def percent(share: float | None) -> str:
    return ABSENT if share is None else f"{share:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def in_points(difference: Mapping[str, float | None]) -> str:
    """A difference of two shares, which "%" would make read as a relative change."""
    value, low, high = (f"{100 * (difference[part] or 0):+.1f}" for part in ("value", "low", "high"))
    return f"{value} points" if low == high else f"{value} points ({low} to {high})"


def with_bounds(estimate: Mapping[str, float | None] | None, value: str = "value") -> str:
    if not estimate or estimate[value] is None:
        return ABSENT
    if estimate["low"] == estimate["high"]:
        return percent(estimate[value])
    return f"{percent(estimate[value])} ({percent(estimate['low'])} to {percent(estimate['high'])})"


def share_of(row: Mapping[str, Any]) -> str:
    """A report's row. A thin group shows no figure, which would invite a ranking; the whole pool shows its bounds."""
    if row["share"] is not None:
        return with_bounds(row, "share")
    bounded = row["group"] == "all" and row["low"] is not None
    return f"{percent(row['low'])} to {percent(row['high'])}" if bounded else str(row["status"])


FILTERS = {each.__name__: each for each in (percent, in_points, with_bounds, share_of)}  # for templates
