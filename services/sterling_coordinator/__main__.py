"""`python -m sterling_coordinator`"""

import threading

from flask import Flask

from sterling import processes
from sterling_coordinator import tick
from sterling_coordinator.app import create_app

if __name__ == "__main__":
    settings = processes.start_service()

    def start() -> Flask:
        app = create_app(settings)
        threading.Thread(target=tick.run, args=(app.extensions["sterling"],), daemon=True).start()
        return app

    processes.serve_http(start, settings.bind, threads=16)
