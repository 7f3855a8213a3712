"""`python -m sterling_ingest`"""

from sterling.worker import run_worker
from sterling_ingest import sweeping
from sterling_ingest.collectors import supervisor
from sterling_ingest.tasks import HANDLERS

if __name__ == "__main__":
    run_worker("ingest", HANDLERS, supervisor.run_forever, sweeping.run_forever)
