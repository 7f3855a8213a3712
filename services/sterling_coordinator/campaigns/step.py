"""One step of one campaign, taken under its lock."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from sterling.core.campaign import Campaign
from sterling.core.schedule import Schedule
from sterling.store import gold, jobs, models
from sterling.store.db import Row

QUEUES = {
    "encoder": "trainer.interactive",
    "adapt": "trainer.batch",
    "train": "trainer.batch",
    "pick": "inference.interactive",
    "embed": "inference.batch",
    "evaluate": "inference.batch",
    "score": "inference.batch",
}


@dataclass
class Step:
    conn: Connection
    campaign: Campaign
    active: list[Row]  # the campaign's queued and running jobs

    @cached_property
    def labels(self) -> int:
        return gold.answered_count(self.conn, self.campaign)

    @cached_property
    def models(self) -> list[Row]:
        return models.current(self.conn, self.campaign)

    @cached_property
    def schedule(self) -> Schedule:
        return Schedule(self.campaign.options, self.campaign.training_budget)

    def running(self, kind: str, **payload: Any) -> bool:
        return any(job.kind == kind and payload.items() <= job.payload.items() for job in self.active)

    def start(self, kind: str, **payload: Any) -> None:
        self.active.append(jobs.enqueue(self.conn, QUEUES[kind], kind, payload, campaign_id=self.campaign.id))

    def drop(self, unwanted: list[Row]) -> None:
        jobs.forget(self.conn, *(job.id for job in unwanted))
        self.active = [job for job in self.active if job not in unwanted]

    def discard(self, *artifacts: str | None) -> None:
        """Delete artifacts, but only once this transaction has committed."""
        if keys := [key for key in artifacts if key]:
            jobs.enqueue(self.conn, "inference.batch", "discard", {"artifacts": keys})
