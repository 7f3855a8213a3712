"""`python -m sterling_inference`"""

from sterling.worker import run_worker
from sterling_inference import server
from sterling_inference.tasks import HANDLERS

if __name__ == "__main__":
    run_worker("inference", HANDLERS, server.serve)
