"""Whole campaigns, driven through REST against running services."""

import csv
import io
import json

import httpx
import pytest
from click.testing import CliRunner
from servers import until

from sterling.core.errors import Conflict, Invalid, NotFound, SterlingError
from sterling_cli.campaign_options import request_body
from sterling_cli.main import cli


@pytest.fixture(scope="module")
def posts(example):
    return [json.loads(line) for line in (example / "posts.jsonl").read_text().splitlines()]


@pytest.fixture
def client(stack):
    return stack.client()


@pytest.fixture
def create(client, name, example, tiny_model):
    """Starts a campaign called `name` on the example's posts."""
    client.import_files([example / "posts.jsonl"], "example")

    def start(budget, labels=("offensive", "other"), name=name, **options):
        return client.create_campaign(
            name, "example", labels, budget, **{"model": str(tiny_model), "recipe": "paper-active", **options}
        )

    return start


@pytest.fixture
def truth(posts):
    labels = {post["id"]: post["labels"] for post in posts}
    return lambda item: labels[item["post_id"]]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def answer(client, name, count, labels):
    while count:
        items = until(lambda count=count: client.assignments(name, count))
        client.annotate(name, {item["post_id"]: labels(item) for item in items})
        count -= len(items)


def exported(client, name):
    with client.stream("GET", f"/campaigns/{name}/export", params={"format": "jsonl"}) as reply:
        return [json.loads(line) for line in reply.read().splitlines()]


def test_from_a_file_to_an_export_with_rest_alone(either_stack, example, posts, truth, tiny_model, name):
    headers = {"Authorization": f"Bearer {either_stack.token}"}
    http = httpx.Client(base_url=f"{either_stack.url}/api/v1", headers=headers, timeout=120)

    def call(method, path, **options):
        return http.request(method, path, **options).raise_for_status().json()

    call("POST", "/pools", json={"name": name})
    job = call("POST", f"/pools/{name}/imports", files={"file": (example / "posts.jsonl").read_bytes()})
    until(lambda: call("GET", f"/jobs/{job['id']}")["state"] == "done")
    body = {"name": name, "pool": name, "labels": ["offensive", "other"], "budget": 150, "model": str(tiny_model)}
    call("POST", "/campaigns", json=body)

    answered = []

    def work():
        items = call("POST", f"/campaigns/{name}/assignments", json={"count": 20})["items"]
        batch = {"annotations": [{"post_id": item["post_id"], "labels": truth(item)} for item in items]}
        assert call("POST", f"/campaigns/{name}/annotations", json=batch)["saved"] == len(items)
        assert call("POST", f"/campaigns/{name}/annotations", json=batch)["saved"] == 0
        answered.extend(item["post_id"] for item in items)
        status = call("GET", f"/campaigns/{name}")
        assert status["state"] != "failed", status["error"]
        return status["state"] == "done" and status

    status = until(work, 300)
    assert status["budget"] == {"total": 150, "spent": 150, "reserved": 0, "audit": 30}
    assert len(set(answered)) == len(answered) == 150

    rows = [json.loads(line) for line in http.get(f"/campaigns/{name}/export?format=jsonl").text.splitlines()]
    assert sorted(row["id"] for row in rows) == sorted(post["id"] for post in posts)
    gold = {row["id"]: row["labels"] for row in rows if row["origin"] == "gold"}
    assert gold == {post_id: truth({"post_id": post_id}) for post_id in answered}
    right = [row["labels"] == truth({"post_id": row["id"]}) for row in rows if row["origin"] == "silver"]
    assert sum(right) / len(right) > 0.7
    table = http.get(f"/campaigns/{name}/export?format=csv").content.decode("utf-8-sig")
    assert [row["id"] for row in csv.DictReader(io.StringIO(table))] == [row["id"] for row in rows]

    rounds = call("GET", f"/campaigns/{name}/rounds")["rounds"]
    assert [post_id for entry in rounds for post_id in entry["posts"]] == answered[:120]
    assert sum(entry["spent"] for entry in rounds) == 120
    assert rounds[-1]["strategy"] == "balanced"

    silver = next(row for row in rows if row["origin"] == "silver" and row["confidence"] > 0.8)
    [prediction] = call("POST", f"/campaigns/{name}/predict", json={"texts": [silver["text"]]})["predictions"]
    assert prediction["labels"] == silver["labels"]
    assert sum(prediction["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    assert 0 <= prediction["uncertainty"] <= 1


@pytest.mark.parametrize("multi_label", [False, True])
def test_several_classes_and_several_labels(client, create, name, truth, multi_label):
    def labels(item):
        asks = ["question"] * ("?" in item["text"])
        return truth(item) + asks if multi_label else asks or truth(item)

    create(60, ["offensive", "other", "question"], multi_label=multi_label, audit=0, recipe="default")
    assert client.answer_all(name, labels)["budget"]["spent"] == 60
    rows = exported(client, name)
    assert all(row["labels"] == labels(row | {"post_id": row["id"]}) for row in rows if row["origin"] == "gold")
    assert {len(row["labels"]) for row in rows} > {1} if multi_label else all(len(row["labels"]) == 1 for row in rows)
    assert {"offensive", "other"} <= {label for row in rows if row["origin"] == "silver" for label in row["labels"]}


def test_one_class_keeps_the_campaign_sampling_until_the_whole_budget_is_gone(client, create, name, truth):
    create(20)
    answer(client, name, 16, lambda item: "other")
    status = client.status(name)
    assert status["state"] == "labelling"
    assert "every answer so far is 'other'" in status["message"]
    with pytest.raises(Conflict, match="examples of two labels"):
        client.finish(name)

    answer(client, name, 4, lambda item: "other")
    assert "Raise the budget" in client.status(name)["error"]
    client.set_budget(name, 50)
    client.resume(name)
    assert client.answer_all(name, truth)["budget"]["spent"] == 50


def test_pause_finish_late_posts_and_reopen(client, name, posts, truth, tiny_model, tmp_path):
    client.import_files([write(tmp_path / "first.jsonl", posts[:200])], name)
    client.create_campaign(
        name, name, ["offensive", "other"], 100, model=str(tiny_model), recipe="paper-active", audit=0.1
    )
    answer(client, name, 30, truth)
    assert client.pause(name)["state"] == "paused"
    assert client.assignments(name) == []
    assert client.resume(name)["state"] == "labelling"

    client.finish(name)
    first = client.answer_all(name, truth)
    assert first["budget"]["spent"] == 40

    for size in (210, 220):
        client.import_files([write(tmp_path / "more.jsonl", posts[:size])], name)
        until(lambda size=size: sum(row["origin"] in ("gold", "silver") for row in exported(client, name)) == size)

    with pytest.raises(Invalid, match="40 labels are spent"):
        client.reopen(name, 40)
    client.reopen(name, 60)
    second = client.answer_all(name, truth)
    assert second["budget"] == {"total": 60, "spent": 60, "reserved": 0, "audit": 2}
    assert second["model_id"] != first["model_id"]
    assert client.models(name)[-1]["labels"] == 58

    with pytest.raises(Conflict, match="60 gold labels"):
        client.delete_campaign(name)
    client.delete_campaign(name, confirm=name)
    with pytest.raises(NotFound):
        client.status(name)


def test_copies_are_paid_for_once_and_a_small_pool_ends_the_campaign(client, name, posts, truth, tiny_model, tmp_path):
    copies = [{"id": f"copy-{post['id']}", "text": post["text"]} for post in posts[:30]]
    retweets = [{"id": f"rt-{post['id']}", "text": f"RT @reader: {post['text']}"} for post in posts[:30]]
    client.import_files([write(tmp_path / "posts.jsonl", posts[:30] + copies + retweets)], name)
    client.create_campaign(
        name, name, ["offensive", "other"], 80, model=str(tiny_model), recipe="paper-active", audit=0
    )
    status = client.answer_all(name, lambda item: truth({"post_id": item["post_id"].split("-", 1)[-1]}))
    assert status["budget"]["spent"] == 30
    assert "Every post has been labelled" in status["stop_reason"]
    origins = {row["id"]: row["origin"] for row in exported(client, name)}
    for post in posts[:30]:
        assert origins[post["id"]] == origins[f"copy-{post['id']}"] != origins[f"rt-{post['id']}"]


def test_a_model_cannot_tell_who_is_named(client, name, example, truth, tiny_model, tmp_path):
    client.import_files(example / "posts.jsonl", name, example / "roster.csv")
    client.create_campaign(name, name, ["offensive", "other"], 30, model=str(tiny_model), audit=0)
    client.answer_all(name, truth)
    first, second = (person["name"] for person in client.roster(name)["politicians"][:2])
    texts = [f"{who} is a clown" for who in (first, second, f"#{second.split()[-1]}", "@someone", "Nobody")]
    client.download_model(name, tmp_path / "model")
    file = write(tmp_path / "texts.jsonl", [{"text": text} for text in texts])
    printed = CliRunner().invoke(cli, ["predict", str(tmp_path / "model"), str(file)]).stdout
    for predictions in (client.predict(name, texts), map(json.loads, printed.splitlines())):
        *named, other = (round(row["probabilities"]["offensive"], 5) for row in predictions)
        assert len(set(named)) == 1 and other != named[0]


def test_keywords_pick_the_first_posts(client, create, name):
    create(50, [{"name": "offensive", "keywords": ["IDIOT"]}, "other"], lockstep=True)
    [first] = until(lambda: client.assignments(name, 1))
    assert "idiot" in first["text"].lower()


def test_keywords_add_to_each_other_and_to_the_codebook(tmp_path):
    (book := tmp_path / "book.json").write_text('[{"name": "rude", "description": "Insults", "keywords": ["oaf"]}]')
    body = request_body(["Rude", "civil"], {"codebook": book, "keywords": ("RUDE=liar", "rude=fool")})
    assert body["labels"][0] == {"name": "Rude", "description": "Insults", "keywords": ["oaf", "liar", "fool"]}


def test_gold_from_a_file_costs_nothing(client, create, name, posts, tmp_path):
    given = [{"text": post["text"], "label": post["labels"][0].upper()} for post in posts[:80]]
    create(0, gold=write(tmp_path / "gold.jsonl", given))
    assert client.wait_for_model(name)["budget"]["spent"] == 0
    gold = {row["id"]: row["labels"] for row in exported(client, name) if row["origin"] == "gold"}
    assert gold == {post["id"]: post["labels"] for post in posts[:80]}


def test_a_labelled_file_may_have_a_row_for_each_label_and_names_with_commas(client, create, name, posts, tmp_path):
    labels = ["Abuse, personal", "Abuse, group", "Misc."]
    cells = [(0, labels[0]), (0, labels[2]), (0, labels[2]), (1, "|".join(labels[:2])), (2, labels[1])]
    with (file := tmp_path / "long.csv").open("w", newline="") as out:
        csv.writer(out).writerows([("id", "text", "label"), *((n, posts[n]["text"], cell) for n, cell in cells)])
    assert create(0, labels, gold=file, test=file, multi_label=True)["notes"] == []
    client.wait_for_model(name)
    assert [row["labels"] for row in exported(client, name)[:3]] == [labels[::2], labels[:2], labels[1:2]]
    assert [client.models(name)[-1]["test"]["classes"][label]["posts"] for label in labels] == [2, 2, 1]


def test_the_methods_do_not_count_erased_texts_as_learnt_from(client, name, posts, truth, tiny_model, tmp_path):
    own = [post | {"text": f"{post['text']} {name}"} for post in posts]  # erasing reaches every pool
    client.import_files(write(tmp_path / "posts.jsonl", own), name)
    gold = write(tmp_path / "gold.jsonl", own[:40])
    client.create_campaign(name, name, ["offensive", "other"], 5, model=str(tiny_model), gold=gold, audit=0)
    client.erase(name, posts=[own[0]["id"]])
    client.answer_all(name, truth)
    client.html_report(name, tmp_path / "report.html")
    assert "40 labelled beforehand, less 1 that had been erased" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("protocol", "trained_on"),
    [("reinit", [20, 40, 60]), ("update", [20, 20, 20]), ("two-step", [20, 40]), ("random", [60])],
)
def test_the_published_protocols(client, create, name, truth, protocol, trained_on):
    create(60, protocol=protocol, initial_size=20, audit=0, adapt="on" if protocol == "reinit" else "off")
    client.answer_all(name, truth)
    models = client.models(name)
    assert [model["training"]["stages"][-1]["examples"] for model in models] == trained_on
    assert models[-1]["training"]["adapted"] == (protocol == "reinit")
    first, *later = client.rounds(name)
    assert first["strategy"] == "random"
    assert {entry["learner"] for entry in later} == ({"none"} if protocol == "random" else {"deep"})


def test_an_updated_model_keeps_its_rounds_and_all_its_gold(client, create, name, truth):
    silver = {"self_training": "gold-silver", "silver_block": 10, "silver_iterations": 1}
    create(50, protocol="update", audit=0, adapt="off", **silver)
    client.set_budget(name, 30)
    client.answer_all(name, truth)
    models = client.models(name)
    assert [model["labels"] for model in models] == [10, 20, 30]
    assert [stage["examples"] for stage in models[-1]["training"]["stages"]] == [10, 30 + 10]


@pytest.mark.parametrize("lockstep", [False, True])
def test_even_the_first_picks_pay_once_for_a_text_and_its_like(client, name, posts, tiny_model, tmp_path, lockstep):
    longest = sorted(posts, key=lambda post: -len(post["text"]))
    few = [post for label in ("offensive", "other") for post in [p for p in longest if p["labels"] == [label]][:3]]
    rows = [{"id": f"{i}-{n}", "text": f"{post['text']} {n}"} for i, post in enumerate(few) for n in range(20)]
    client.import_files([write(tmp_path / "posts.jsonl", rows)], name)
    client.create_campaign(name, name, ["offensive", "other"], 50, model=str(tiny_model), audit=0, lockstep=lockstep)
    status = client.answer_all(name, lambda item: few[int(item["post_id"][0])]["labels"])
    assert status["budget"]["spent"] == len(few)


def test_erased_posts_are_no_examples_of_a_label(client, name, posts, truth, tiny_model, tmp_path):
    client.import_files(write(tmp_path / "posts.jsonl", [p | {"text": f"{p['text']} {name}"} for p in posts]), name)
    client.create_campaign(name, name, ["offensive", "other"], 100, model=str(tiny_model), strategy="random")
    given = {item["post_id"]: truth(item) for item in until(lambda: client.assignments(name, 30))}
    client.annotate(name, given)
    client.erase(name, [post for post, labels in given.items() if labels == ["offensive"]])
    with pytest.raises(Conflict, match="every answer so far is 'other' .leaving out erased"):
        client.finish(name)
    client.delete_campaign(name, confirm=name)


def test_a_target_score_stops_the_campaign(client, create, name, truth, posts, tmp_path):
    dev = write(tmp_path / "dev.jsonl", posts[-60:])
    create(200, protocol="reinit", initial_size=40, dev=dev, target=0.3, audit=0)
    status = client.answer_all(name, truth)
    assert (status["budget"]["spent"], status["stop_reason"]) == (40, "The dev score reached its target of 0.3.")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"budget": -5}, "budget: Must be between 0"),
        ({"budget": 0}, "no budget for training"),
        ({"labels": ["a"]}, "between 2 and 500 labels"),
        ({"labels": ["Rude", "rude "]}, "listed twice"),
        ({"labels": ["a|b", "a"], "multi_label": True}, "separates a post's labels"),
        ({"model": "/no/such/folder"}, "Unknown model"),
        ({"strategy": "cleverest"}, "strategy: Must be one of"),
        ({"target": 0.8}, "needs a dev file"),
        ({"since": "2030-01-01"}, "passes the filters"),
        ({"gold": [{"text": "Fine work today", "label": "praise"}]}, "Unknown label 'praise'"),
        ({"gold": [{"id": 7, "text": "Fine", "label": x} for x in ("other", "offensive")]}, "post 7 repeats"),
        ({"test": [{"text": "Fine work today"}]}, "label"),
    ],
)
def test_a_bad_campaign_gets_one_message_and_is_not_stored(client, create, name, tmp_path, changes, message):
    files = {role: write(tmp_path / "file.jsonl", changes[role]) for role in ("gold", "test") if role in changes}
    with pytest.raises(SterlingError, match=message) as caught:
        create(**{"budget": 50} | changes | files)
    assert "\n" not in str(caught.value)
    with pytest.raises(NotFound):
        client.status(name)


def test_a_source_of_one_label_is_refused(create, posts, tmp_path):
    source = {"file": write(tmp_path / "source.jsonl", posts[:40]), "mapping": {"other": "offensive"}}
    with pytest.raises(Invalid, match="Every source post has the same label"):
        create(0, sources=[source])


def test_an_empty_pool_is_refused(client, name):
    client.request("POST", "/pools", json={"name": name})
    with pytest.raises(Invalid, match="is empty"):
        client.create_campaign(name, name, ["a", "b"], 10)


def test_a_job_without_a_worker_says_so(new_stack, example, name):
    with new_stack(services=["coordinator", "ingest"]) as stack:
        client = stack.client()
        client.import_files([example / "posts.jsonl"], name)
        client.create_campaign(name, name, ["offensive", "other"], 50)
        assert "worker is running" in until(lambda: client.status(name)["warning"])
