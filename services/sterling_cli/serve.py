"""`sterling serve`"""

import json
import signal
import time
from contextlib import suppress
from pathlib import Path

import click


@click.command(epilog="Example: sterling serve --data ./data --port 8400")
@click.option("--data", type=Path, default="data", show_default=True, metavar="FOLDER", help="Where all is stored.")
@click.option("--host", default="127.0.0.1", show_default=True, help="0.0.0.0 lets other machines in.")
@click.option("--port", type=click.IntRange(0, 65535), default=8400, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Announce the address as JSON.")
def serve(data: Path, host: str, port: int, as_json: bool) -> None:
    """Run all of Sterling, without Docker, Postgres or Redis."""
    from sterling_cli.embedded import Stack

    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), Stack(data, host, port) as stack:
        token_file, link = stack.data / "admin-token", stack.client().sign_in_link("admin")
        if as_json:
            click.echo(json.dumps({"url": stack.url, "token_file": str(token_file), "sign_in": link}))
        else:
            click.echo(f"Sterling is running at {stack.url}. Ctrl-C stops it.")
            click.echo(f"Sign in with this link, which works once:\n  {link}\nFor the other commands:")
            click.echo(f'  export STERLING_URL={stack.url} STERLING_TOKEN=$(cat "{token_file}")')
        while True:
            time.sleep(1)
            stack.revive()
