"""What a request can reach: the deployment's settings, database and artifacts."""

import threading
from dataclasses import dataclass, field

from flask import current_app

from sterling.settings import Settings
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database


@dataclass(frozen=True)
class Context:
    settings: Settings
    db: Database
    artifacts: Artifacts
    wake: threading.Event = field(default_factory=threading.Event)  # set it to have queued jobs sent at once


def context() -> Context:
    result: Context = current_app.extensions["sterling"]
    return result
