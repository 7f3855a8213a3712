"""Imports, rosters and erasure through REST, on both databases."""

import csv
import io
import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ingest_support import ROSTER, Ingest, part

from sterling.store import jobs, pools
from sterling.store.tables import jobs as job_tables
from sterling.store.tables.pools import mentions, politicians, posts
from sterling.store.tables.pools import pools as pool_table
from sterling.worker import ClaimLost, Job
from sterling_ingest import importing, sweeping

A, B, C = (f"138000000000000001{n}" for n in (1, 2, 3))
POSTS = [
    {"id": A, "text": "@jo is wrong, says Ada Smeets", "author": "Ann", "author_id": "71", "topic": "tax"},
    {"id": B, "text": '#smeets\n\\.\n"quoted"', "author": "Émile", "labels": ["other"]},
    {"id": C, "text": "Verbeek again", "author": "bob"},
]


@pytest.fixture
def ingest(api, ctx, monkeypatch):
    monkeypatch.setattr(pools, "STEP", 2)  # so that small files span several transactions
    return Ingest(api, ctx)


def uploads(ingest):
    return list((ingest.ctx.settings.data / "artifacts" / "uploads").iterdir())


def test_an_import_stores_posts_and_counts_mentions(ingest):
    result = ingest.add(POSTS, roster=ROSTER)
    assert result["pool"] == ingest.pool()
    assert ingest.pool() == {
        **{
            "name": "p",
            "posts": 3,
            "has_roster": True,
            "mentioning": 1,
            "ambiguous": 1,
            "columns": ["author_id", "topic"],
        },
        "mentions": {"handle": 1, "full_name": 1, "hashtag": 0, "last_name": 1},
    }
    assert [(post.post_id, post.text, post.labels, post.extra, post.created_at) for post in ingest.rows()] == [
        (A, POSTS[0]["text"], None, {"author_id": "71", "topic": "tax"}, None),
        (B, POSTS[1]["text"], ["other"], None, None),
        (C, POSTS[2]["text"], None, None, None),
    ]
    people = ingest.api.get("/api/v1/pools/p/roster").json["politicians"]
    assert [(each["handles"], each["posts"]) for each in people] == [(["jo"], 1), (["ada"], 1), (["bram"], 0)]
    assert uploads(ingest) == []


def test_files_that_both_count_from_one_lose_nothing_and_repeat_nothing(ingest):
    files = ["id,text,author\n1,yes,ann\n2,no,ann\n", "id,text,author\n1,yes,bob\n2,maybe,ann\n2,maybe,ann\n", "a\na\n"]
    first = ingest.add(*files)
    assert (first["rows"], first["stored"], first["duplicates"], first["renamed"]) == (7, 6, 1, 2)
    assert [post.source_id for post in ingest.rows()][:4] == ["1", "2", "1", "2"]
    again = ingest.add(*reversed(files))
    assert (again["stored"], again["duplicates"], ingest.pool()["posts"]) == (0, 7, 6)


def test_every_row_is_accounted_for(ingest):
    result = ingest.add('{"text": "a"}\n=cmd()\n{"text": ""}\n{"meta": {"result_count": 0}}\n{"text": "b"}\n')
    assert (result["rows"], result["stored"], result["set_aside"], result["not_posts"]) == (5, 2, 2, 1)
    rows = list(csv.DictReader(io.StringIO(ingest.api.get("/api/v1/pools/p/set-aside").data.decode("utf-8-sig"))))
    assert [(row["file"], row["line"], row["content"]) for row in rows] == [
        ("file0", "2", "'=cmd()"),
        ("file0", "3", '{"text":""}'),
    ]


def test_a_bad_file_leaves_nothing(ingest):
    job = ingest.finish(ingest.send(POSTS, "id,zin\n1,hallo\n", roster=ROSTER))
    assert job["state"] == "failed" and "file1: there is no text column" in job["error"]
    assert ingest.api.get("/api/v1/pools").json == {"pools": []}
    before = ingest.add(POSTS[:1], roster=ROSTER)["pool"]
    assert ingest.finish(ingest.send(POSTS, "", roster="name\nBo Kolk\n"))["state"] == "failed"
    assert ingest.pool() == before and uploads(ingest) == []
    assert [len(ingest.rows()), len(ingest.rows(mentions)), len(ingest.rows(politicians))] == [1, 2, 3]


def test_a_missing_pool_is_made_only_on_request(ingest):
    assert ingest.send(POSTS, create="false").status_code == 404
    assert ingest.send(POSTS, pool="a b").status_code == 422
    assert uploads(ingest) == []


class Interrupted(Job):
    """A job whose worker dies after so many transactions."""

    def write(self):
        self.left -= 1
        if self.left < 0:
            raise ClaimLost
        return super().write()


def run_until(ingest, transactions):
    with ingest.ctx.db.write() as conn:
        job = Interrupted(jobs.claim(conn, "ingest.interactive"), ingest.ctx.db, ingest.ctx.artifacts)
    job.left = transactions
    try:
        importing.run(job)
    except ClaimLost:
        return False
    return True


def test_an_import_that_dies_at_any_step_can_run_again(ingest):
    for step in range(1, 100):
        before = ingest.add(POSTS[:1], pool=f"p{step}", roster="handle\n@jo\n")["pool"]
        reply = ingest.send(POSTS + [{"id": "4"}], pool=f"p{step}", roster=ROSTER)
        finished = run_until(ingest, step)
        seen = ingest.pool(f"p{step}")
        with ingest.ctx.db.write() as conn:
            jobs.requeue_running(conn)
        result = ingest.finish(reply)["result"]
        assert seen in (before, result["pool"])
        assert (result["stored"], result["set_aside"], result["pool"]["mentions"]["full_name"]) == (2, 1, 1)
        assert (len(ingest.rows()), len(ingest.rows(mentions))) == (3 * step, 5 * step)
        if finished:
            break
    assert 5 < step < 99


def test_a_cancelled_import_is_swept_away(ingest):
    reply = ingest.send(POSTS)
    assert not run_until(ingest, 3) and ingest.rows()
    ingest.api.post(f"/api/v1/jobs/{reply.json['id']}/cancel")
    sweeping.sweep(ingest.ctx.db, ingest.ctx.artifacts, time.time())
    assert (ingest.rows(), uploads(ingest)) == ([], [])
    with ingest.ctx.db.read() as conn:
        assert pools.ended_uploads(conn, time.time()) == []


def test_a_new_roster_matches_the_pool_again(ingest):
    ingest.add(POSTS, roster=ROSTER)
    ingest.finish(ingest.api.put("/api/v1/pools/p/roster", data={"file": part("name,party\nCas Smeets,Red\n")}))
    assert ingest.pool()["mentions"] == {"handle": 0, "full_name": 0, "hashtag": 1, "last_name": 1}
    assert (ingest.pool()["posts"], {row.party for row in ingest.rows(mentions)}) == (3, {"Red"})


def test_deleting_a_pool_takes_confirmation_and_leaves_nothing(ingest):
    ingest.add(POSTS, roster=ROSTER)
    made = ingest.api.post("/api/v1/campaigns", json={"name": "c", "pool": "p", "labels": ["a", "b"], "budget": 5})
    assert made.status_code == 201 and ingest.api.delete("/api/v1/pools/p").status_code == 409
    deleting = ingest.api.delete("/api/v1/pools/p?confirm=p")
    assert ingest.api.get("/api/v1/campaigns/c").status_code == 404
    assert ingest.add(POSTS[:1])["stored"] == 1  # the name is free at once
    assert ingest.finish(deleting)["state"] == "done"
    assert [len(ingest.rows(table)) for table in (pool_table, posts, mentions, politicians)] == [1, 1, 0, 0]
    assert not any(b"Verbeek again" in file.read_bytes() for file in ingest.ctx.settings.data.glob("sterling.db*"))


def test_a_labelled_file_is_removed_once_no_campaign_uses_it(ingest):
    ingest.add(POSTS)
    replies = [ingest.api.post("/api/v1/labelled", data={"file": part(f"text,label\n{text},a\n")}) for text in "xyz"]
    ingest.drain()
    files = {"test": replies[0].json["pool"], "gold": replies[1].json["pool"]}
    ingest.api.post("/api/v1/campaigns", json={"name": "c", "pool": "p", "labels": ["a", "b"], "budget": 5, **files})
    for hours, left in ((1, ["x", "y", "z"]), (25, ["x", "y"])):
        sweeping.sweep(ingest.ctx.db, ingest.ctx.artifacts, time.time() + 3600 * hours)
        ingest.drain()
        assert ingest.texts()[3:] == left


def test_a_labelled_file_goes_into_a_hidden_pool(ingest):
    reply = ingest.api.post("/api/v1/labelled", data={"file": part("text,label,date\nhi,a,01/02/2024\n")})
    assert ingest.finish(reply)["result"]["labelled"] == 1
    assert ingest.pool(reply.json["pool"])["posts"] == 1 and ingest.api.get("/api/v1/pools").json == {"pools": []}
    assert "has no labels" in ingest.finish(ingest.api.post("/api/v1/labelled", data={"file": part("hi\n")}))["error"]


def test_a_preview_stores_nothing(ingest):
    with ThreadPoolExecutor() as executor:
        asked = executor.submit(ingest.api.post, "/api/v1/previews", data={"file": part(POSTS), "roster": part(ROSTER)})
        while not asked.done():
            ingest.drain()
            time.sleep(0.02)
    preview = asked.result().json
    assert preview["files"][0]["columns"] == {"text": "text", "id": "id", "author": "author", "label": "labels"}
    assert preview["posts"][1]["mentions"][0]["candidates"] == ["Ada Smeets", "Bram Smeets"]
    assert (ingest.rows(), uploads(ingest), [job.result for job in ingest.rows(job_tables.jobs)]) == ([], [], [{}])


def test_an_erased_post_leaves_every_pool_and_does_not_return(ingest):
    retweet = {"id": "9", "text": f"RT @Ann: {POSTS[0]['text']}"}
    ingest.add([*POSTS, retweet], f"id,text,x\n{A},@jo is wrong\n{A},is wrong,,\n0,is wrong,1,2\n", roster=ROSTER)
    ingest.add(POSTS[:1], pool="other")
    assert ingest.erase(posts=[A]) == 4
    assert ingest.texts() == [post["text"] for post in POSTS[1:]]
    assert [ingest.pool()[key] for key in ("posts", "mentioning")] == [2, 0] and ingest.pool("other")["posts"] == 0
    assert ingest.add([*POSTS, retweet, {"id": A, "text": "@jo is…"}])["blocked"] == 3
    assert ingest.add(POSTS, pool="third")["blocked"] == 1
    assert b"is wrong" not in ingest.api.get("/api/v1/pools/p/set-aside").data
    assert not any(b"is wrong" in file.read_bytes() for file in ingest.ctx.settings.data.rglob("*") if file.is_file())


def test_an_erased_text_leaves_a_labelled_file_that_has_no_ids(ingest):
    ingest.add(POSTS)
    rows = [{"id": each, "text": POSTS[0]["text"], "label": "a"} for each in (None, "7", "9876543210987654321")]
    ingest.finish(ingest.api.post("/api/v1/labelled", data={"file": part(rows)}))
    ingest.erase(posts=[A])
    assert [post.source_id for post in ingest.rows() if post.text == POSTS[0]["text"]] == ["9876543210987654321"]


def test_erasing_a_row_number_spares_other_files_rows(ingest):
    ingest.add("id,text\n1,first\n", "id,text\n1,second\n")
    assert ingest.erase(posts=["1"]) == 1
    ingest.add("id,text\n1,first\n", "id,text\n1,third\n")
    assert ingest.texts() == ["second", "third"]


def test_an_erased_author_goes_under_every_name(ingest):
    ingest.add([*POSTS, {"text": "earlier", "author": "old_ann", "author_id": "71"}, {"text": "RT @ANN: her words"}])
    assert ingest.erase(authors=["@ann", "émile"]) == 4
    assert not any("émile" in str(job.payload) for job in ingest.rows(jobs.jobs))
    ingest.add([{"text": "new", "author": "ANN"}, {"text": "RT @ann: more"}, {"text": "newer", "author_id": "71"}])
    assert ingest.texts() == ["Verbeek again"] and {post.author for post in ingest.rows()} == {None, "bob"}


def test_a_compliance_file_erases_now_and_later(ingest):
    ingest.add(POSTS[:1])
    result = ingest.add([{"id": each, "action": "delete", "reason": "deleted"} for each in (A, B)])
    assert (result["deletions"], result["erased"]) == (2, 1)
    ingest.add(POSTS)
    assert ingest.texts() == ["Verbeek again"]


def test_the_commands(stack, name, tmp_path):
    def sterling(*arguments):
        command = [sys.executable, "-c", "from sterling_cli.main import main; main()", *arguments]
        env = {"STERLING_URL": stack.url, "STERLING_TOKEN": stack.token}
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, encoding="utf-8", check=False)

    (tmp_path / "posts").mkdir()
    (tmp_path / "posts" / "a.csv").write_text("nr;zin\n1;Hallo @jo\n2;\n")
    (tmp_path / "roster.csv").write_text(ROSTER)
    refused = sterling("import", "posts", "--pool", name)
    assert refused.returncode == 1 and refused.stderr.count("\n") == 1 and "--text-column" in refused.stderr
    options = ("--roster", "roster.csv", "--text-column", "zin", "--id-column", "nr")
    inspected = sterling("inspect", "posts", *options)
    assert json.loads(inspected.stdout)["mentions"] == [
        {"politician": "Jo Verbeek", "party": "Green", "method": "handle"}
    ]
    assert "line 3: the text is empty" in inspected.stderr
    assert "2 rows: 1 stored, 1 set aside." in sterling("import", "posts", "--pool", name, *options).stdout
    assert json.loads(sterling("erase", "--pool", name, "--post", "1", "--json").stdout) == {"erased": 1}
