"""`python -m sterling_inference`"""

from sterling.worker import run_worker

if __name__ == "__main__":
    run_worker("inference", {})
