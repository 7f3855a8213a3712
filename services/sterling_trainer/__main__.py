"""`python -m sterling_trainer`"""

from sterling.worker import run_worker

if __name__ == "__main__":
    run_worker("trainer", "sterling_trainer.tasks")
