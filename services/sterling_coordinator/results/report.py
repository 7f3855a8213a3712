"""Each label's share by group, corrected for the model's errors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sterling.core.errors import Invalid
from sterling.core.estimates import Shares
from sterling.core.intervals import Estimate
from sterling.core.politicians import MOST_MENTIONED, Politicians
from sterling_coordinator.results import quality
from sterling_coordinator.results.frozen import Frozen
from sterling_coordinator.results.groups import BLANK, MOST_GROUPS, Grouping

THIN = 20  # with fewer audit labels than this, a group's estimate is noise that would read as a ranking
PERIODS = ("year", "month", "day")
SHOWN = ("audited", "exact")


def report(frozen: Frozen, by: Sequence[str] = (), between: Sequence[str] = ()) -> dict[str, Any]:
    """Rows come largest group first or in order of time, never by share. `between` names two groups to compare."""
    grouping = frozen.grouping(by) if by else None
    shares = Shares(frozen.audit, grouping.groups()) if grouping else frozen.overall
    names = grouping.names if grouping else ["all"]
    status = np.where(shares.labels >= (THIN if by else 1), "audited", "too little audit")
    status = np.where(shares.unlabelled == 0, "exact", status if frozen.audited or frozen.census else "unaudited")
    pair = _pair(frozen, by, between, grouping)
    people = None
    if grouping and grouping.politician is not None and ("roster", "politician") not in map(frozen.posts.resolve, by):
        people = Politicians(frozen.audit, grouping.row, grouping.group, grouping.politician, len(names))
    rows: list[list[dict[str, Any]]] = [[] for _ in names]
    differences = []
    for label, label_name in enumerate(frozen.campaign.label_names):
        share, model = shares.share(label), shares.model(label)
        more = {"recall": shares.recall(label), "false_positive_rate": shares.false_positive_rate(label)}
        if people:
            more |= {"politician_mean": people.mean.share(label), "without_top_five": people.rest.share(label)}
        for group, name in enumerate(names):
            posts, state = int(shares.posts[group]), str(status[group])
            estimate = share.at(group) if state != "unaudited" else dict.fromkeys(("low", "high"))
            row = {
                "group": name,
                "label": label_name,
                "posts": posts,
                "share": estimate["value"] if state in SHOWN else None,
                "low": estimate["low"],
                "high": estimate["high"],
                "model_share": float(model[group]),
                "model_posts": round(model[group] * posts),
                "audit_labels": int(shares.labels[group]),
                "status": state,
            }
            row |= {figure: _known(values, group) if state in SHOWN else None for figure, values in more.items()}
            if people:
                row["politicians"] = int(people.count[group])
                if people.rest.labels[group] < THIN and people.rest.unlabelled[group]:
                    row["without_top_five"] = None
            rows[group].append(row)
        if pair:
            enough = all(status[group] in SHOWN for group in pair)
            entry: dict[str, Any] = {"label": label_name, "first": names[pair[0]], "second": names[pair[1]]}
            entry["posts"] = _known(shares.difference(label, *pair, share)) if enough else None
            entry["politicians"] = _known(people.difference(label, *pair)) if enough and people else None
            differences.append(entry)
    if by and by[-1].casefold() in PERIODS:
        rows.sort(key=lambda group_rows: group_rows[0]["group"])
    return {
        "campaign": frozen.campaign.name,
        "model_id": frozen.campaign.model_id,
        "by": list(by),
        "audited": frozen.audited,
        "rows": [row for group_rows in rows for row in group_rows],
        "differences": differences,
        "notes": quality.notes(frozen) + _notes(frozen, by, grouping, "too little audit" in status, people is not None),
    }


def _known(estimate: Estimate, group: int = 0) -> dict[str, float | None] | None:
    return None if np.isnan(estimate.value[group]) else estimate.at(group)


def _pair(
    frozen: Frozen, by: Sequence[str], between: Sequence[str], grouping: Grouping | None
) -> tuple[int, int] | None:
    """The two groups asked for; otherwise the only two, or the largest two of the audit's compared column."""
    if between and (grouping is None or len({grouping.number(name) for name in between}) != 2):
        raise Invalid("A difference needs a column (by) and two different groups of it.")
    if grouping is None:
        return None
    if between:
        return grouping.number(between[0]), grouping.number(between[1])
    named = [number for number, name in enumerate(grouping.names) if name != BLANK]
    compared = [column.casefold() for column in by] == [(frozen.campaign.options.compare or "").casefold()]
    return (named[0], named[1]) if len(named) == 2 or (compared and len(named) > 2) else None


def _notes(frozen: Frozen, by: Sequence[str], grouping: Grouping | None, thin: bool, people: bool) -> list[str]:
    lines = []
    if grouping and grouping.politician is not None:
        lines.append("A post that mentions several politicians counts for each of their groups.")
    if people and frozen.audited:
        lines.append(
            f"Posts are not politicians: a few can draw most of them. See the mean over politicians, and the share "
            f"without the {MOST_MENTIONED} most mentioned, before saying anything about politicians in general."
        )
    if not by and frozen.audited and frozen.overall.labels[0] < THIN and frozen.overall.unlabelled[0]:
        lines.append(f"The audit has under {THIN} labels, so a share can be far off: cite its interval.")
    if thin and frozen.audited:
        command = f"sterling audit top-up {frozen.campaign.name} --by COLUMN --group NAME --size 50"
        lines.append(f"A group with under {THIN} audit labels has too little audit. To buy it more: `{command}`.")
    if grouping and grouping.cut_off:
        lines.append(f"Only the {MOST_GROUPS:,} largest groups are shown.")
    return lines
