"""Writes each extra's requirements to a file of its name, so that an image installs them again only if they change."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras, itself = project["optional-dependencies"], project["name"] + "["


def requirements(extra: str) -> set[str]:
    found = set(project["dependencies"])
    for line in extras[extra]:
        parts = line.removeprefix(itself).rstrip("]").split(",")
        found.update(*(map(requirements, parts) if line.startswith(itself) else [[line]]))
    return found


if __name__ == "__main__":
    for name in extras:
        Path(f"{name}.txt").write_text("\n".join(sorted(requirements(name))))
