"""Passing texts to the inference service, to be labelled by a campaign's best model."""

from functools import cache
from typing import Any

import httpx

from sterling.core.errors import Conflict, Unavailable
from sterling.store import campaigns, models
from sterling.store.db import Database
from sterling.store.secrets import shared_secret
from sterling_coordinator.context import Context


@cache
def _inference(db: Database, url: str) -> httpx.Client:
    headers = {"Authorization": f"Bearer {shared_secret(db, 'inference')}"}
    return httpx.Client(base_url=url, headers=headers, timeout=httpx.Timeout(120, connect=3), trust_env=False)


def ask_inference(ctx: Context, path: str, body: dict[str, Any]) -> Any:
    try:
        return _inference(ctx.db, ctx.settings.inference_url).post(path, json=body).raise_for_status().json()
    except httpx.HTTPError as error:
        raise Unavailable("The inference service did not answer. Check that it is running.") from error


def predict(ctx: Context, name: str, texts: list[str]) -> dict[str, Any]:
    """By the frozen model, or before there is one by the latest."""
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, name)
        usable = [model.id for model in models.current(conn, campaign) if model.onnx and (model.picks or model.final)]
    if not usable:
        raise Conflict(f"The campaign {name!r} has no trained model yet.")
    result: dict[str, Any] = ask_inference(
        ctx, "/predict", {"model_id": campaign.model_id or usable[-1], "texts": texts}
    )
    return result
