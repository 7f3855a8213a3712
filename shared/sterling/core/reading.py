"""What a user can say about how to read a file. Everything is found without it, unless the file is ambiguous."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

ROLES = ("text", "id", "date", "author", "label")
FIELDS = (*(f"{role}_column" for role in ROLES), "date_order", "encoding")  # as forms and commands name them
GUIDED = "has_prediction"  # in a handed-out task's data, so that its answer is known not to be blind


@dataclass(frozen=True)
class Reading:
    columns: dict[str, str] = field(default_factory=dict)  # role to column name
    date_order: str | None = None  # "dmy" or "mdy"
    encoding: str | None = None

    @classmethod
    def of(cls, form: Mapping[str, Any], *, any_dates: bool = False) -> "Reading":
        """From `text_column` and the like. Where dates play no part, an unclear order is no reason to refuse a file."""
        columns = {role: name for role in ROLES if (name := form.get(f"{role}_column"))}
        return cls(columns, form.get("date_order") or ("dmy" if any_dates else None), form.get("encoding") or None)
