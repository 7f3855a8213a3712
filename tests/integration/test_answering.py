"""Leases, answers, undo, overlap, the pilot and the audit, through REST."""

import json

import pytest
from desk import Desk
from servers import until

from sterling.store import campaigns, collectors, erasure

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_an_answer_is_paid_once_however_often_it_is_repeated_or_changed(app):
    desk = Desk(app)
    ann = desk.join()
    posts = ann.take(3)
    assert desk.spend() == (0, 3)
    assert ann.answer(posts, ["a"])["saved"] == 3
    assert ann.answer(posts, ["A "])["unchanged"] == 3
    assert ann.answer(posts[:1], ["b"], confidence=2, note="sarcasm")["saved"] == 1
    assert desk.spend() == (3, 0)
    assert desk.gold() == {posts[0]: ["b"], posts[1]: ["a"], posts[2]: ["a"]}
    page = ann("GET", "annotations", count=2)
    latest = page["annotations"][0]
    assert (latest["labels"], latest["confidence"], latest["note"]) == (["b"], 2, "sarcasm")
    assert [old["labels"] for old in latest["earlier"]] == [["a"]]
    assert [row["post_id"] for row in ann("GET", "annotations", before=page["next"])["annotations"]] == [posts[1]]
    assert len(ann("GET", "annotations", noted=True)["annotations"]) == 1


@on_sqlite
def test_a_batch_with_one_bad_answer_stores_nothing(app):
    desk = Desk(app)
    posts = desk.admin.take(2)
    good = {"post_id": posts[0], "labels": ["a"]}
    for bad, cause in [
        ({"post_id": posts[1], "labels": ["z"]}, "Unknown label"),
        ({"post_id": posts[1], "labels": ["a", "b"]}, "not multi-label"),
        ({"post_id": posts[1], "labels": []}, "no label"),
        ({"post_id": posts[1]}, "or skip it"),
        ({"post_id": "nope", "labels": ["a"]}, "no post with the id"),
    ]:
        assert cause in desk.admin("POST", "annotations", 422, annotations=[good, bad])
    assert desk.spend() == (0, 2)


@on_sqlite
def test_none_of_the_labels_is_an_answer_under_multi_label(app):
    desk = Desk(app, multi_label=True)
    [post] = desk.admin.take()
    desk.admin.answer([post], [])
    assert desk.admin.answer([post], [])["unchanged"] == 1
    assert (desk.spend(), desk.gold()) == ((1, 0), {post: []})


@on_sqlite
def test_a_lease_expires_and_the_post_goes_to_somebody_else(app):
    desk = Desk(app, lease_minutes=0.01)
    ann, bo = desk.join(), desk.join()
    held = ann.take(2)
    until(lambda: desk.spend() == (0, 0))
    assert bo.take(2) == held


def test_undo_refunds_and_hands_the_post_back(app):
    desk = Desk(app)
    ann, bo = desk.join(), desk.join()
    [post] = ann.label(1)
    assert [ann("POST", "undo", post_id=post)["saved"] for _ in range(2)] == [1, 0]
    assert (desk.spend(), desk.gold()) == ((0, 1), {})
    assert post not in bo.take(5)
    assert ann.take(resume=True) == [post]
    ann.answer([post], skip=True)
    assert desk.spend() == (0, 5)
    assert post not in ann.take(30) + bo.take(30)


@on_sqlite
def test_an_answer_that_comes_too_late_is_kept_but_neither_paid_nor_gold(app):
    desk = Desk(app, budget=10, audit=0.2, overlap=0)
    slow, quick = desk.join(), desk.join()
    first, second = slow.take(2)
    slow("DELETE", "assignments")
    assert slow.answer([first], ["a"])["late"] == []  # there is still room for it
    assert second in quick.take(7)
    assert slow.answer([second], ["b"])["late"] == [second]  # all the rest is promised to the other
    quick.answer(quick.take(7, resume=True))
    assert desk.status()["state"] == "training"
    assert slow.answer([second], ["b"]) | {"late": [second], "saved": 0} == slow.answer([second], ["b"])
    assert (desk.spend(), desk.gold()[second]) == ((8, 0), desk.truth(second))
    assert [row["kind"] for row in slow("GET", "annotations")["annotations"]] == ["late", "paid"]
    assert "still change it" in slow("POST", "undo", 409, post_id=first)
    slow.answer([first], ["b"])
    assert desk.gold()[first] == ["b"]


@on_sqlite
def test_a_post_of_ones_own_choosing_needs_room_and_must_be_free(app):
    desk = Desk(app, budget=4, audit=0, texts={1: "Post number 0"})
    ann, bo = desk.join(), desk.join()
    ann.answer(["0"], ["a"])
    ann.answer(["1"], ["b"])  # a copy, so this changes the answer
    assert (desk.spend(), desk.gold()) == ((1, 0), {"0": ["b"]})
    assert "somebody else" in bo.answer(["1"], status=409)
    held = ann.take(5)
    assert len(held) == 3
    assert "somebody else" in bo.answer(held[:1], status=409)
    assert "No budget" in bo.answer([next(str(i) for i in range(2, 9) if str(i) not in held)], status=409)


def test_overlap_reaches_its_share_blind_and_within_the_budget(app):
    desk = Desk(app, budget=60, audit=0, overlap=0.25)
    ann, bo = desk.join(), desk.join()
    alone = ann.label(8) + ann.label(8)
    assert len(set(alone)) == 16
    items = bo("POST", "assignments", count=8)["items"]
    assert len({item["post_id"] for item in items} & set(alone)) == 4
    assert {frozenset(item) for item in items} == {frozenset({"post_id", "text", "direction", "mentions"})}
    bo.answer([item["post_id"] for item in items])
    while ann.label(2) + bo.label(2):
        pass
    assert desk.spend() == (60, 0)
    assert len(desk.gold()) in (48, 49)  # 48 and a quarter of 48 make 60
    assert desk.admin("GET", "agreement")["overall"]["posts"] == 60 - len(desk.gold())


@on_sqlite
def test_a_second_annotator_who_never_returns_holds_nothing_up(app):
    desk = Desk(app, budget=20, overlap=1)
    ann, gone = desk.join(), desk.join()
    gone.label(1)
    while desk.status()["state"] != "done":
        assert ann.label(5)
        desk.work(train=True)
    assert desk.spend() == (20, 0)


@on_sqlite
def test_a_disagreement_keeps_the_first_answer_until_it_is_settled(app):
    desk = Desk(app, overlap=1, price=0.25)
    ann, bo = desk.join("ann"), desk.join("bo")
    ann.answer(posts := ann.take(2), ["a"])
    assert set(bo.take(2)) == set(posts)
    bo.answer(posts[:1], ["b"], note="see the last word")
    bo.answer(posts[1:], ["a"])
    ann.answer(posts[:1], ["a"], note="an edit does not lose one's place")
    [case] = desk.admin("GET", "disagreements")["posts"]
    assert (case["post_id"], case["labels"]) == (posts[0], ["a"])
    assert [vote["labels"] for vote in case["votes"]] == [["a"], ["b"]]
    desk.admin("PUT", f"gold/{case['gold_id']}", labels=["b"])
    bo.answer(posts[:1], ["a"])
    assert (desk.gold()[posts[0]], desk.spend()) == (["b"], (4, 0))
    assert desk.admin("GET", "disagreements")["total"] == 0
    assert [(member["paid"], member["cost"]) for member in desk.admin("GET", "team")["people"]] == [(2, 0.5)] * 2


def test_everyone_labels_the_pilot_for_free_until_an_admin_ends_it(app):
    desk = Desk(app, budget=10, audit=0, pilot=4)
    team = [desk.join() for _ in range(3)]
    pilot = team[0].take(10)
    assert len(pilot) == 4
    for person, label in zip(team, "abb", strict=True):
        assert person.take(10) == pilot
        assert person.answer(pilot, [label])["pilot"]
        assert person.take(10) == []
    assert "pilot" in team[0].answer([next(str(i) for i in range(9) if str(i) not in pilot)], status=409)
    assert (desk.spend(), desk.gold()) == ((0, 0), {post: ["b"] for post in pilot})
    assert [pair["agreed"] for pair in desk.admin("GET", "agreement")["pairs"]] == [0, 0, 1]
    desk.admin("DELETE", "pilot")
    later = team[0].label(20)
    assert (len(later), set(later) & set(pilot), desk.spend()) == (10, set(), (10, 0))


@on_sqlite
def test_an_audit_post_looks_like_any_other_and_only_a_benchmark_shows_the_model(app):
    desk = Desk(app, budget=20, audit=0.3)
    ann, bo = desk.join(), desk.join()
    training = ann("POST", "assignments") | {"items": []}
    ann.label(14)
    desk.work(train=True)
    audit = ann("POST", "assignments", count=3)
    assert desk.status()["state"] == "auditing"
    assert (audit.keys(), audit["state"], ann("GET", "/me")["campaigns"][0]["state"]) == (
        training.keys(),
        *["labelling"] * 2,
    )
    assert not any("suggested" in item for item in audit["items"])
    held = [item["post_id"] for item in audit["items"]]
    ann.answer(held)
    assert len(rest := bo.take(10)) == 3  # no second votes
    bo.answer(rest)
    assert (desk.status()["state"], desk.spend()) == ("done", (20, 0))
    assert bo("POST", "undo", post_id=rest[0])["state"] == "labelling"
    assert bo.answer(rest[:1])["state"] == "done"

    exported = map(json.loads, desk.admin.request("GET", "export").text.splitlines())
    silver = {row["id"]: row["labels"] for row in exported if row["origin"] == "silver"}
    desk.admin("POST", "benchmark", size=8)
    items = ann("POST", "assignments")["items"]
    assert [item["suggested"] for item in items] == [silver[item["post_id"]] for item in items] != []


def test_labels_are_renamed_added_and_merged_without_losing_an_answer(app):
    desk = Desk(app, labels=("a", "b", "c"), overlap=0)
    ann = desk.join()
    posts = ann.take(4)
    for post, label in zip(posts, "abc", strict=False):
        ann.answer([post], [label])
    desk.admin("PATCH", "labels/1", name="rude", description="Insults.")
    assert "former name" in desk.admin("POST", "labels", 409, name="A")
    assert "merge them" in desk.admin("PATCH", "labels/2", 409, name="Rude")
    desk.admin("POST", "labels/3/merge", into=1)
    assert ann.answer(posts[2:3], ["c"])["unchanged"] == 1  # a page that still has the old codebook
    ann.answer(posts[3:], ["a"])
    book = desk.admin("POST", "labels", name="new")
    assert [(label["id"], label["name"]) for label in book["labels"]] == [(1, "rude"), (2, "b"), (4, "new")]
    assert [change["version"] for change in ann("GET", "labels")["changes"]] == [4, 3, 2]
    assert (desk.status()["counts"], desk.spend()) == ({"rude": 3, "b": 1, "new": 0}, (4, 0))
    ann.answer(posts[2:3], ["new"])
    latest = ann("GET", "annotations")["annotations"][0]
    assert [(row["labels"], row["codebook_version"]) for row in (*latest["earlier"], latest)] == [
        (["c"], 1),
        (["new"], 4),
    ]
    desk.admin("POST", "finish")
    assert "before the final model" in desk.admin("POST", "labels", 409, name="more")


def test_search_finds_free_posts_with_every_term(app):
    texts = {
        0: "The Tax plan is 100% nonsense",
        1: "a plan to tax",
        2: "Налог на всё",
        3: "a plan to tax",
        4: "100 taxes",
    }
    desk = Desk(app, texts=texts)
    ann = desk.join()

    def found(words, **more):
        return [post["post_id"] for post in ann("GET", "search", q=words, **more)["posts"]]

    assert (found("plan TAX"), found('"tax plan"'), found("100%"), found("налог")) == (["0", "1"], ["0"], ["0"], ["2"])
    assert found("tax", after=ann("GET", "search", q="tax", count=2)["next"]) == ["3", "4"]
    ann.answer(["1"])
    assert found("plan") == ["0"]
    assert "words" in ann("GET", "search", 422, q=" ")


def test_a_campaign_waits_for_a_collector_when_its_pool_runs_out(app):
    desk = Desk(app, budget=50, size=6)
    with desk.ctx.db.write() as conn:
        number = collectors.create(conn, campaigns.get(conn, desk.name).pool_id, "bluesky", {}, None)
    desk.admin.label(6)
    desk.work()
    assert desk.status()["state"] == "labelling" and "collector" in desk.status()["message"]
    desk.admin("POST", f"/collectors/{number}/stop")
    desk.work()
    assert desk.status()["state"] == "training"


@on_sqlite
def test_by_default_only_a_model_of_a_thousand_labels_is_adapted(app):
    desk = Desk(app)
    with desk.ctx.db.read() as conn:
        campaign = campaigns.get(conn, desk.name)
    campaign.progress.encoder, campaign.progress.preloaded = {"adapt": True}, 100
    assert [campaign.adapts(labels) for labels in (899, 900)] == [False, True]
    campaign.progress.encoder["adapt"] = False
    assert not campaign.adapts(900)


def test_an_erased_post_keeps_its_cost_and_loses_its_note_and_lease(app, ctx):
    desk = Desk(app, budget=3, audit=0)
    answered, skipped, held = desk.admin.take(3)
    desk.admin.answer([answered], note="It says: Post number")
    desk.admin.answer([skipped], skip=True)
    with ctx.db.write() as conn:
        erasure.blank(conn, erasure.with_ids(conn, campaigns.get(conn, desk.name).pool_id, [answered, skipped, held]))
    assert "has been erased" in desk.admin("POST", "undo", 409, post_id=answered)
    assert desk.admin("POST", "undo", post_id=skipped)["budget"].items() >= {"spent": 1, "reserved": 0}.items()
    desk.admin.answer([answered], note="It said: Post number")
    with ctx.db.read() as conn:
        assert conn.exec_driver_sql("SELECT count(note) FROM annotations").scalar() == 0
    assert len(desk.admin.take(5)) == 2
