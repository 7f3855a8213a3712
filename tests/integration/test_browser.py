"""The pages in real Chromium."""

import csv
import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import until

from sterling import example

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright:
        installed = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
        browser = playwright.chromium.launch(executable_path=next(installed, None))
        yield browser
        browser.close()


@pytest.fixture
def sign_in(chromium):
    """Opens a link in a browser of its own. A script error or a breach of the security policy fails the test."""
    contexts, errors = [], []

    def open_link(link, **options):
        contexts.append(context := chromium.new_context(**options))
        context.set_default_timeout(120_000)
        context.on("weberror", lambda error: errors.append(error.error))
        context.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else errors.append(dialog.message))
        page.goto(link)
        with page.expect_navigation():
            page.get_by_role("button", name="Sign in").press("Enter")
        return page

    yield open_link
    for context in contexts:
        context.close()
    assert not errors


@pytest.fixture
def admin(stack):
    return stack.client()


@pytest.fixture
def campaign(admin, name, tiny_model, tmp_path):
    """Makes a campaign on these texts, and removes it afterwards so that the shared stack rests."""

    def make(texts=None, labels=("rude", "civil"), **options):
        texts = texts or [f"Remark number {number} on the harbour bill" for number in range(60)]
        (file := tmp_path / "posts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
        admin.import_files(file, name, roster=example.ROSTER)
        settings = {"model": str(tiny_model), "adapt": "off", "all_posts": True, "strategy": "random"}
        admin.create_campaign(name, name, labels, 1000, **settings | options)

    yield make
    admin.delete_campaign(name, confirm=name)


@pytest.fixture
def annotator(admin, name, sign_in):
    def join(person="Ann", **options):
        page = sign_in(admin.invite(f"{person} {name}", [name])["link"], **options)
        expect(page.get_by_text("can be abusive")).to_be_visible()
        expect(page.get_by_role("button", name="Show the first post")).to_be_focused()
        assert shown(page, wait=False) == ""
        page.keyboard.press("Enter")
        return page

    return join


def shown(page, wait=True):
    if wait:
        page.locator("#text").wait_for()
    return page.locator("#text").text_content()


def press(page, *keys):
    """Gives the text that was on screen."""
    text = shown(page)
    for key in keys:
        page.keyboard.press(key)
    return text


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def stored(admin, name):
    return {row["text"]: row for row in admin.annotations(name, everyone=True, count=1000)["annotations"]}


def test_from_the_first_start_to_a_download(new_stack, sign_in, tiny_model):
    truth = {post["text"]: post["labels"] for post in map(json.loads, example.POSTS.read_text().splitlines())}
    with new_stack() as stack:
        page = sign_in(stack.client().sign_in_link("admin"))  # the link that `sterling serve` prints
        page.get_by_role("button", name="Load the example").click()
        page.get_by_label("Budget").first.fill("40")
        page.get_by_text("More settings").click()
        page.locator("summary", has_text=re.compile("^Model$")).click()
        page.locator("[name=model]").fill(str(tiny_model))
        page.locator("[name=adapt]").select_option("off")
        page.locator("[name=recipe]").select_option("paper-active")  # few steps
        page.get_by_role("button", name="Create the campaign").click()
        page.get_by_role("link", name="Start labelling").click()
        page.get_by_role("button", name="Show the first post").click()
        for answered in range(1, 41):
            page.keyboard.press("1" if truth[shown(page)] == ["offensive"] else "2")
            expect(page.locator("#tally")).to_contain_text(f"You {answered} ")
        page.get_by_role("link", name="See the results").click()
        expect(page.get_by_text("8 random posts were labelled blind")).to_be_visible()
        expect(page.locator(".chart svg")).to_have_count(3)
        page.get_by_label("Guaranteed precision").fill("0.99")
        page.get_by_role("button", name="Download").click()
        expect(page.locator("#downloads .notice")).to_contain_text("guarantee")
        page.get_by_label("Guaranteed precision").clear()
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
        assert [sum(row["origin"] == origin for row in rows) for origin in ("gold", "silver")] == [40, 264]
        page.get_by_label("Precision of").fill("0.99")
        with page.expect_event("dialog") as question:
            page.get_by_role("button", name="Draw a check").click()
        size = re.match(r"This check takes (\d+) labels", question.value.message)[1]
        page.wait_for_url("**/label")
        page.get_by_role("link", name="Overview").click()
        expect(page.locator("#figures")).to_contain_text(f"40 of {40 + int(size)}")
        expect(page.locator(".chart svg")).to_be_visible()


def test_an_upload_is_previewed_and_its_columns_can_be_chosen(admin, name, sign_in, tmp_path):
    (file := tmp_path / f"{name}.csv").write_text("Kop,Inhoud\nOne,Well said @QuillfeatherMP\nTwo,Nothing to add\n")
    page = sign_in(admin.sign_in_link("admin"))
    page.goto(f"{admin.url}/import")
    page.locator("[name=roster]").set_input_files(example.ROSTER)
    page.locator("[name=file]").set_input_files(file)
    expect(page.get_by_role("row").filter(has_text="Well said")).to_contain_text("Petunia Quillfeather")
    page.get_by_text("Read it differently").click()
    for column, outcome in (("Nope", ".notice.bad"), ("Kop", ".chip")):
        page.get_by_label("Author column").fill(column)
        page.keyboard.press("Tab")
        expect(page.locator(outcome).filter(has_text=column)).to_be_visible()
    page.get_by_role("button", name="Import").click()
    expect(page.get_by_text("Of 2 rows, 2 were stored")).to_be_visible()
    assert admin.pool(name)["mentioning"] == 1
    page.get_by_text("Delete the pool").click()
    page.get_by_label("Type its name").fill(name)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{admin.url}/")
    assert name not in [pool["name"] for pool in admin.pools()]


def test_two_annotators_at_once_and_an_admin_who_settles(admin, name, campaign, annotator, sign_in):
    campaign(overlap=0.25)
    ann, bo = annotator("Ann"), annotator("Bo", viewport={"width": 375, "height": 700}, has_touch=True, is_mobile=True)
    anns, bos = [], []
    for _ in range(14):
        anns.append(press(ann, "1"))
        bos.append(shown(bo))
        bo.get_by_role("button", name="civil").tap()
        saved(ann), saved(bo)
        bo.wait_for_timeout(350)  # any quicker, and the next tap counts as half of a double tap
    both = set(anns) & set(bos)
    assert len(set(anns)) == len(set(bos)) == 14 and 1 <= len(both) <= (28 - len(both)) / 4
    assert admin.status(name)["budget"]["spent"] == 28
    assert bo.evaluate("document.documentElement.scrollWidth <= 375")
    page = sign_in(admin.sign_in_link("admin"))
    page.goto(f"{admin.url}/campaigns/{name}/review")
    page.get_by_role("button", name="civil").first.click()
    expect(page.get_by_text("Saved")).to_be_visible()
    assert admin.disagreements(name)["total"] == len(both) - 1


def test_keyboard_only_with_many_labels(admin, name, campaign, annotator):
    campaign(labels=[f"topic {number}" for number in range(39)] + ["transport"], multi_label=True)
    page = annotator()
    first = press(page, "1", "q", "/", *"ransp", "Enter", "Shift+Digit3", "n", *"s1u", "Enter", "Enter")
    skipped, undone = press(page, "s"), press(page, "2", "Enter")
    saved(page)
    page.keyboard.press("u")
    assert press(page, "2", "3", "Enter") == undone
    none = press(page, "Enter")
    saved(page)
    rows = stored(admin, name)
    assert [rows[first][key] for key in ("labels", "confidence", "note")] == [
        ["topic 0", "topic 10", "transport"],
        3,
        "s1u",
    ]
    assert [rows[text]["kind"] for text in (skipped, none)] == ["skip", "paid"]
    assert [row["labels"] for row in (*rows[undone]["earlier"], rows[undone])] == [["topic 1"], ["topic 2"]]
    assert admin.status(name)["budget"]["spent"] == 3


def test_many_labels_fit_a_laptops_screen(campaign, annotator):
    campaign(labels=["disappointment", *(f"topic {number}" for number in range(27))], multi_label=True)
    shown(page := annotator(viewport={"width": 1280, "height": 800}))
    expect(page.get_by_role("button", name="topic 26")).to_be_in_viewport(ratio=1)


def test_long_label_names_stay_in_their_buttons_on_a_phone(campaign, annotator):
    campaign(labels=[f"Foreign trade and international affairs {number}" for number in range(12)])
    shown(page := annotator(viewport={"width": 375, "height": 667}, has_touch=True, is_mobile=True))
    assert page.locator(".labels button").evaluate_all("all => all.every(b => b.scrollHeight <= b.clientHeight)")
    assert page.locator("#post").bounding_box()["height"] >= 190


def test_signing_out_leaves_the_page_and_gives_the_posts_back(admin, name, campaign, annotator):
    campaign()
    shown(page := annotator())
    assert admin.status(name)["budget"]["reserved"]
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/sign-in*")
    assert admin.status(name)["budget"]["reserved"] == 0


def test_a_connection_that_drops_loses_no_answer_and_counts_none_twice(admin, name, campaign, annotator):
    campaign()
    page = annotator()
    context, url = page.context, page.url

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    context.route("**/annotations", lose_the_reply)
    texts = [press(page, "1")]
    expect(page.locator("#saving")).to_contain_text("1 kept on this device")
    assert admin.status(name)["budget"]["spent"] == 1  # committed, but the page does not know
    context.unroute_all(behavior="wait")
    context.route("**/annotations", lambda route: route.abort())
    page.reload()
    texts += [press(page, "2"), press(page, "1")]
    expect(page.locator("#saving")).to_contain_text("3 kept on this device")
    page.close()
    context.unroute_all(behavior="wait")
    page = context.new_page()
    page.goto(url)
    saved(page)
    shown(page)
    context.set_offline(True)
    texts.append(press(page, "2"))
    expect(page.locator("#saving")).to_contain_text("No connection")
    context.set_offline(False)
    saved(page)
    rows = stored(admin, name)
    assert [(rows[text]["labels"], rows[text]["earlier"]) for text in texts] == [(["rude"], []), (["civil"], [])] * 2
    assert admin.status(name)["budget"]["spent"] == 4


def test_posts_are_shown_as_they_were_written(campaign, annotator):
    script = "<script>alert(1)</script><img src=x onerror=alert(2)> 👩‍👩‍👧 @QuillfeatherMP & co"
    arabic = "@QuillfeatherMP هذا الجسر لن يفتح أبدا!"
    campaign([script, arabic, "Very long. " * 400 + "x" * 300])
    page, seen = annotator(), {}
    for _ in range(3):
        seen[shown(page)] = page.locator("#text mark").all_text_contents(), page.locator("#text").get_attribute("dir")
        expect(page.get_by_role("button", name="civil")).to_be_in_viewport()
        assert page.locator("#post").evaluate("post => post.scrollWidth <= post.clientWidth")
        page.keyboard.press("2")
    assert (seen[script], seen[arabic]) == ((["@QuillfeatherMP"], "ltr"), (["@QuillfeatherMP"], "rtl"))
    saved(page)
    page.get_by_role("link", name="Answers").click()
    expect(page.get_by_text(script)).to_be_visible()


def test_the_model_suggests_finds_similar_posts_and_doubts_a_wrong_label(admin, name, campaign, annotator):
    foods, trains = (
        ["soup", "bread", "cheese", "cake", "rice", "stew"],
        ["train", "tram", "bus", "ferry", "coach", "taxi"],
    )
    texts = [f"This {how} {what} tastes delicious" for how in ("warm", "fresh", "spicy", "sweet") for what in foods]
    texts += [f"The {how} {what} is delayed again" for how in ("early", "last", "night", "express") for what in trains]
    campaign(texts, ["food", "travel"], strategy=None, suggestions=True, overlap=0)
    ids = {
        post["text"]: post["post_id"] for word in ("tastes", "delayed") for post in admin.search(name, word)["posts"]
    }
    given = {ids[text]: "food" if "tastes" in text else "travel" for text in texts[:14] + texts[24:38]}
    admin.annotate(name, given | {ids[texts[0]]: "travel"})
    until(lambda: any(entry["learner"] != "none" for entry in admin.rounds(name)))  # the posts are embedded
    assert [(case["text"], case["suggested"]) for case in admin.doubtful(name)["posts"]] == [(texts[0], ["food"])]
    assert all("delayed" in post["text"] for post in admin.search(name, like=ids[texts[24]], count=5)["posts"])

    page = annotator()
    right = "food" if "tastes" in shown(page) else "travel"
    expect(page.locator("#suggestion")).to_have_text(f"The model says: {right}")
    accepted = press(page, "Enter")
    saved(page)
    page.keyboard.press("f")
    hit = page.locator("form[data-post]").first
    hit.get_by_role("button", name="food").click()
    expect(hit).to_contain_text("Saved")
    rows = stored(admin, name)
    assert (rows[accepted]["labels"], rows[hit.locator(".text").text_content()]["labels"]) == ([right], ["food"])


def test_an_admin_invites_runs_a_pilot_and_changes_the_codebook(admin, name, campaign, sign_in):
    campaign(pilot=2)
    page = sign_in(admin.sign_in_link("admin"))
    page.goto(f"{admin.url}/campaigns/{name}/team")
    page.get_by_label("Invite an annotator").fill(f"Cy {name}")
    page.keyboard.press("Enter")
    expect(page.locator("#secret")).to_be_visible()
    guest = sign_in(page.get_by_label("Link or token").input_value())
    guest.get_by_role("button", name="Show the first post").click()
    first = press(guest, "1")
    press(guest, "2")
    expect(guest.get_by_text("You have finished the pilot")).to_be_visible()

    page.goto(f"{admin.url}/campaigns/{name}/codebook")
    page.get_by_text("Edit rude").click()
    page.get_by_label("Name").first.fill("insulting")
    page.keyboard.press("Enter")
    expect(page.get_by_text("formerly rude")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    with page.expect_navigation():
        page.get_by_role("button", name="End the pilot").click()
    press(guest, "1")  # by its former name
    expect(page.locator("#figures")).to_contain_text("1 of 1,000")
    guest.get_by_role("link", name="Show the new version").click()
    expect(guest.get_by_role("button", name="insulting")).to_be_visible()
    guest.get_by_role("link", name="Answers").click()
    row = guest.locator("form[data-post]").filter(has_text=first)
    row.get_by_role("button", name="civil").click()
    expect(row).to_contain_text("Saved")
    assert admin.status(name)["counts"] == {"insulting": 1, "civil": 2}
