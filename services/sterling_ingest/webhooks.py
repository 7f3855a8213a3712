"""Telling another program what has happened. It runs here because this is the service that talks to the outside."""

from typing import Any

import httpx

from sterling.settings import Settings
from sterling.store.db import Outage
from sterling.worker import Job


def notify(job: Job) -> dict[str, Any]:
    """A receiver that is away gets the event later. The address may be a secret, so no message shows it."""
    try:
        httpx.post(Settings.from_env().webhook_url, json=job.payload, timeout=3).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL):
        raise Outage("The webhook's receiver did not accept the event.") from None
    return {}
