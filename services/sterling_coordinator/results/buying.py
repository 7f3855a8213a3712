"""Asking for more labels once a campaign is done. Each purchase raises the budget by what it needs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from sterling.core.errors import Conflict, Invalid
from sterling.core.wording import counted
from sterling.store import queue
from sterling_coordinator.campaigns.advance import changing
from sterling_coordinator.context import Context
from sterling_coordinator.results import audit, precision
from sterling_coordinator.results.frozen import Frozen, require_model


def top_up(ctx: Context, name: str, size: int, by: Sequence[str] = (), group: str | None = None) -> dict[str, Any]:
    """More audit labels, for all posts or for one group."""
    if bool(by) != (group is not None):
        raise Invalid("To buy labels for one group, give both its column (by) and its name (group).")

    def draw(frozen: Frozen) -> int:
        if group is None:
            return audit.draw_audit(frozen, size)
        if not frozen.audited:
            raise Conflict("There is no audit to top up. Buy labels for all posts first, by leaving out the group.")
        grouping, among = frozen.grouping(by), np.zeros(len(frozen.gold), bool)
        among[grouping.row[grouping.group == grouping.number(group)]] = True
        return audit.draw_audit(frozen, size, among, {"by": list(by)})

    return _buy(ctx, name, draw)


def check(ctx: Context, name: str, label: str, min_precision: float, size: int | None = None) -> dict[str, Any]:
    """A fresh, blind sample of one label's best-scored posts."""
    return _buy(ctx, name, lambda frozen: precision.draw_check(frozen, label, min_precision, size))


def benchmark(ctx: Context, name: str, size: int) -> dict[str, Any]:
    """A random sample of predictions for people to correct."""
    return _buy(ctx, name, lambda frozen: audit.draw_benchmark(frozen, size))


def _buy(ctx: Context, name: str, draw: Callable[[Frozen], int]) -> dict[str, Any]:
    with changing(ctx, name) as (conn, campaign):
        require_model(campaign)
        if campaign.paused:
            raise Conflict(f"{name} is paused. Resume it first.")
        if campaign.phase != "done":
            waiting = counted(queue.waiting(conn, campaign), "post")
            raise Conflict(f"{name} still has {waiting} waiting, to be labelled first.")
        if not (queued := draw(Frozen(ctx, conn, campaign))):
            raise Conflict("There is nothing to draw: none of those posts has only a silver label.")
        extra = max(queue.spend(conn, campaign).spent + queued - campaign.budget, 0)
        campaign.budget += extra
        campaign.progress.audit_reserve += extra
        return {"queued": queued, "budget": campaign.budget, "budget_added": extra}
