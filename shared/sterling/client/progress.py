"""Showing progress on standard error, if that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields a function of a description and a fraction."""
    if not sys.stderr.isatty() and "ipykernel" not in sys.modules:
        yield lambda description, fraction: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=1)
        yield lambda description, fraction: bar.update(task, description=escape(description), completed=fraction)


@contextmanager
def following() -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yields a function that draws a job, and says once why it is stuck if it is."""
    warned: set[str] = set()
    with progress_bar() as draw:

        def follow(job: dict[str, Any]) -> None:
            draw(job["kind"], job["progress"])
            if job["warning"] and job["warning"] not in warned:
                warned.add(job["warning"])
                print(job["warning"], file=sys.stderr)

        yield follow
