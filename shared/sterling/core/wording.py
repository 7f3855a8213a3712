"""Figures as people read them, the same on a terminal and on a page."""

from collections.abc import Mapping

ABSENT = "-"


def percent(share: float | None) -> str:
    return ABSENT if share is None else f"{share:.1%}"


def with_bounds(estimate: Mapping[str, float | None] | None, value: str = "value") -> str:
    if not estimate or estimate[value] is None:
        return ABSENT
    if estimate["low"] == estimate["high"]:
        return percent(estimate[value])
    return f"{percent(estimate[value])} ({percent(estimate['low'])} to {percent(estimate['high'])})"
