"""Request fields, made from settings that are declared with `option`."""

import dataclasses
from typing import Any, get_args, get_origin

from marshmallow import Schema, fields, validate

from sterling.core.options import Source
from sterling_coordinator.api import Text

LARGEST = 10_000_000  # for a number that states no maximum


class SourceEntry(Schema):
    pool = Text(required=True, metadata={"description": "From `POST /labelled`."})
    mapping = fields.Dict(Text(), Text(), metadata={"description": "Its label names to the campaign's."})
    balance = fields.String(validate=validate.OneOf(("none", "under", "up")))


class Day(fields.Date):
    default_error_messages = {"invalid": "Write the day as YYYY-MM-DD."}

    def _deserialize(self, *args: Any, **options: Any) -> Any:
        return super()._deserialize(*args, **options).isoformat()


_KINDS: dict[Any, Any] = {
    bool: fields.Boolean,
    int: lambda **more: fields.Integer(strict=True, **more),
    float: fields.Float,
    str: Text,
    Source: lambda **more: fields.Nested(SourceEntry, **more),
}


def _field(option: dataclasses.Field[Any]) -> fields.Field[Any]:
    rules = option.metadata
    make = Day if rules.get("date") else _KINDS[(get_args(option.type) or [option.type])[0]]
    checks: list[Any] = [validate.OneOf(rules["choices"])] if "choices" in rules else []
    if "min" in rules:
        checks.append(validate.Range(rules["min"], rules.get("max", LARGEST)))
    if "pattern" in rules:
        checks.append(validate.Regexp(rf"{rules['pattern']}\Z", error=rules["hint"]))
    described = {"description": rules["help"] + (" A pool from `POST /labelled`." if rules.get("file") else "")}
    if get_origin(option.type) is tuple:
        length = validate.Length(*rules.get("length", (None, 100)))
        return fields.List(make(validate=checks), validate=length, metadata=described)
    field: fields.Field[Any] = make(validate=checks, allow_none=option.default is None, metadata=described)
    field.required = option.default is dataclasses.MISSING
    field.error_messages["required"] = f"Must be given. {rules['help']}"
    return field


def fields_of(settings: type[Any]) -> dict[str, fields.Field[Any]]:
    return {option.name: _field(option) for option in dataclasses.fields(settings)}
