"""The audit and what is reported from it, through REST."""

import numpy as np
import pytest
from frozen import FrozenCampaign

from sterling.core.errors import Invalid
from sterling.core.options import Options
from sterling.store import campaigns
from sterling.store.tables.pools import pools
from sterling_coordinator.results import audit

sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def width(row):
    return row["high"] - row["low"]


def test_shares_by_every_kind_of_column_hold_the_truth(api, ctx):
    c = FrozenCampaign(api, ctx, audit_size=300, compare="gender")
    assert c.get()["state"] == "auditing"
    assert {row["status"] for row in c.get("report")["rows"]} == {"unaudited"}
    assert len(c.answer()) == 300
    assert c.get()["state"] == "done"
    expected = {
        "": {"all": range(2000)},
        "party": {party: c.mentioning(1, party) for party in ("Owls", "Foxes", "Hares")},
        "GENDER": {gender: c.mentioning(2, gender) for gender in "FM"},
        "month": {"2024-01": range(2, 2000, 3), "2024-02": range(1, 2000, 3), "2024-03": range(0, 2000, 3)},
        "region": {"North": [i for i in range(2000) if i % 3 < 2], "South": range(2, 2000, 3)},
    }
    for column, groups in expected.items():
        found = c.shares(by=column)
        assert list(found) == list(groups)
        for name, members in groups.items():
            assert found[name]["posts"] == len(members)
            assert found[name]["low"] <= c.truth[members, 0].mean() <= found[name]["high"]
            assert found[name]["model_share"] == pytest.approx((c.probs[members, 0] > 0.5).mean())
    same_person = [i for i in range(2000) if c.who[i] & {0, 2, 4}]
    assert c.shares(by="party,gender")["Owls / F"]["posts"] == len(same_person)

    gap = c.get("report", by="gender")["differences"][0]
    true = c.truth[expected["GENDER"]["F"], 0].mean() - c.truth[expected["GENDER"]["M"], 0].mean()
    assert gap["politicians"]["low"] < gap["posts"]["low"] <= true <= gap["posts"]["high"] < gap["politicians"]["high"]
    assert c.get("report", by="party", between=["foxes", "owls"])["differences"][0]["first"] == "Foxes"
    assert c.shares(by="party")["Owls"]["politicians"] == 6


@sqlite_only
@pytest.mark.parametrize("multi_label", [False, True])
def test_quality_is_measured_for_each_of_several_labels(api, ctx, multi_label):
    c = FrozenCampaign(api, ctx, audit_size=400, labels=("rude", "kind", "civil"), multi_label=multi_label)
    c.answer()
    said = c.probs >= (0.5 if multi_label else c.probs.max(axis=1)[:, None])
    for label, row in enumerate(c.get("audit")["labels"]):
        hits, claimed, real = (x[20:, label].sum() for x in (said & c.truth, said, c.truth))
        for figure, true in ("precision", hits / claimed), ("recall", hits / real), ("f1", 2 * hits / (claimed + real)):
            # Of nine 95% intervals one often misses, by a little. How often is for the simulations to say.
            assert abs(row[figure]["value"] - true) < 0.8 * width(row[figure]) < 0.4


@sqlite_only
def test_exported_confidences_are_calibrated(api, ctx):
    c = FrozenCampaign(api, ctx, size=5000, audit_size=800, sharpness=8)
    c.answer()
    silver = c.rows(origin="silver")
    unsure = [row for row in silver if 0.8 < max(row["p_rude"], row["p_civil"]) < 0.97]
    right = np.mean([row["labels"] == c.names(int(row["id"])) for row in unsure])
    assert np.mean([row["confidence"] for row in unsure]) == pytest.approx(right, abs=0.06)
    assert np.mean([max(row["p_rude"], row["p_civil"]) for row in unsure]) > right + 0.06


@sqlite_only
def test_copies_are_paid_for_once_and_all_count(api, ctx):
    text = np.r_[np.arange(800), np.full(700, 50), np.full(200, 3), np.repeat(np.arange(100, 200), 3)]
    c = FrozenCampaign(api, ctx, audit_size=120, text=text)
    asked = text[list(map(int, c.answer()))]
    assert len(asked) == len(set(asked)) == c.get()["budget"]["spent"] == 120
    assert 50 in asked
    assert 3 not in asked  # a training text
    overall = c.shares()["all"]
    assert overall["posts"] == 2000
    assert overall["low"] <= c.truth[:, 0].mean() <= overall["high"]


@sqlite_only
def test_a_budget_beyond_the_pool_gives_exact_shares(api, ctx):
    c = FrozenCampaign(api, ctx, size=60, audit_size=100)
    assert len(c.answer()) == 40
    row = c.shares()["all"]
    assert (row["status"], row["share"], row["low"], row["high"]) == ("exact", *[c.truth[:, 0].mean()] * 3)
    assert "nothing to draw" in c.post("audit", 409, size=5)["error"]["message"]
    assert len(c.rows(min_precision=0.9)) == 60


def test_skipped_and_deleted_posts_widen_the_bounds_and_are_not_replaced(api, ctx):
    c = FrozenCampaign(api, ctx)
    ids = c.take()
    c.erase(ids[:10])
    c.answer(ids[10:], skip=ids[10:25])
    assert (c.get()["state"], c.get()["budget"]["spent"], c.take()) == ("done", 125, [])
    found = c.get("audit")
    assert (found["answered"], found["skipped"], found["deleted"], found["posts"]) == (125, 15, 10, 1990)
    assert "15 were skipped and 10 deleted" in " ".join(c.get("report")["notes"])
    assert width(c.shares()["all"]) > 0.2
    assert not set(ids[:10]) & {row["id"] for row in c.rows()}


@sqlite_only
def test_finishing_the_audit_early_leaves_a_smaller_audit(api, ctx):
    c = FrozenCampaign(api, ctx, audit_size=300)
    c.answer(c.take(150))
    c.post("finish")
    assert (c.get("audit")["answered"], c.get("audit")["skipped"]) == (150, 0)
    row = c.shares()["all"]
    assert row["low"] <= c.truth[:, 0].mean() <= row["high"] < row["low"] + 0.15
    assert c.post("audit", size=160) == {"queued": 160, "budget": 310, "budget_added": 10}


def viral(api, ctx):
    """Half of the posts are copies of twenty texts, which a large top-up is sure to ask for."""
    c = FrozenCampaign(api, ctx, audit_size=20, text=np.r_[np.arange(1000), np.repeat(np.arange(100, 120), 50)])
    c.truth[(c.text >= 100) & (c.text < 120)] = True, False
    c.answer()
    return c


@sqlite_only
def test_the_bounds_allow_for_much_copied_texts_that_a_top_up_skips(api, ctx):
    c = viral(api, ctx)
    c.post("audit", size=300)
    c.answer(ids := c.take(), skip=[i for i in ids if 100 <= c.text[int(i)] < 120])
    row = c.shares()["all"]
    assert row["low"] <= c.truth[:, 0].mean() <= row["high"]


@sqlite_only
def test_an_abandoned_top_up_counts_only_for_what_was_answered(api, ctx):
    c = viral(api, ctx)
    before = c.shares()["all"]
    for _ in range(2):
        c.post("audit", size=300)
        c.take(10)
        c.post("finish")
        assert (c.shares()["all"], c.get("audit")["skipped"]) == (before, 0)
    c.post("audit", size=300)
    c.answer(c.take(150))
    c.post("finish")
    row = c.shares()["all"]
    assert row["low"] <= c.truth[:, 0].mean() <= row["high"] < row["low"] + width(before)


def test_at_an_early_finish_a_post_in_hand_counts_as_skipped_only_if_it_was_passed_over(api, ctx):
    c = FrozenCampaign(api, ctx)
    held = c.take(50)
    c.answer(held[:20] + held[23:40])
    c.post("finish")
    assert (c.get("audit")["answered"], c.get("audit")["skipped"]) == (37, 3)
    assert c.post("annotations", annotations=[{"post_id": held[40], "labels": ["civil"]}])["late"] == []
    assert c.get("audit")["answered"] == 38


@sqlite_only
def test_a_check_that_nobody_began_can_be_drawn_again(api, ctx):
    c = FrozenCampaign(api, ctx)
    c.answer()
    for answers in (0, 1):
        c.post("precision", label="rude", min_precision=0.9, size=30)
        c.answer(c.take(10)[:answers])
        c.post("finish")
    assert "has had its check" in c.post("precision", 409, label="rude", min_precision=0.9)["error"]["message"]


@sqlite_only
def test_a_top_up_that_is_finished_one_post_early_keeps_its_worth(api, ctx):
    c = viral(api, ctx)
    c.post("audit", size=300)
    c.answer(c.take(299))
    c.post("finish")
    row = c.shares()["all"]
    assert row["low"] <= c.truth[:, 0].mean() <= row["high"] < row["low"] + 0.03


@sqlite_only
def test_an_answer_taken_back_leaves_the_rest_of_the_audit_standing(api, ctx):
    c = FrozenCampaign(api, ctx)
    first = c.answer()[0]
    c.post("audit", size=50)
    c.answer()
    before = c.shares()["all"]
    c.post("undo", post_id=first)
    assert c.shares()["all"]["audit_labels"] == before["audit_labels"] - 1
    c.answer([first])
    assert c.shares()["all"] == before


@sqlite_only
def test_a_pool_labelled_but_for_one_skip_gets_bounds_one_post_apart(api, ctx):
    c = FrozenCampaign(api, ctx, size=60, audit_size=100)
    c.answer(ids := c.take(), skip=ids[:1])
    row = c.shares()["all"]
    known = np.delete(c.truth[:, 0], int(ids[0])).sum()
    assert (row["low"], row["high"]) == pytest.approx((known / 60, (known + 1) / 60))


@sqlite_only
def test_a_thin_group_gets_no_share_until_it_is_topped_up(api, ctx):
    c = FrozenCampaign(api, ctx)
    assert "waiting" in c.post("audit", 409, size=5)["error"]["message"]
    c.answer()
    before = c.shares(by="party")
    assert (before["Hares"]["status"], before["Hares"]["share"]) == ("too little audit", None)
    assert c.post("audit", size=25, by=["party"], group="hares")["budget"] == 175
    assert c.shares(by="party") == before  # until all of them are in
    assert set(map(int, c.answer())) <= set(c.mentioning(1, "Hares"))
    after = c.shares(by="party")["Hares"]
    assert after["status"] == "audited"
    assert after["low"] <= c.truth[c.mentioning(1, "Hares"), 0].mean() <= after["high"]
    assert width(after) < width(before["Hares"])


@sqlite_only
def test_without_an_audit_nothing_is_dressed_up(api, ctx):
    c = FrozenCampaign(api, ctx, audit_size=0)
    report = c.get("report", by="party")
    assert not report["audited"]
    assert {(row["status"], row["share"], row["low"], row["recall"]) for row in report["rows"]} == {
        ("unaudited", None, None, None)
    }
    assert {row["audit"] for row in c.rows(origin="silver")} == {"unaudited"}
    assert b"not audited" in c.get("report.html")
    assert "A fresh check of" in c.get("export", 409, min_precision=0.9)["error"]["message"]
    c.post("audit", 409, size=50, by=["party"], group="Owls")
    c.post("audit", size=50)
    c.answer()
    assert c.shares()["all"]["status"] == "audited"


@sqlite_only
def test_later_posts_get_silver_labels_outside_the_audit(api, ctx):
    c = FrozenCampaign(api, ctx)
    c.answer()
    before = c.shares()
    c.add_posts(50)
    assert c.shares() == before
    assert c.get("audit")["outside"] == 50
    assert [row["id"] for row in c.rows() if row["audit"] == "outside"] == [str(i) for i in range(2000, 2050)]
    assert all(int(row["id"]) < 2000 for row in c.rows(min_precision=0.8))
    c.post("benchmark", size=1000)
    c.answer()
    assert {row["id"] for row in c.rows(form="mentions") if row["in_report"]} == set(map(str, range(2000)))
    assert "count as known" not in " ".join(c.get("report")["notes"])
    c.add_posts(5, scored=False)
    assert "still being scored" in api.get("/api/v1/campaigns/c/export").headers["Sterling-Notes"]


@sqlite_only
def test_a_refused_precision_can_be_checked_once(api, ctx):
    c = FrozenCampaign(api, ctx, size=8000, audit_size=250)
    c.answer()
    rude, civil = c.get("precision", min_precision=0.93)["labels"]
    assert (rude["threshold"], civil["evidence"]) == (None, "audit")
    assert {tuple(row["labels"]) for row in c.rows(min_precision=0.93, origin="silver")} == {("civil",)}
    assert c.post("precision", label="rude", min_precision=0.93)["queued"] == rude["check"]["size"]
    c.answer()
    rude = c.get("precision", min_precision=0.93)["labels"][0]
    kept = [row for row in c.rows(min_precision=0.93, origin="silver") if row["labels"] == ["rude"]]
    assert (rude["evidence"], rude["kept"]) == ("check", len(kept))
    assert min(row["p_rude"] for row in kept) >= rude["threshold"] - 1e-6
    assert c.truth[[int(row["id"]) for row in kept], 0].mean() >= 0.93
    assert 0 < rude["recall"]["value"] < 1
    assert "has had its check" in c.post("precision", 409, label="rude", min_precision=0.8)["error"]["message"]


@sqlite_only
def test_corrected_predictions_make_a_test_set_and_stay_out_of_the_audit(api, ctx):
    c = FrozenCampaign(api, ctx)
    c.answer()
    before = c.get("audit")
    c.get("export", 409, form="benchmark")
    c.post("benchmark", size=200)
    rows = list(map(int, c.answer()))
    after = c.get("audit")
    said, truth = c.probs[rows, 0] > 0.5, c.truth[rows, 0]
    assert after["benchmark"]["share_corrected"] == (said != truth).mean()
    assert after["benchmark"]["confusion"]["rude"]["civil"] == (said & ~truth).sum()
    assert after | {"benchmark": None} == before
    assert {row["id"]: row["labels"] for row in c.rows(form="benchmark")} == {str(i): c.names(i) for i in rows}


@sqlite_only
def test_predictions_that_people_wave_through_change_no_share(api, ctx):
    c = FrozenCampaign(api, ctx, size=300, audit_size=40)
    c.answer()
    before = c.get("report", by="gender"), c.get("report")
    c.post("benchmark", size=1500)
    while items := c.post("assignments", count=100)["items"]:
        c.post("annotations", annotations=[{"post_id": i["post_id"], "labels": i["suggested"]} for i in items])
    assert {row["origin"] for row in c.rows()} == {"gold"}
    assert (c.get("report", by="gender"), c.get("report")) == before


@sqlite_only
def test_comparing_says_what_the_budget_can_detect(api, ctx):
    FrozenCampaign(api, ctx, audit_size=0)
    with ctx.db.read() as conn:
        campaign = campaigns.get(conn, "c")
        campaign.budget, campaign.options = 2000, Options(compare="gender")
        plan = audit.plan(conn, campaign)
        assert plan["groups"] == ["F", "M"]
        assert 0.11 < plan["detectable"][0]["against"] < 0.14
        assert plan["detectable_at_best"][0]["against"] < 0.1
        for column, message in ("author", "nothing to compare"), ("age", "no column 'age'"):
            campaign.options = Options(compare=column)
            with pytest.raises(Invalid, match=message):
                audit.plan(conn, campaign)


@sqlite_only
def test_the_html_report_is_self_contained_and_keeps_text_as_text(api, ctx):
    c = FrozenCampaign(api, ctx, labels=("<b>rude", "civil"), rows={7: {"extra": {"region": "<script>x</script>"}}})
    c.answer()
    for page in (c.get("report.html").decode(), c.get("report.html", by="region").decode()):
        assert "<svg" in page
        assert "Korn-Graubard" in page
        assert not any(mark in page for mark in ("<script", "<b>", "src=", "href=", "url("))
    assert "&lt;script&gt;" in page


@sqlite_only
def test_mistakes_get_one_clear_error(api, ctx):
    c = FrozenCampaign(api, ctx)
    c.answer()
    for path, query, message in [
        ("report", {"by": "colour"}, "Choose from: politician, party"),
        ("report", {"by": "party,month,gender"}, "two columns at most"),
        ("report", {"by": "party", "between": ["Owls", "Cats"]}, "no group 'Cats'"),
        ("report", {"between": ["Owls", "Foxes"]}, "needs a column"),
        ("export", {"format": "pdf"}, "jsonl, csv, parquet, xlsx"),
        ("export", {"min_precison": 0.9}, "min_precison"),
        ("export", {"min_precision": 90}, "min_precision"),
        ("export", {"min_precision": 0.9, "min_confidence": 0.9}, "void the guarantee"),
        ("export", {"form": "annotations", "origin": "silver"}, "no filter"),
    ]:
        assert message in c.get(path, 422, **query)["error"]["message"]
    assert "Unknown label" in c.post("precision", 422, label="odd", min_precision=0.9)["error"]["message"]
    c.post("audit", 422, size=10, group="Owls")
    assert c.get()["budget"]["total"] == 150


@sqlite_only
def test_a_skipped_post_that_is_drawn_again_is_asked_again(api, ctx):
    c = FrozenCampaign(api, ctx, size=60, audit_size=20)
    ids = c.take()
    c.answer(ids, skip=ids[:5])
    assert c.post("audit", size=100)["queued"] == 25
    assert set(ids[:5]) < set(c.answer())
    assert (c.get()["state"], c.shares()["all"]["status"]) == ("done", "exact")


@pytest.mark.parametrize("column", ['say "hi"', "a.b[0]", "back\\slash", "r\u00e9gion %s", "0", "party"])
def test_a_column_can_have_any_name(api, ctx, column):
    c = FrozenCampaign(api, ctx, size=40, audit_size=0, rows={i: {"extra": {column: i < 10}} for i in range(30)})
    with ctx.db.write() as conn:
        conn.execute(pools.update().values(columns=[column]))
    found = c.shares(by="file_party" if column == "party" else column)
    assert {group: row["posts"] for group, row in found.items()} == {"false": 20, "true": 10, "(none)": 10}


@sqlite_only
def test_a_pool_that_was_erased_has_nothing_to_report(api, ctx):
    c = FrozenCampaign(api, ctx, size=100, audit_size=30)
    c.answer()
    c.erase([str(i) for i in range(100)])
    assert (c.rows(), c.shares()["all"]["posts"], c.shares()["all"]["share"]) == ([], 0, None)
    assert "None of the campaign's posts" in c.get("report", 422, by="party")["error"]["message"]
    assert b"Methods" in c.get("report.html")


@sqlite_only
def test_columns_and_groups_can_be_named_as_people_see_them_and_a_tiny_audit_says_so(api, ctx):
    c = FrozenCampaign(api, ctx, size=60, audit_size=5, rows={i: {"extra": {"Origin": i % 2 / 1}} for i in range(60)})
    c.answer()
    (first, _) = c.get("report", by="file_Origin", between=["1", "0"])["differences"]
    assert (first["first"], first["second"]) == ("1.0", "0.0")
    assert "under 20 labels" in c.get("report")["notes"][-1]
