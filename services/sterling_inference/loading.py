"""The models that this process keeps in memory."""

from functools import lru_cache

from sterling.store import campaigns, texts
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database
from sterling_inference.runtime import Model

CHECK_POSTS = 200


@lru_cache(maxsize=2)
def load(db: Database, artifacts: Artifacts, key: str, campaign_id: int) -> Model:
    """An ONNX artifact in the fastest form that, on this hardware, agrees with the full model on the pool's posts."""
    with db.read() as conn:
        sample = texts.from_pool(conn, campaigns.get(conn, campaign_id), CHECK_POSTS)
    return Model(artifacts.path(key), sample)
