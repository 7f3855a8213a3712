"""The ingest worker in the test's own process, and stand-ins for X, Jetstream and Mastodon on the loopback."""

import io
import json
import re
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import sqlalchemy as sa
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve
from werkzeug import Request, Response
from werkzeug.serving import WSGIRequestHandler, make_server

from sterling.store.tables.pools import posts
from sterling.worker import Lane
from sterling_ingest.tasks import HANDLERS

ROSTER = "name,handle,party\nJo Verbeek,@jo,Green\nAda Smeets,@ada,Blue\nBram Smeets,@bram,Blue\n"
TOKEN = "secret-bearer-123"


class Ingest:
    """Drives the REST API, and runs the jobs that it queues."""

    def __init__(self, api, ctx):
        self.api, self.ctx = api, ctx
        self.lanes = [Lane(ctx.settings, f"ingest.{lane}", HANDLERS) for lane in ("interactive", "batch")]

    def drain(self):
        for lane in self.lanes:
            lane.drain()

    def finish(self, reply):
        assert reply.status_code == 202, reply.json
        self.drain()
        return self.api.get(f"/api/v1/jobs/{reply.json['id']}").json

    def send(self, *files, pool="p", roster=None, **form):
        data = {"file": [part(file, f"file{n}") for n, file in enumerate(files)], "create": "true", **form}
        return self.api.post(f"/api/v1/pools/{pool}/imports", data=data | ({"roster": part(roster)} if roster else {}))

    def add(self, *files, **options):
        job = self.finish(self.send(*files, **options))
        assert job["state"] == "done", job["error"]
        return job["result"]

    def erase(self, pool="p", **body):
        return self.finish(self.api.post(f"/api/v1/pools/{pool}/erasures", json=body))["result"]["erased"]

    def pool(self, name="p"):
        return self.api.get(f"/api/v1/pools/{name}").json

    def rows(self, table=posts):
        with self.ctx.db.read() as conn:
            return conn.execute(sa.select(table).order_by(*table.primary_key)).all()

    def texts(self):
        return [post.text for post in self.rows() if post.text is not None]


def part(content, name="file"):
    """A multipart file from text, or from records as JSON Lines."""
    text = content if isinstance(content, str) else "".join(json.dumps(record) + "\n" for record in content)
    return io.BytesIO(text.encode()), name


class Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def http_server(service):
    server = make_server("127.0.0.1", 0, Request.application(service), threaded=True, request_handler=Quiet)
    service.url = f"http://127.0.0.1:{server.server_port}"
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield service
    finally:
        server.shutdown()
        server.server_close()


def reply(body, status=200, **headers):
    return Response(json.dumps(body), status, {name.replace("_", "-"): value for name, value in headers.items()})


class Service:
    """`faults` maps a request's number to the reply that it gets instead, or to a function that makes one."""

    def __init__(self):
        self.requests, self.faults = [], {}

    def __call__(self, request):
        self.requests.append(request)
        fault = self.faults.get(len(self.requests))
        if fault is None:
            return self.answer(request)
        return fault if isinstance(fault, Response) else fault(request)


class X(Service):
    def __init__(self):
        super().__init__()
        self.posts, self.gone, self.billed, self.uploaded, self.polls = [], {}, 0.0, [], 0

    def post(self, count, text="@jo hello"):
        start = 1_800_000_000_000_000_001 + len(self.posts)
        self.posts += [{"id": str(n), "text": f"{text} {n}", "author_id": str(n)} for n in range(start, start + count)]

    def answer(self, request):
        if request.path.startswith("/storage"):
            return self.storage(request)
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return reply({"title": "Unauthorized", "detail": f"Bad {request.headers.get('Authorization')}"}, 401)
        if request.path.startswith("/2/compliance/jobs"):
            self.polls += 1
            urls = {"upload_url": f"{self.url}/storage", "download_url": f"{self.url}/storage"}
            return reply({"data": {"id": "1", "status": "complete" if self.polls > 2 else "in_progress", **urls}})
        return self.search(request.args)

    def search(self, args):
        size = int(args["max_results"])
        if len(args["query"]) > 512 or not 10 <= size <= 100:
            return reply({"title": "Invalid Request", "detail": "A parameter is invalid."}, 400)
        terms = [term.strip('"') for term in re.search(r"\((.*)\)", args["query"])[1].split(" OR ")]
        low, high = int(args.get("since_id", 0)), int(args.get("next_token", 10**20))
        found = [post for post in reversed(self.posts) if low < int(post["id"]) < high]
        found = [post for post in found if any(f"{term} " in post["text"] for term in terms)]
        if not (page := found[:size]):
            return reply({"meta": {"result_count": 0}})
        self.billed += 0.015 * len(page)
        meta = {"newest_id": page[0]["id"], **({"next_token": page[-1]["id"]} if found[size:] else {})}
        users = [{"id": post["id"], "username": f"u{post['id']}"} for post in page]
        return reply({"data": page, "includes": {"users": users}, "meta": meta})

    def storage(self, request):
        if "Authorization" in request.headers:
            return reply({}, 400)
        if request.method == "PUT":
            self.uploaded = request.get_data(as_text=True).split()
            return reply({})
        notices = ({"id": each, "action": "delete", "reason": self.gone.get(each)} for each in self.uploaded)
        return Response("\n".join(json.dumps(notice) for notice in notices if notice["reason"]))


class Mastodon(Service):
    def __init__(self):
        super().__init__()
        self.statuses, self.last_id = [], 95

    def post(self, count, *tags):
        for self.last_id in range(self.last_id + 1, self.last_id + 1 + count):  # noqa: B020
            text = " ".join([*(f"#{tag}" for tag in tags), str(self.last_id)])
            status = {
                "id": str(self.last_id),
                "uri": f"https://toot.example/{self.last_id}",
                "content": f"<p>{text}</p>",
            }
            self.statuses.append(status | {"account": {"acct": "ann"}, "created_at": datetime.now(UTC).isoformat()})

    def answer(self, request):
        if request.path == "/api/v1/statuses":
            return reply([status for status in self.statuses if status["id"] in request.args.getlist("id[]")[:20]])
        found = [status for status in self.statuses if f"#{request.path.rpartition('/')[2]} " in status["content"]]
        if "min_id" in request.args:
            found = [status for status in found if int(status["id"]) > int(request.args["min_id"])][:40]
        return reply(found[::-1][:40])


class Jetstream:
    """Replays from the cursor. `faults` says what each connection does after three events: drop or stall."""

    def __init__(self):
        self.events, self.faults, self.cursors, self.oldest = [], [], [], 0
        self.start = int(time.time() - 3600) * 1_000_000

    def commit(self, rkey, text=None, did="did:plc:ann"):
        commit = {"operation": "create" if text else "delete", "collection": "app.bsky.feed.post", "rkey": str(rkey)}
        self.events.append({"did": did, "commit": commit | ({"record": {"text": text}} if text else {})})

    def check(self, connection, request):
        cursor = parse_qs(urlsplit(request.path).query).get("cursor")
        if "subscribeEvents" in request.path and "wanted" in request.path:
            return connection.respond(400, "InvalidRequest")
        return connection.respond(400, "CursorTooOld") if cursor and int(cursor[0]) < self.oldest else None

    def stream(self, connection):
        version_2 = "subscribeEvents" in connection.request.path
        cursor = int(parse_qs(urlsplit(connection.request.path).query).get("cursor", [0])[0])
        self.cursors.append(cursor)
        fault, sent, at = self.faults.pop(0) if self.faults else None, 0, 0
        while not (fault == "drop" and sent == 3):
            try:
                if at == len(self.events) or (fault == "stall" and sent == 3):
                    connection.recv(timeout=0.02)
                    continue
                event, at = self.events[at], at + 1
                if (mark := at if version_2 else self.start + at * 4_000_000) >= cursor:
                    payload = {"seq": mark, "did": event["did"], **event.get("commit", event)}
                    frame = {"$type": "message", "payload": payload} if version_2 else event | {"time_us": mark}
                    connection.send(json.dumps(frame))
                    sent += 1
            except TimeoutError:
                continue
            except ConnectionClosed:
                return

    @contextmanager
    def running(self):
        with serve(self.stream, "127.0.0.1", 0, process_request=self.check) as server:
            self.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
            threading.Thread(target=server.serve_forever, daemon=True).start()
            yield self
