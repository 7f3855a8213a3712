"""`python -m sterling_ingest`"""

import gc

from sterling.worker import run_worker
from sterling_ingest import sweeping
from sterling_ingest.collectors import supervisor
from sterling_ingest.tasks import HANDLERS

if __name__ == "__main__":
    gc.set_threshold(50_000)  # an import makes millions of small objects, and none of them is in a cycle
    run_worker("ingest", HANDLERS, supervisor.run_forever, sweeping.run_forever)
