"""`/predict`, which only the coordinator may call. Any replica can serve any model."""

import hmac
import math
from typing import Any

from flask import Flask, abort, request

from sterling import processes
from sterling.core import metrics
from sterling.core.strategies import entropy
from sterling.settings import Settings
from sterling.store import campaigns, models, texts
from sterling.store.artifacts import Artifacts
from sterling.store.db import Database
from sterling.store.secrets import shared_secret
from sterling_inference.loading import load


def describe(probs: metrics.Floats, names: list[str], multi_label: bool) -> list[dict[str, Any]]:
    most = len(names) * math.log(2) if multi_label else math.log(len(names))
    columns = metrics.decide(probs, multi_label), metrics.confidence(probs, multi_label), entropy(probs, multi_label)
    return [
        {
            "labels": [name for name, on in zip(names, chosen, strict=True) if on],
            "probabilities": dict(zip(names, row.tolist(), strict=True)),
            "confidence": float(confidence),
            "uncertainty": min(float(nats) / most, 1.0),
        }
        for row, chosen, confidence, nats in zip(probs, *columns, strict=True)
    ]


def create_app(settings: Settings) -> Flask:
    db, artifacts = Database(settings.database_url), Artifacts.of(settings)
    expected = f"Bearer {shared_secret(db, 'inference')}".encode()
    app = Flask(__name__, static_folder=None)
    app.json.sort_keys = False  # type: ignore[attr-defined]

    @app.get("/healthz")
    def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.post("/predict")
    def predict() -> dict[str, Any]:
        if not hmac.compare_digest(request.headers.get("Authorization", "").encode(), expected):
            abort(401)
        body = request.get_json()
        with db.read() as conn:
            model = models.get(conn, body["model_id"])
            campaign = campaigns.get(conn, model.campaign_id)
            cleaned = texts.cleaned(conn, campaign, body["texts"])
        probs = load(db, artifacts, model.onnx, campaign.id).run(cleaned)
        return {
            "model_id": model.id,
            "predictions": describe(probs, campaign.label_names, campaign.options.multi_label),
        }

    return app


def serve(settings: Settings) -> None:
    processes.serve_http(lambda: create_app(settings), settings.bind, threads=4)
