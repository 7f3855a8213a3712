"""Export formats and forms, and taking the model away."""

import io
import json
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from frozen import FrozenCampaign
from python_calamine import CalamineWorkbook

from sterling.core.reading import Reading
from sterling.store import campaigns
from sterling_coordinator.results import pages
from sterling_coordinator.results.export import LINK
from sterling_coordinator.results.formats import xlsx
from sterling_ingest.reading import read_posts

sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
AWKWARD = [
    "=1+1",
    "+31 called",
    "-minus",
    "@someone hello",
    "\uff1dwide",
    'a "quote", a comma;=2+2',
    "two\r\nlines\u2028three",
    "emoji \U0001f989 and \u05e9\u05dc\u05d5\u05dd",
    "bell \x07 and _x0041_",
    "<r>rich</r>",
    "https://example.org",
]
LONG_ID = "1234567890123456789"


@pytest.fixture
def awkward(api, ctx):
    rows = {30 + i: {"text": text} for i, text in enumerate(AWKWARD)}
    rows[29] = {"post_id": LONG_ID, "extra": {"region": {"nested": [1]}, "Origin": int(LONG_ID)}}
    rows[28] = {"extra": None, "text": "see https://x.example/ann @ann.bsky.social, @bo@toots.example."}
    rows[27] = {"text": "'@cy: &lt;3 &amp; mail c.y@post.example or photos.example/cy"}
    return FrozenCampaign(api, ctx, size=60, audit_size=0, rows=rows)


def test_every_post_comes_once_as_gold_or_silver(api, ctx, monkeypatch):
    monkeypatch.setattr(pages, "PAGE", 300)
    monkeypatch.setattr("sterling.store.audits.WINDOW_VALUES", 700)
    c = FrozenCampaign(api, ctx, size=1000, text=np.r_[np.arange(990), np.full(10, 4)])
    labelled = {*map(int, c.answer()), *range(20), *range(990, 1000)}
    rows = c.rows()
    assert [row["id"] for row in rows] == [str(i) for i in range(1000)]
    for i, row in enumerate(rows):
        assert row["origin"] == ("gold" if i in labelled else "silver")
        assert row["labels"] == (c.names(i) if i in labelled else [c.labels[c.probs[i].argmax()]])
        assert row["p_rude"] == pytest.approx(c.probs[i, 0], abs=1e-6)
        assert sorted(row["politicians"]) == sorted(f"Person {who}" for who in c.who[i])
        assert (row["file_Origin"], row["model_id"]) == (i, c.model)
    assert c.rows(origin="gold") == [row for row in rows if row["origin"] == "gold"]
    assert c.rows(min_confidence=0.9) == [row for row in rows if row["confidence"] >= 0.9]
    assert pq.read_table(io.BytesIO(c.get("export", format="parquet")))["id"].to_pylist() == [r["id"] for r in rows]


@sqlite_only
def test_a_post_with_none_of_the_labels_is_exported_too(api, ctx, tmp_path):
    c = FrozenCampaign(api, ctx, size=300, audit_size=1, multi_label=True)
    (asked,) = c.take()
    c.post("annotations", annotations=[{"post_id": asked, "labels": []}])
    rows = c.rows()
    assert (len(rows), rows[int(asked)]["labels"], rows[int(asked)]["origin"]) == (300, [], "gold")
    for format in ("csv", "xlsx"):
        (file := tmp_path / f"gold.{format}").write_bytes(c.get("export", format=format, origin="gold"))
        assert {post.id: post.labels for post in read_posts(file, Reading())}[asked] == []
    empty = [row for row in rows if row["origin"] == "silver" and not row["labels"]]
    assert empty
    assert all(max(row["p_rude"], row["p_civil"]) < 0.5 and row["confidence"] < 1 for row in empty)


@sqlite_only
def test_json_lines_and_parquet_keep_values_as_they_are(awkward):
    for rows in (awkward.rows(), pq.read_table(io.BytesIO(awkward.get("export", format="parquet"))).to_pylist()):
        assert [row["text"] for row in rows[30:41]] == AWKWARD
        assert (rows[29]["id"], str(rows[29]["file_Origin"]), rows[28]["region"]) == (LONG_ID, LONG_ID, None)


@sqlite_only
def test_csv_cells_cannot_run_as_formulas(awkward):
    rows = awkward.rows(format="csv")
    assert [row["text"] for row in rows[30:41]] == [f"'{text}" for text in AWKWARD[:5]] + AWKWARD[5:]
    assert (rows[29]["id"], rows[29]["region"], rows[29]["is_retweet"]) == (LONG_ID, '{"nested":[1]}', "FALSE")


@sqlite_only
def test_a_workbook_holds_text_cells_and_goes_on_in_a_new_sheet(awkward, monkeypatch):
    monkeypatch.setattr(xlsx, "SHEET_ROWS", 51)
    book = CalamineWorkbook.from_filelike(io.BytesIO(awkward.get("export", format="xlsx")))
    (header, *first), (again, *second) = (
        book.get_sheet_by_name(f"Sheet{i + 1}", load_merged_cells=False).to_python() for i in (0, 1)
    )
    assert (again, len(first), len(second)) == (header, 50, 10)
    assert [row[1] for row in first[30:41]] == AWKWARD
    assert (first[29][0], first[29][-1]) == (LONG_ID, LONG_ID)
    monkeypatch.setattr(xlsx, "CELL_CHARACTERS", 40)
    assert "Post 27 has more text" in awkward.get("export", 422, format="xlsx")["error"]["message"]


@sqlite_only
def test_forms_for_sharing_leave_out_what_names_people(awkward):
    assert not {"text", "author", "region", "created_at"} & set(awkward.rows(form="ids")[0])
    masked = awkward.rows(form="masked")[28]
    assert masked["text"] == "see http @user, @user."
    assert not {"author", "region"} & set(masked)
    assert LINK.sub("http", "see...twitter.com/cy or -x.com/cy") == "see...http or http"
    assert awkward.rows(form="masked")[27]["text"] == "'@user: &lt;3 &amp; mail @user or http"


@sqlite_only
@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_an_export_is_read_back_as_the_same_posts(awkward, tmp_path, format):
    (file := tmp_path / f"export.{format}").write_bytes(awkward.get("export", format=format))
    written = [(row["id"], row["text"].replace("\r", "")) for row in awkward.rows()]
    assert [(post.id, post.text.replace("\r", "")) for post in read_posts(file, Reading())] == written


@sqlite_only
def test_the_mentions_form_is_enough_to_redo_the_report(api, ctx):
    c = FrozenCampaign(api, ctx)
    c.answer()
    c.post("audit", size=20, by=["party"], group="Hares")
    c.answer()
    rows = c.rows(form="mentions")
    assert len(rows) == sum(map(len, c.who))
    women = {row["id"]: row for row in rows if row["gender"] == "F"}.values()
    known = sum(row["labels"] == ["rude"] for row in women if not row["audit_frame"])
    drawn = [row for row in women for _ in range(row["audit_draws"])]
    rest = np.average([row["labels"] == ["rude"] for row in drawn], weights=[row["audit_weight"] for row in drawn])
    share = (known + rest * sum(row["audit_frame"] for row in women)) / len(women)
    assert share == pytest.approx(c.shares(by="gender")["F"]["share"])


def test_each_annotators_own_answers_are_exported(api, ctx):
    c = FrozenCampaign(api, ctx, size=100, audit_size=2)
    first, second = c.take()
    answers = [
        {"post_id": first, "labels": ["rude"], "confidence": 3, "note": "=odd"},
        {"post_id": second, "skip": True},
    ]
    c.post("annotations", annotations=answers)
    fields = ("id", "annotator", "labels", "kind", "confidence", "note", "purpose")
    assert {tuple(row[name] for name in fields) for row in c.rows(form="annotations", format="csv")} == {
        (first, "admin", "rude", "paid", "3", "'=odd", "audit"),
        (second, "admin", "", "skip", "", "", "audit"),
    }


@sqlite_only
def test_before_the_final_model_only_gold_can_be_exported(api, ctx):
    c = FrozenCampaign(api, ctx, size=100, audit_size=0)
    with ctx.db.write() as conn:
        campaign = campaigns.get(conn, "c")
        campaign.phase, campaign.model_id = "labelling", None
        campaigns.save(conn, campaign)
    assert "--origin gold" in c.get("export", 409)["error"]["message"]
    c.get("report", 409)
    assert [(row["labels"], row["p_rude"]) for row in c.rows(origin="gold")] == [(c.names(i), None) for i in range(20)]
    assert len(c.rows(origin="gold", form="mentions")) == sum(map(len, c.who[:20]))
    assert c.rows(origin="gold", format="csv", min_confidence=1)[0]["origin"] == "gold"


def test_commands_from_report_to_a_downloaded_model(stack, name, example, tiny_model, tmp_path):
    def sterling(*args):
        env = {"STERLING_URL": stack.url, "STERLING_TOKEN": stack.token}
        code = "import sys; sys.modules['torch'] = None; from sterling_cli.main import main; main()"
        done = subprocess.run(
            [sys.executable, "-c", code, *args], env=env, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    client, file = stack.client(), example / "posts.jsonl"
    truth = {row["id"]: row["labels"] for row in map(json.loads, file.read_bytes().splitlines())}
    client.import_files([file], name, example / "roster.csv")
    client.create_campaign(
        name,
        name,
        ["offensive", "other"],
        90,
        audit=2 / 3,
        compare="gender",
        model=str(tiny_model),
        recipe="paper-active",
    )
    assert client.answer_all(name, lambda post: truth[post["post_id"]])["budget"]["spent"] == 90

    assert "between politicians" in sterling("report", name, "--by", "gender")
    assert "60 texts were labelled blind" in sterling("audit", "show", name)
    sterling("export", name, "silver.jsonl")
    sterling("model", "download", name, "model")
    assert "| offensive |" in (tmp_path / "model" / "README.md").read_text()
    predicted = {row["id"]: row for row in map(json.loads, sterling("predict", "model", str(file)).splitlines())}
    assert set(predicted) == set(truth)
    for row in map(json.loads, (tmp_path / "silver.jsonl").read_bytes().splitlines()):
        assert predicted[row["id"]]["probabilities"]["offensive"] == pytest.approx(row["p_offensive"], abs=0.1)
