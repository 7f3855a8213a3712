"""Data frames, spreadsheets, Label Studio and webhooks."""

import csv
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from servers import until

from sterling.core.errors import Conflict, Invalid, SterlingError


@pytest.fixture(scope="module")
def posts(example):
    """With ids too long for a spreadsheet."""
    rows = [json.loads(line) for line in (example / "posts.jsonl").read_text().splitlines()]
    return {post["id"]: post for row in rows if (post := row | {"id": f"123456789012345{row['id']}"})}


@pytest.fixture
def client(stack, name, posts, tiny_model):
    """Has a campaign called `name`, with its first round ready."""
    client = stack.client()
    client.import_files(pd.DataFrame(posts.values()), "frames")
    client.create_campaign(
        name, "frames", ["offensive", "other"], 40, model=str(tiny_model), recipe="paper-active", audit=0.25
    )
    until(lambda: client.status(name)["round"])
    return client


def test_frames_go_in_and_come_out_with_their_ids(client, name, posts):
    assert client.import_files(pl.DataFrame(list(posts.values())), "frames")["stored"] == 0
    client.answer_all(name, lambda item: posts[item["post_id"]]["labels"])
    assert client.frame(name)["id"].tolist() == client.frame(name, "polars")["id"].to_list() == list(posts)
    assert len(client.frame(name, origin="gold")) == 40
    assert len(client.predict(name, "one post")) == 1
    assert [len(client.predict(name, kind.DataFrame({"text": ["a", "b"]}))) for kind in (pd, pl)] == [2, 2]
    with pytest.raises(Invalid, match="null"):
        client.predict(name, ["a post", np.nan])


def test_a_frames_index_periods_and_bins_arrive_as_they_read(stack, name, tiny_model):
    months, bins = pd.period_range("2022-01", periods=3, freq="M"), pd.cut([1, 2, 9], [0, 5, 10])
    frame = pd.DataFrame({"text": ["a post", "b post", "c post"], "when": months, "bin": bins})
    (client := stack.client()).import_files(frame.set_index(pd.RangeIndex(101, 104, name="id")), name)
    assert client.import_files(pl.LazyFrame({"id": [101], "text": ["a post"]}), name)["duplicates"] == 1
    client.create_campaign(name, name, ["0", "1"], 3, model=str(tiny_model), audit=0)
    client.answer_all(name, lambda item: np.int64(item["post_id"]) % 2)
    assert client.frame(name, "polars")["id", "labels", "when", "bin"].row(2) == ("103", ["1"], "2022-03", "(5, 10]")


def test_a_spreadsheet_comes_back_sorted_half_filled_and_with_rounded_ids(client, name, posts, tmp_path):
    client.hand_out(name, sheet := tmp_path / "round.csv", count=10)
    rows = list(csv.DictReader(sheet.open(encoding="utf-8-sig")))
    with pytest.raises(Invalid, match="may hold answers"):
        client.hand_out(name, sheet)
    on_screen = client.assignments(name, 5, resume=True)
    client.release(name)
    assert not {item["post_id"] for item in on_screen} & {row["id"] for row in rows}
    wanted = {row["id"]: posts[row["id"]]["labels"] for row in rows[:6]}
    filled = [["1,23457E+18", row["text"], wanted.get(row["id"], [""])[0].title()] for row in reversed(rows)]

    def send(lines, **options):
        with sheet.open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, delimiter=";").writerows([["id", "text", "label"], *lines])
        return client.take_back(name, sheet, **options)

    with pytest.raises(Invalid, match="Unknown label 'rude'"):
        send([*filled[1:], [*filled[0][:2], "rude"]])
    with pytest.raises(Invalid, match="in the file twice"):
        send([[rows[0]["id"], rows[0]["text"], label] for label in ("offensive", "other")])
    assert client.status(name)["budget"]["spent"] == 0

    receipt = send(filled)
    assert (receipt["saved"], receipt["unlabelled"]) == (6, 4)
    assert (receipt["budget"]["spent"], receipt["budget"]["reserved"]) == (6, 4)
    assert send(filled)["saved"] == 0
    assert dict(client.frame(name, "polars", origin="gold")["id", "labels"].rows()) == wanted

    changed = [[rows[0]["id"], rows[0]["text"] + " ?", *({"offensive", "other"} - {*wanted[rows[0]["id"]]})]]
    with pytest.raises(Conflict, match="already has your answer"):
        send(changed)
    assert send(changed, replace=True)["saved"] == 1
    assert client.recall(name) == {"recalled": 4}


def test_a_sheet_comes_back_with_entities_in_its_texts_and_says_what_was_erased(client, name, tiny_model, tmp_path):
    client.import_files(pd.DataFrame({"text": [f"{name} {n} &amp;lt;3 &amp;amp; more" for n in range(9)]}), name)
    pool, name = name, f"{name}-own"
    client.create_campaign(name, pool, "a,b", 5, model=str(tiny_model), strategy="random")
    client.hand_out(name, sheet := tmp_path / "round.csv", count=2)
    filled = pd.read_csv(sheet).assign(label="a")
    client.erase(pool, posts=[filled["id"][0]])
    receipt = client.take_back(name, filled)
    assert (receipt["saved"], receipt["erased"]) == (1, 1)
    client.pause(name)
    with pytest.raises(Conflict, match="it is paused"):
        client.hand_out(name, tmp_path / "more.csv")


def test_a_multi_label_sheet_can_say_that_no_label_applies(client, name, tiny_model):
    name, model = f"{name}-multi", str(tiny_model)
    client.create_campaign(name, "frames", "insult,threat", np.int64(20), multi_label=True, model=model)
    first, second = until(lambda: client.assignments(name, 2))
    client.take_back(name, pd.DataFrame({"text": [first["text"], second["text"]], "label": ["None", "insult|threat"]}))
    gold = dict(client.frame(name, "polars", origin="gold")["id", "labels"].rows())
    assert gold == {first["post_id"]: [], second["post_id"]: ["insult", "threat"]}
    with pytest.raises(Invalid, match="must hold one type"):
        client.import_files(pd.DataFrame({"text": ["a post", 5]}), "mixed")


def test_label_studio_gets_predictions_and_gives_gold_but_the_audit_stays_blind(stack, client, name, posts, tmp_path):
    backend = httpx.Client(base_url=f"{stack.url}/api/v1/campaigns/{name}/label-studio", auth=("any", stack.token))
    assert backend.get("/health", auth=("any", "wrong")).status_code == 401
    assert backend.get("/health").json()["status"] == "UP"
    config = client.label_studio_config(name).replace('"offensive"', '"Offensive"')
    assert backend.post("/setup", json={"schema": config, "project": "1.2"}).json()["model_version"]
    assert "offensive, other" in backend.post("/setup", json={"schema": "<View/>"}).json()["error"]["message"]

    def result(task):
        return [{"from_name": "label", "type": "choices", "value": {"choices": posts[task["data"]["id"]]["labels"]}}]

    def predicted():
        body = {"tasks": [{"id": 1, "data": {"text": "You useless, lying idiot"}}], "label_config": config}
        return backend.post("/predict", json=body, timeout=60).json()["results"][0]["result"]

    client.hand_out(name, file := tmp_path / "tasks.json", count=30)
    first, *others = json.loads(file.read_text())
    assert predicted() == []
    event = {"action": "ANNOTATION_CREATED", "project": {"label_config": config}, "task": first}
    assert backend.post("/webhook", json=event | {"annotation": {"result": result(first)}}).status_code == 201
    assert client.status(name)["budget"]["spent"] == 1

    exported = [task | {"id": i, "annotations": [{"result": result(task)}]} for i, task in enumerate(others)]
    file.write_text(json.dumps(exported))
    assert client.take_back(name, file)["budget"]["spent"] == 30

    assert client.wait_for_model(name)["state"] == "auditing"
    assert predicted() == []
    client.finish(name)
    assert predicted()[0]["value"] == {"choices": ["Offensive"]}


def test_training_tasks_that_come_back_during_the_audit_are_kept_but_are_no_part_of_it(
    client, name, posts, tiny_model, tmp_path
):
    few, name, file = list(posts.values())[:60], f"{name}-late", tmp_path / "tasks.json"
    client.import_files(pd.DataFrame(few), name)
    gold = pd.DataFrame(list(posts.values())[-60:])
    client.create_campaign(name, name, ["offensive", "other"], 80, model=str(tiny_model), gold=gold, audit=0.5)
    until(lambda: client.models(name))

    def answered(count):
        client.hand_out(name, file, count=count)
        tasks, _ = json.loads(file.read_text()), file.unlink()
        sure = {"from_name": "certainty", "value": {"choices": ["sure"]}}
        chosen = ({"from_name": "label", "value": {"choices": posts[task["data"]["id"]]["labels"]}} for task in tasks)
        return [task | {"annotations": [{"result": [one, sure]}]} for task, one in zip(tasks, chosen, strict=True)]

    training = answered(30)
    assert all(task["predictions"] for task in training)
    client.finish(name)
    client.wait_for_model(name)
    file.write_text(json.dumps(training))
    assert len(client.take_back(name, file)["late"]) == 30
    file.unlink()
    audit = answered(40)
    assert {task["data"]["id"] for task in audit} & {task["data"]["id"] for task in training}
    file.write_text(json.dumps(training + audit))
    assert client.take_back(name, file)["state"] == "done"
    assert client.audit(name)["answered"] == 40


def test_a_post_too_long_for_a_sheet_is_refused_and_reserves_nothing(stack, name, tiny_model, tmp_path):
    (client := stack.client()).import_files(pd.DataFrame({"text": ["long " * 7000, "short"]}), name)
    client.create_campaign(name, name, "a,b", 2, model=str(tiny_model), audit=0)
    with pytest.raises(Invalid, match="more text than an Excel cell"):
        client.hand_out(name, tmp_path / "round.xlsx")
    assert client.status(name)["budget"]["reserved"] == 0


def test_a_download_keeps_a_files_links_and_permissions_and_writes_to_a_pipe(client, name, tmp_path):
    (real := tmp_path / "real.csv").touch(0o600)
    (link := tmp_path / "link.csv").symlink_to(real)
    client.export(name, link, origin="gold")
    assert (link.is_symlink(), real.read_text()[:4], real.stat().st_mode & 0o777) == (True, '"id"', 0o600)
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(pipe.read_text)
        client.export(name, pipe, origin="gold")
    assert (reading.result(), pipe.is_fifo()) == (real.read_text(), True)


def test_webhooks_tell_of_rounds_the_end_and_failures(new_stack, example, posts, tiny_model, tmp_path):
    events = []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self):
            events.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204 if len(events) > 1 else 503)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with new_stack({"STERLING_WEBHOOK_URL": f"http://127.0.0.1:{server.server_port}/"}) as stack:
            client = stack.client()
            (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
            with pytest.raises(SterlingError):
                client.import_files(tmp_path / "bad.csv", "bad")
            client.import_files(pl.DataFrame(list(posts.values())), "good")
            client.create_campaign(
                "hooked", "good", ["offensive", "other"], 20, model=str(tiny_model), recipe="paper-active", audit=0
            )
            client.answer_all("hooked", lambda item: posts[item["post_id"]]["labels"])
            until(lambda: {e["event"] for e in events[1:]} == {"job_failed", "round_ready", "campaign_done"})
        server.shutdown()
    assert [event["campaign"] for event in events if event["event"] == "campaign_done"] == ["hooked"]


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_the_reference_shows_every_call_and_loads_nothing_from_elsewhere(api):
    page = api.get("/reference").text
    for path in api.get("/api/v1/openapi.json").json["paths"]:
        assert f" {path}</code>" in page
    assert "Share of the budget kept for the audit." in page
    assert 'src="http' not in page
