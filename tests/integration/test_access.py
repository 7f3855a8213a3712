"""Every route, as each kind of caller."""

import json
import re

import httpx
import pytest

from sterling.core.errors import Invalid
from sterling.settings import resolve_model
from sterling.store import people
from sterling.store.tables import metadata
from sterling_coordinator.auth import COOKIE

# Written out, and not read from the views, so that opening a route takes a change here as well.
PUBLIC = {"GET /healthz", "GET /static/<file>", "GET /sign-in", "POST /sign-in", "GET /join/<token>"}
ANNOTATORS = {
    *("GET /", "GET /api/v1/me", "DELETE /api/v1/campaigns/<name>/assignments"),
    *(f"GET /campaigns/<name>/{page}" for page in ("label", "search", "answers", "codebook")),
    *(f"GET /api/v1/campaigns/<name>/{part}" for part in ("annotations", "search", "labels")),
    *(f"POST /api/v1/campaigns/<name>/{part}" for part in ("assignments", "annotations", "undo")),
}


def routes(app):
    for rule in app.url_map.iter_rules():
        path = re.sub("<[^>]+>", "mine", re.sub("<int[^>]*>", "999", rule.rule))
        for method in rule.methods - {"HEAD", "OPTIONS"} if path != "/sign-out" else ():  # it would end the walk
            yield f"{method} {re.sub('<([^>]*:)?', '<', rule.rule)}", method, path


def let_in(app, client, campaign="mine"):
    """The routes at which the caller is neither refused nor sent to sign in."""
    replies = {route: client.open(path.replace("mine", campaign), method=method) for route, method, path in routes(app)}
    return {
        route
        for route, reply in replies.items()
        if reply.status_code not in (401, 403) and not (reply.status_code == 303 and "sign-in" in reply.location)
    }


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_each_role_reaches_its_own_routes_and_no_others(app, api, db):
    with db.write() as conn:
        conn.execute(metadata.tables["pools"].insert().values(id=1, name="pool"))
        fields = {"pool_id": 1, "labels": [], "budget": 1, "options": {}, "progress": {}}
        conn.execute(metadata.tables["campaigns"].insert(), [{"name": n, **fields} for n in ("mine", "theirs")])
    assert api.post("/api/v1/people", json={"name": "ann", "campaigns": ["mine"]}).status_code == 201
    with db.write() as conn:
        ann = people.ensure_user(conn, "ann", "annotator").id
        token, session = people.issue_token(conn, ann), people.issue_token(conn, ann, "session")
        assert not {token, session} & {
            value for row in conn.execute(metadata.tables["tokens"].select()) for value in row
        }

    def caller(bearer=None, cookie=None):
        client = app.test_client()
        if bearer:
            client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {bearer}"
        if cookie:
            client.set_cookie(COOKIE, cookie)
        return client

    for stranger in (caller(), caller(bearer=token + "x"), caller(bearer=session), caller(cookie=token)):
        assert let_in(app, stranger) <= PUBLIC
    assert let_in(app, caller(cookie=session)) - PUBLIC == {route for route in ANNOTATORS if route.startswith("GET")}
    for campaign, allowed in (("mine", ANNOTATORS), ("theirs", {r for r in ANNOTATORS if "<name>" not in r})):
        assert let_in(app, caller(bearer=token), campaign) - PUBLIC == allowed
    assert let_in(app, api, "none") | PUBLIC == {route for route, _, _ in routes(app)}


def test_the_inference_service_serves_only_the_coordinator(stack):
    url = f"http://127.0.0.1:{stack.sockets['inference'].getsockname()[1]}/predict"
    for headers in ({}, {"Authorization": f"Bearer {stack.token}"}):
        assert httpx.post(url, json={"model_id": 1, "texts": ["a"]}, headers=headers, timeout=120).status_code == 401


def test_a_model_is_read_only_from_the_model_folders(tmp_path, monkeypatch):
    for folder in ("models/mine", "models-private/secret"):
        (tmp_path / folder).mkdir(parents=True)
    monkeypatch.setenv("STERLING_MODELS", str(tmp_path / "models"))
    monkeypatch.chdir(tmp_path)
    assert resolve_model("mine") == resolve_model(mine := str(tmp_path / "models" / "mine")) == mine
    assert resolve_model("someone/bert-base") == "someone/bert-base"
    outside = "models-private/secret"
    for name in (outside, str(tmp_path / outside), f"../{outside}", f"{mine}/../../{outside}", "a\0b", "x" * 5000):
        with pytest.raises(Invalid, match="Unknown model"):
            resolve_model(name)


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (lambda: " " * (17 << 20), 413, "limit"),
        (lambda: "[" * 1_000_000, 422, "nested too deeply"),
        (lambda: json.dumps({"name": "c", "pool": "p", "budget": 1, "labels": [*map(str, range(501))]}), 422, "500"),
        (lambda: '{"budget": ' + "9" * 100_000 + "}", 422, "JSON"),
    ],
)
def test_a_request_past_a_limit_is_refused(api, body, status, message):
    reply = api.post("/api/v1/campaigns", data=body(), content_type="application/json")
    assert (reply.status_code, message in reply.json["error"]["message"]) == (status, True), reply.json
