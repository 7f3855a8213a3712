"""Each collector against a local server that behaves as the service documents, faults included."""

import threading
import time
from datetime import UTC, datetime

import pytest
from ingest_support import ROSTER, TOKEN, Ingest, Jetstream, Mastodon, X, http_server, part, reply
from servers import until
from werkzeug import Response

from sterling.store import collectors as store
from sterling.store import jobs
from sterling.store.tables.pools import collectors
from sterling_ingest.collectors import bluesky
from sterling_ingest.collectors.supervisor import Supervisor

only_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


class Collecting(Ingest):
    def start(self, kind, url, token=None, **settings):
        """The address is not optional, so that no test can reach a real service."""
        body = {"kind": kind, "settings": {"url": url, **settings}} | ({"token": token} if token else {})
        started = self.api.post("/api/v1/pools/p/collectors", json=body)
        assert started.status_code == 201, started.json
        self.path = f"/api/v1/collectors/{started.json['id']}"

    def status(self):
        return self.api.get(self.path).json

    def reaches(self, **expected):
        until(lambda: expected.items() <= self.status().items())
        return self.status()


@pytest.fixture
def run(api, ctx, monkeypatch):
    monkeypatch.setattr(bluesky, "_SAVE_SECONDS", 0.05)
    run, supervisor, ended = Collecting(api, ctx), Supervisor(ctx.db), threading.Event()
    api.post("/api/v1/pools", json={"name": "p"})
    run.finish(api.put("/api/v1/pools/p/roster", data={"file": part(ROSTER)}))

    def supervise():
        while not ended.wait(0.05):
            supervisor.step()

    (thread := threading.Thread(target=supervise)).start()
    yield run
    ended.set()
    thread.join()
    for _, stopping, collector in supervisor.held:
        stopping.set()
        collector.join()


@pytest.fixture
def x():
    with http_server(X()) as service:
        yield service


@pytest.fixture
def jetstream():
    with Jetstream().running() as service:
        yield service


def test_x_pages_through_faults_and_buys_each_post_once(x, run):
    x.post(250)
    x.faults = {
        2: reply({"title": "Too Many Requests"}, 429, x_rate_limit_reset=int(time.time())),
        4: Response("", 503),
    }
    run.start("x", x.url, TOKEN, cap=10, interval=0.1)
    run.reaches(stored=250)
    x.post(5, "Ada Smeets")
    assert run.reaches(stored=255, spent=3.825)["last_post_age"] < 60
    assert x.billed == pytest.approx(3.825) and run.pool()["mentioning"] == 255
    assert x.requests[0].args["query"].startswith('(@jo OR "Jo Verbeek" OR #Verbeek OR @ada')


@only_sqlite
def test_x_never_spends_past_the_cap_and_resumes_with_a_higher_one(x, run):
    x.post(150)
    run.start("x", x.url, TOKEN, cap=1)
    assert "cap of $1.00" in run.reaches(state="finished", stored=66)["message"]
    assert x.billed <= 1 and run.rows(collectors)[0].token is None
    assert run.api.post(f"{run.path}/resume", json={"cap": 5}).status_code == 422
    run.api.post(f"{run.path}/resume", json={"cap": 5, "token": TOKEN})
    run.reaches(stored=150, spent=2.25)
    assert x.billed == pytest.approx(2.25)


@only_sqlite
def test_x_keeps_its_place_when_the_roster_grows_in_the_middle_of_a_round(x, run):
    x.post(150)
    run.start("x", x.url, TOKEN, cap=1)
    run.reaches(state="finished", stored=66)
    run.finish(run.api.put("/api/v1/pools/p/roster", data={"file": part(ROSTER + "Bo Kolk,@bo\n")}))
    run.api.post(f"{run.path}/resume", json={"cap": 5, "token": TOKEN})
    until(lambda: any(request.args["query"].startswith("(@bo OR") for request in x.requests))
    run.reaches(stored=150, spent=2.25)
    assert x.billed == pytest.approx(2.25)


@only_sqlite
def test_x_counts_a_page_whose_reply_was_lost(x, run):
    x.post(300)
    x.faults = {1: lambda request: (x.answer(request), Response("{"))[1]}
    run.start("x", x.url, TOKEN, cap=2)
    assert run.reaches(state="finished")["spent"] == pytest.approx(x.billed) and x.billed <= 2


@only_sqlite
def test_x_goes_on_when_its_position_is_too_old(x, run):
    x.post(3)
    x.faults = {2: reply({"errors": [{"message": "'since_id' must be a tweet id created after 2026"}]}, 400)}
    run.start("x", x.url, TOKEN, cap=1, interval=0.1)
    until(lambda: len(x.requests) > 3)
    assert ["since_id" in request.args for request in x.requests[:4]] == [False, True, False, True]
    assert run.status()["stored"] == 3


@only_sqlite
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (None, "answered 401: Bad Bearer [token]. Check the token."),
        (reply({"type": "https://api.example/2/problems/credits"}, 402), "no credit"),
        (reply({"type": "https://api.example/2/problems/usage-capped"}, 429), "monthly cap"),
    ],
)
def test_x_refusals_end_the_collector_without_showing_the_token(x, run, caplog, fault, message):
    x.faults = {1: fault}
    run.start("x", x.url, "wrong-secret", cap=1)
    assert message in run.reaches(state="failed", spent=0)["message"]
    assert "wrong-secret" not in f"{run.api.get('/api/v1/collectors').text} {caplog.text} {run.rows(collectors)}"
    until(lambda: not any(b"wrong-secret" in file.read_bytes() for file in run.ctx.settings.data.glob("sterling.db*")))


def test_x_deletions(x, run):
    x.post(3)
    ids = [post["id"] for post in x.posts]
    run.add([{"data": x.posts, "includes": {}}], "id,text\n1,not from X\n")
    x.gone = {ids[0]: "deleted", ids[1]: "scrub_geo", "1": "deleted"}
    run.start("x-deletions", x.url, TOKEN)
    run.reaches(erased=1)
    assert x.uploaded == ids and run.texts() == [x.posts[1]["text"], x.posts[2]["text"], "not from X"]


@pytest.mark.parametrize(
    ("database_url", "path"),
    [("sqlite", "/subscribe"), ("postgres", "/xrpc/network.bsky.jetstream.subscribeEvents")],
    indirect=["database_url"],
)
def test_jetstream_leaves_no_gap_and_no_double_after_a_drop_and_a_stall(jetstream, run, path):
    for number in range(12):
        jetstream.commit(number, f"Jo Verbeek {number}" if number % 4 else "about nobody", f"did:plc:{number % 2}")
    jetstream.faults = ["drop", "stall"]
    run.start("bluesky", jetstream.url + path, timeout=0.4)
    run.reaches(stored=9)
    assert run.texts() == [f"Jo Verbeek {number}" for number in range(12) if number % 4]
    assert sorted(jetstream.cursors) == jetstream.cursors and 0 == jetstream.cursors[0] < jetstream.cursors[-1]
    jetstream.commit(2, did="did:plc:0")
    jetstream.events.append({"did": "did:plc:1", "account": {"active": False, "status": "deleted"}})
    run.reaches(erased=7)
    assert run.texts() == ["Jo Verbeek 6", "Jo Verbeek 10"]


@only_sqlite
def test_jetstream_says_when_it_could_not_catch_up(jetstream, run):
    jetstream.commit(1, "Jo Verbeek")
    run.start("bluesky", f"{jetstream.url}/subscribeEvents")
    run.reaches(stored=1)
    assert run.api.post(f"{run.path}/stop").json["state"] == "stopped"
    jetstream.oldest = 2
    jetstream.commit(2, "Ada Smeets")
    run.api.post(f"{run.path}/resume", json={})
    until(lambda: "posts are missing" in (run.reaches(stored=2)["message"] or ""))


def test_mastodon_follows_tags_and_deletions(run):
    with http_server(Mastodon()) as server:
        server.post(2, "verbeek")
        server.faults = {3: reply({}, 429, X_RateLimit_Reset=datetime.now(UTC).isoformat()), 5: Response("", 502)}
        run.start("mastodon", server.url, interval=0.1)
        run.reaches(stored=2)
        server.post(90, "verbeek", "smeets")
        run.reaches(stored=92)
        del server.statuses[0]
        run.reaches(erased=1)
        assert sorted(run.texts()) == sorted(status["content"][3:-4] for status in server.statuses)


@only_sqlite
def test_a_collector_waits_for_an_import_and_survives_its_worker(x, run, monkeypatch):
    x.post(3)
    importing = run.send("hello\n")
    with run.ctx.db.write() as conn:
        jobs.claim(conn, "ingest.interactive")
    run.start("x", x.url, TOKEN, cap=1)
    run.reaches(stored=0, message="Waiting for an import into the pool to finish.")
    with run.ctx.db.write() as conn:  # another worker takes the collector, and dies
        conn.execute(collectors.update().values(claim=99, heartbeat_at=time.time()))
        jobs.requeue_running(conn)
    run.finish(importing)
    monkeypatch.setattr(store, "CLAIM_SECONDS", 0.5)
    run.reaches(stored=3)
    assert run.pool()["posts"] == 4


@only_sqlite
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"kind": "x", "token": TOKEN, "settings": {"url": "http://127.0.0.1:1"}}, "cap: Must be given"),
        ({"kind": "x", "settings": {"url": "http://127.0.0.1:1", "cap": 1}}, "needs a bearer token"),
        ({"kind": "mastodon", "settings": {"url": "http://me:secret@127.0.0.1:1"}}, "without a password"),
        ({"kind": "mastodon", "settings": {"url": "http://127.0.0.1:1"}}, "has no roster"),
    ],
)
def test_a_collector_that_cannot_work_is_refused(api, body, message):
    api.post("/api/v1/pools", json={"name": "p"})
    assert message in api.post("/api/v1/pools/p/collectors", json=body).json["error"]["message"]
