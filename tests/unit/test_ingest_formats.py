"""Each platform's and tool's records, invented here in the shape that they document."""

import copy
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sterling_ingest.items import BadRow, Deletion, Post
from sterling_ingest.rows import Rows

ID, WHEN, OLD_WHEN = "1380000000000000011", "2024-03-21T09:30:00Z", "Thu Mar 21 09:30:00 +0000 2024"
LONG, CUT = "Tax &amp; spend,\nsays @jo", "RT @bob: Tax &amp; sp…"
RETWEETED = [{"type": "retweeted", "id": "5"}]
V2 = {"id": ID, "text": CUT, "author_id": "9", "created_at": WHEN, "lang": "en"}
V2_ORIGINAL = {"id": "5", "text": "Tax…", "note_tweet": {"text": LONG}}
ANN = {"id": "9", "username": "ann"}
GRAPHQL = {
    "rest_id": ID,
    "id": 1380000000000000000,
    "core": {"user_results": {"result": {"core": {"screen_name": "ann"}}}},
    "legacy": {
        "full_text": CUT,
        "created_at": OLD_WHEN,
        "retweeted_status_result": {
            "result": {
                "tweet": {
                    "rest_id": "5",
                    "legacy": {"full_text": "Tax…"},
                    "note_tweet": {"note_tweet_results": {"result": {"text": LONG}}},
                }
            }
        },
    },
}
ONE_RETWEET = {
    "v1.1": {
        "id": int(ID),
        "id_str": ID,
        "text": CUT,
        "created_at": OLD_WHEN,
        "user": {"id_str": "9", "screen_name": "ann"},
        "retweeted_status": {"text": "Tax…", "extended_tweet": {"full_text": LONG}, "user": {"screen_name": "bob"}},
    },
    "v2 page": {"data": [V2 | {"referenced_tweets": RETWEETED}], "includes": {"users": [ANN], "tweets": [V2_ORIGINAL]}},
    "v2 renamed": {
        "data": V2 | {"referenced_posts": RETWEETED},
        "includes": {"users": [ANN], "posts": [{"id": "5", "text": "Tax…", "note_post": {"text": LONG}}]},
    },
    "v2 flat": V2 | {"author": ANN, "referenced_tweets": [RETWEETED[0] | V2_ORIGINAL]},
    "twarc-csv": V2
    | {
        "text": LONG.replace("\n", "\\n"),
        "author.username": "ann",
        "referenced_tweets.retweeted.id": "5",
        "retweeted_username": "bob",
    },
    "zeeschuimer": {"item_id": ID, "source_platform": "twitter.com", "data": GRAPHQL},
    "4cat ndjson": GRAPHQL,
    "4cat csv": {
        "id": ID,
        "thread_id": "1",
        "timestamp": "2024-03-21 09:30:00",
        "body": f"RT @bob: {LONG}",
        "author": "ann",
        "is_retweet": "yes",
    },
}
URI = "at://did:plc:a/app.bsky.feed.post/1"
SKEET = {
    "text": "Hi @jo.example &amp;",
    "createdAt": WHEN,
    "langs": ["nl"],
    "facets": [{"features": [{"$type": "app.bsky.richtext.facet#mention", "did": "did:plc:jo"}]}],
}
COMMIT = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "1", "record": SKEET}
VIEW = {"uri": URI, "author": {"did": "did:plc:a", "handle": "ann.example"}, "record": SKEET}
ONE_SKEET = [
    VIEW,
    {"posts": [VIEW], "cursor": "2"},
    {"feed": [{"post": VIEW}]},
    {"thread": {"post": VIEW, "parent": {"notFound": True}, "replies": []}},
    {"did": "did:plc:a", "time_us": 1, "kind": "commit", "commit": COMMIT},
    {"$type": "message", "payload": {"did": "did:plc:a", "seq": 1, **COMMIT}},
]
TOOT = {
    "id": "1",
    "uri": "https://a.example/1",
    "content": '<p><span><a href="https://b.example/@jo" class="mention">@<span>jo</span></a></span> 1 &lt; 2<br />'
    "&amp;amp;</p><p>Bye</p>",
    "spoiler_text": "Politics",
    "account": {"acct": "ann", "url": "https://a.example/@ann"},
    "mentions": [{"acct": "jo@b.example", "url": "https://b.example/@jo"}],
}


def convert(record):
    return Rows().convert(record)


@pytest.mark.parametrize("form", ONE_RETWEET)
def test_a_retweet_is_the_same_whole_post_in_every_format(form):
    (post,) = convert(ONE_RETWEET[form])
    assert (post.id, post.author, post.created_at, post.is_retweet) == (ID, "ann", WHEN, True)
    assert post.text == "RT @bob: Tax & spend,\nsays @jo"


def test_a_users_own_columns_on_a_tweet_are_kept():
    (post,) = convert(ONE_RETWEET["v1.1"] | {"label": "other", "wave": 2})
    assert post.labels == ["other"] and json.loads(post.extra)["wave"] == 2


def test_an_archive_takes_its_author_from_the_account_file():
    rows = Rows()
    assert rows.convert({"account": {"username": "ann", "accountId": "9"}}) == []
    (post,) = rows.convert({"tweet": {"id_str": ID, "full_text": "Hi", "created_at": OLD_WHEN}})
    assert (post.id, post.author, post.author_id) == (ID, "ann", "9")


@pytest.mark.parametrize("record", ONE_SKEET)
def test_bluesky(record):
    (post,) = convert(record)
    assert (post.id, post.text, post.lang, post.created_at) == (URI, SKEET["text"], "nl", WHEN)
    assert (post.author_id, post.accounts) == ("did:plc:a", "did:plc:jo")


def test_mastodon():
    (post,) = convert(TOOT)
    assert (post.id, post.author) == ("https://a.example/1", "ann@a.example")
    assert post.text == "Politics\n\n@jo@b.example 1 < 2\n&amp;\n\nBye"
    (boost,) = convert(
        {"uri": "https://a.example/2", "content": "", "account": {"acct": "c@c.example"}, "reblog": TOOT}
    )
    assert boost.is_retweet and boost.text == f"RT @ann@a.example: {post.text}"


@pytest.mark.parametrize(
    ("record", "items"),
    [
        ({"id": ID, "action": "delete", "reason": "deleted"}, [Deletion(ID, ID)]),
        ({"id": ID, "action": "delete", "reason": "scrub_geo"}, []),
        ({"delete": {"status": {"id_str": ID}}}, [Deletion(ID)]),
        ({"did": "did:plc:a", "time_us": 1, "commit": COMMIT | {"operation": "delete"}}, [Deletion(URI)]),
        ({"did": "did:plc:a", "time_us": 1, "account": {"status": "deleted"}}, [Deletion(author="did:plc:a")]),
        ({"did": "did:plc:a", "time_us": 1, "account": {"active": False, "status": "deactivated"}}, []),
        ({"did": "did:plc:a", "time_us": 1, "commit": COMMIT | {"collection": "app.bsky.feed.like"}}, []),
        ({"meta": {"result_count": 0}}, []),
    ],
)
def test_records_that_are_not_posts(record, items):
    assert convert(record) == items


def studio(*choices, cancelled=False):
    answers = [{"was_cancelled": cancelled, "result": [{"value": {"choices": [choice]}}]} for choice in choices]
    return {"id": 1, "data": {"text": "Hi"}, "annotations": answers, "predictions": [3]}


@pytest.mark.parametrize(
    ("record", "labels"),
    [
        (studio("a", "b", "a"), ["a"]),
        (studio("a", "b"), None),
        (studio("a", cancelled=True), None),
        ({"id": 1, "text": "Hi", "label": ["a", "b"], "Comments": []}, ["a", "b"]),
        ({"text": "Hi", "label": "a", "answer": "accept"}, ["a"]),
        ({"text": "Hi", "label": "a", "answer": "reject"}, []),
        ({"text": "Hi", "label": "a", "answer": "ignore"}, None),
        ({"text": "Hi", "options": [], "accept": ["b"], "answer": "accept"}, ["b"]),
        ({"text": "Hi", "options": [], "accept": ["b"], "answer": "reject"}, None),
        ({"text": "Hi", "labels": "a|b", "origin": "gold"}, ["a", "b"]),
        ({"text": "Hi", "labels": "a", "origin": "silver"}, None),
    ],
)
def test_only_labels_that_people_stood_by_are_read(record, labels):
    (post,) = convert(record)
    assert (post.text, post.labels) == ("Hi", labels)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@given(st.sampled_from([*ONE_RETWEET.values(), *ONE_SKEET, TOOT, studio("a")]), st.data())
def test_a_malformed_record_is_at_worst_a_bad_row(record, data):
    record = copy.deepcopy(record)
    parent, key = data.draw(st.sampled_from(list(places(record))))
    parent[key] = data.draw(st.sampled_from([None, 7, 1.5, True, "", "\ud800", [], [7], [[]], {}, {"a": {}}]))
    for item in convert(record):
        assert isinstance(item, BadRow) or (isinstance(item, Post) and f"{item.id}{item.text}{item.author}".encode())
