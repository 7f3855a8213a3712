"""`python -m sterling_coordinator`"""

import os
import threading

from flask import Flask

from sterling import processes
from sterling_coordinator import tick
from sterling_coordinator.app import create_app
from sterling_coordinator.people.accounts import first_link

if __name__ == "__main__":
    settings = processes.start_service()

    def start() -> Flask:
        app = create_app(settings)
        if not os.environ.get("STERLING_EMBEDDED") and (link := first_link(app.extensions["sterling"])):
            print(f"Sign in with this link, which works once: {link}", flush=True)
        threading.Thread(target=tick.run, args=(app.extensions["sterling"],), daemon=True).start()
        return app

    processes.serve_http(start, settings.bind, threads=16)
