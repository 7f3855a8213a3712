"""Writes cli.md and settings.md from the code: `python docs/generate.py`. A test holds them current."""

import dataclasses
from pathlib import Path

import click

from sterling.core.options import PRESETS, Options
from sterling_cli.main import cli

MADE = "<!-- Made by docs/generate.py. -->"
COMPLETION = """Every command finds the server through `STERLING_URL` and `STERLING_TOKEN`, unless it says that it needs
none. A mistake gets one line on standard error and a non-zero exit code.

For completion with the Tab key, add the line for your shell to its start-up file:

```sh
eval "$(_STERLING_COMPLETE=bash_source sterling)"    # bash
eval "$(_STERLING_COMPLETE=zsh_source sterling)"     # zsh
_STERLING_COMPLETE=fish_source sterling | source     # fish
```"""


def commands(command=cli, path="sterling"):
    if isinstance(command, click.Group):
        for name, child in command.commands.items():
            yield from commands(child, f"{path} {name}")
    else:
        yield path, command


def cli_page():
    parts = [MADE, "# The command line", COMPLETION]
    for path, command in commands():
        text = command.get_help(click.Context(command, info_name=path, terminal_width=116))
        parts += [f"## {path}", f"```\n{text}\n```"]
    return "\n\n".join(parts) + "\n"


def settings_page():
    def code(values):
        return ", ".join(f"`{str(value).lower()}`" for value in values if value is not None)

    rows = ["| Setting | Default | Values | Meaning |", "|---|---|---|---|"]
    for option in dataclasses.fields(Options):
        rules, default = option.metadata, option.default
        values = code(rules.get("choices", ())) or ("a file" if "file" in rules else "")
        values = f"{rules['min']:,} to {rules['max']:,}" if "max" in rules else values
        shown = code(default if isinstance(default, tuple) else [default])
        rows.append(f"| `{option.name}` | {shown} | {values} | {rules['help']} |")
    presets = [
        f"- `{name}`: {code(f'{key}={value}' for key, value in values.items())}" for name, values in PRESETS.items()
    ]
    parts = [
        MADE,
        "# Campaign settings",
        "Each is a key of `POST /campaigns`, an argument of `Client.create_campaign`, and, with dashes, an option of "
        "`sterling campaign create` and `sterling simulate`. A deployment's own settings are in "
        "[deployment.md](deployment.md).",
        "\n".join(rows),
        "## Presets",
        "On the command line, `--preset` stands for these settings:",
        "\n".join(presets),
    ]
    return "\n\n".join(parts) + "\n"


PAGES = {"cli.md": cli_page, "settings.md": settings_page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page())
