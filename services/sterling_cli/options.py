"""Options that several commands have, and those that are made from declared settings."""

import dataclasses
from collections.abc import Callable
from typing import Any, get_args, get_origin

import click

from sterling.core.reading import ROLES
from sterling_cli.common import FILE


class Several(click.ParamType[Any]):
    """Values separated by commas."""

    def __init__(self, each: Any = click.STRING) -> None:
        self.each, self.name = each, f"{each.name},..."

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"{self.each.get_metavar(param, ctx) or self.each.name.upper()},..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        parts = filter(None, map(str.strip, value.split(","))) if isinstance(value, str) else value
        return [self.each.convert(part, param, ctx) for part in parts]


def option_for(field: dataclasses.Field[Any]) -> Callable[[Any], Any]:
    rules, kind = field.metadata, (get_args(field.type) or [field.type])[0]
    flag, text = f"--{field.name.replace('_', '-')}", rules["help"]
    if kind is bool:
        return click.option(flag, is_flag=True, default=None, help=text)
    each = FILE if rules.get("file") else click.Choice(rules["choices"]) if "choices" in rules else kind
    several, default, required = get_origin(field.type) is tuple, field.default, field.default is dataclasses.MISSING
    if not required and default not in (None, ()):
        text += f"  [default: {','.join(default) if several else default}]"  # type: ignore[arg-type]
    if "flag" in rules:
        return click.option(f"--{rules['flag']}", field.name, type=each, multiple=True, help=f"{text} Repeatable.")
    return click.option(
        flag, type=Several(click.types.convert_type(each)) if several else each, required=required, help=text
    )


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that say how to read a file, for when it cannot be told from its content."""
    command = click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024.")(command)
    command = click.option("--encoding", help="The file's encoding. Default: detected.")(command)
    for role in reversed(ROLES):
        text = f"The {role} column's name, or its number if there is no header. Default: by its usual names."
        command = click.option(f"--{role}-column", help=text)(command)
    return command
