"""`python -m sterling_coordinator`"""

import ctypes
import gc
import os
import platform
import threading

from flask import Flask

from sterling import processes
from sterling_coordinator import tick
from sterling_coordinator.app import create_app
from sterling_coordinator.people.accounts import first_link

M_ARENA_MAX, M_MMAP_THRESHOLD = -8, -3

if __name__ == "__main__":
    settings = processes.start_service()
    if platform.libc_ver()[0] == "glibc":  # with a heap per thread, each would keep the memory of its largest report
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 4 << 20)  # large arrays go back to the system when freed

    def start() -> Flask:
        app = create_app(settings)
        if not os.environ.get("STERLING_EMBEDDED") and (link := first_link(app.extensions["sterling"])):
            print(f"Sign in with this link, which works once: {link}", flush=True)
        threading.Thread(target=tick.run, args=(app.extensions["sterling"],), daemon=True).start()
        gc.freeze()  # or exports spend a third of their time walking over the modules' objects
        return app

    processes.serve_http(start, settings.bind, threads=16)
