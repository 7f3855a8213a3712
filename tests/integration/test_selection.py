"""Which posts a campaign takes."""

import io
import json

from ingest_support import ROSTER, Ingest

from sterling.store import campaigns, selection

POSTS = [
    {"id": "1", "text": "@jo well said", "created_at": "2026-01-31T23:59:00Z", "lang": "en"},
    {"id": "2", "text": "RT @reader: Ada Smeets is wrong", "created_at": "2026-02-01T00:00:00Z", "lang": "en"},
    {"id": "3", "text": "Goed gedaan #Verbeek", "created_at": "2026-02-02T10:00:00Z", "lang": "nl"},
    {"id": "4", "text": "Verbeek spoke today", "created_at": "2026-02-03T10:00:00Z", "lang": "en"},
    {"id": "5", "text": "Nothing about anyone", "created_at": "2026-02-04T10:00:00Z", "lang": "en"},
]
CASES = [
    ({}, "123"),
    ({"all_posts": True}, "12345"),
    ({"methods": ["handle", "last_name"]}, "14"),
    ({"parties": ["GREEN"]}, "13"),
    ({"languages": ["NL"]}, "3"),
    ({"languages": ["nl-BE"]}, "3"),
    ({"parties": ["övp"]}, "2"),
    ({"until": "2026-01-31"}, "1"),
    ({"since": "2026-02-01"}, "23"),
    ({"retweets": "exclude"}, "13"),
    ({"retweets": "only"}, "2"),
]
REFUSED = [
    ({"parties": ["Green", "Gren"]}, "no party 'Gren'"),
    ({"languages": ["nl", "english"]}, "not a language code"),
    ({"languages": ["fr"]}, "No post in 'p' passes the filters."),
    ({"since": "2026-02-04"}, "Try --all-posts."),
]


def test_posts_are_selected_by_mention_party_language_date_and_retweet(api, ctx):
    posts = io.BytesIO("\n".join(map(json.dumps, POSTS)).encode())
    roster = io.BytesIO(ROSTER.replace("Blue", "ÖVP").encode())
    files = {"file": (posts, "posts.jsonl"), "roster": (roster, "roster.csv"), "create": "true"}
    assert Ingest(api, ctx).finish(api.post("/api/v1/pools/p/imports", data=files))["state"] == "done"
    ids = {post["text"]: post["id"] for post in POSTS}
    for number, (options, expected) in enumerate(CASES):
        body = {"name": f"c{number}", "pool": "p", "labels": ["a", "b"], "budget": 10, **options}
        assert api.post("/api/v1/campaigns", json=body).status_code == 201, options
        with ctx.db.read() as conn:
            taken = selection.distinct_texts(conn, campaigns.get(conn, body["name"]))
            assert "".join(sorted(ids[post.text] for post in taken)) == expected, options
    for options, message in REFUSED:
        body = {"name": "refused", "pool": "p", "labels": ["a", "b"], "budget": 10, **options}
        assert message in api.post("/api/v1/campaigns", json=body).json["error"]["message"]
