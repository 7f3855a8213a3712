"""Invitations, sessions, roles, revocation, and what keeps other sites out of the pages."""

import re
from urllib.parse import urlsplit

import pytest
import sqlalchemy as sa
from desk import Desk

from sterling.store.tables.people import tokens
from sterling_coordinator.people import accounts

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def signed_in(app, secret):
    """A browser, and the header that its pages send."""
    browser = app.test_client()
    assert browser.post("/sign-in", data={"token": secret.rpartition("/")[2]}).status_code == 303
    page = browser.get("/", follow_redirects=True).text
    return browser, {"X-CSRF-Token": re.search(r'data-csrf="(\w+)"', page)[1]}


def test_a_link_survives_previews_works_once_and_expires(app, ctx):
    desk = Desk(app)
    link = desk.admin("POST", "/people", name="Ann", campaigns=[desk.name])["link"]
    secret, stranger = link.rpartition("/")[2], app.test_client()
    assert [stranger.get(urlsplit(link).path).status_code for _ in range(2)] == [200, 200]
    assert stranger.get("/api/v1/me", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    browser, _ = signed_in(app, link)
    assert browser.get("/api/v1/me").json["name"] == "Ann"
    cookie = browser.get_cookie("sterling_session")
    assert (cookie.http_only, cookie.same_site) == (True, "Lax")
    assert "has been used" in stranger.get(urlsplit(link).path).text
    assert stranger.post("/sign-in", data={"token": secret}).status_code == 401
    with ctx.db.write() as conn:
        assert cookie.value not in str(conn.execute(sa.select(tokens)).all())
        conn.execute(tokens.update().where(tokens.c.kind == "session").values(expires_at=1))
    assert browser.get("/").location == "/sign-in"
    assert "already somebody" in desk.admin("POST", "/people", 409, name="Ann")


def test_the_first_link_is_offered_until_an_admin_has_signed_in(app, ctx):
    browser, proof = signed_in(app, accounts.first_link(ctx))
    assert accounts.first_link(ctx) is None
    assert browser.post("/sign-out", headers=proof).status_code == 204
    assert accounts.first_link(ctx)


def test_an_annotator_cannot_export_see_others_answers_or_reach_another_campaign(app):
    desk, other = Desk(app), Desk(app)
    ann, bo = desk.join(), desk.join()
    bo.label(3)
    assert ann("GET", "annotations")["annotations"] == []
    for path in ("export", "agreement", "disagreements", "doubtful", "team", "rounds", "", "/people"):
        assert "admin" in ann("GET", path, 403)
    assert "admin" in ann("GET", "annotations", 403, everyone=True)
    browser, _ = signed_in(app, ann.token)
    assert browser.get(f"/campaigns/{desk.name}/answers?everyone=1").status_code == 403
    for name in (other.name, "no-such-campaign"):
        assert "not an annotator" in ann("POST", f"/campaigns/{name}/assignments", 403)
        assert browser.get(f"/campaigns/{name}/label").status_code == 403
    assert [campaign["name"] for campaign in ann("GET", "/me")["campaigns"]] == [desk.name]


def test_revoking_a_token_ends_its_sessions_and_removing_a_person_keeps_their_answers(app):
    desk = Desk(app)
    ann, bo = desk.join(), desk.join()
    browser, _ = signed_in(app, ann.token)
    [listed] = [person for person in desk.admin("GET", "/people")["people"] if person["id"] == ann.person["id"]]
    desk.admin("DELETE", f"/tokens/{next(token['id'] for token in listed['tokens'] if token['kind'] == 'api')}")
    assert (ann.request("GET", "/me").status_code, browser.get("/api/v1/me").status_code) == (401, 401)
    bo.answer(bo.take(3)[:1])
    desk.admin("DELETE", f"/people/{bo.person['id']}")
    assert (bo.request("GET", "/me").status_code, desk.spend()) == (401, (1, 0))
    assert "stays an admin" in desk.admin("DELETE", "/people/1", 409)


def test_a_cookie_alone_changes_nothing(app):
    desk = Desk(app)
    (browser, proof), (_, anothers) = signed_in(app, desk.admin.token), signed_in(app, desk.admin.token)
    changing = [
        (rule, method) for rule in app.url_map.iter_rules() for method in rule.methods - {"GET", "HEAD", "OPTIONS"}
    ]
    for rule, method in changing:
        if (url := re.sub(r"<[^>]+>", "1", rule.rule)) != "/sign-in":
            for headers in ({}, anothers):
                assert browser.open(url, method=method, headers=headers).status_code == 403, (method, url)
    assert browser.post(f"/api/v1/campaigns/{desk.name}/pause", headers=proof).json["state"] == "paused"
    elsewhere = {"Origin": "http://elsewhere.example"}
    assert app.test_client().post("/sign-in", data={"token": desk.admin.token}, headers=elsewhere).status_code == 403


def test_every_page_has_a_strict_policy_and_shows_users_text_as_text(app):
    markup = "<script>x</script>\"'><i style=''>"
    desk = Desk(app, budget=10, overlap=1, labels=(markup, "b"), texts={i: f"{markup} {i}" for i in range(120)})
    ann = desk.join(f"Ann {markup}")
    desk.admin.answer(desk.admin.take(4), [markup], note=markup)
    ann.answer(ann.take(4), ["b"])
    desk.admin("PATCH", "labels/1", description=markup, keywords=[markup])
    browser, _ = signed_in(app, desk.admin.token)
    inside = ["", "/label", "/search?q=script", "/answers?everyone=1", "/codebook", "/team", "/review", "/results"]
    urls = ["/", "/people", "/import", "/new-campaign", f"/pools/{desk.name}", "/sign-in", "/nowhere"]

    def check(url):
        page = browser.get(url)
        assert page.status_code == (404 if url == "/nowhere" else 200), url
        assert page.headers["Content-Security-Policy"].startswith("default-src 'none'; script-src 'self'; ")
        assert "unsafe" not in page.headers["Content-Security-Policy"]
        assert not re.search(r"<script>|<style|<i |<[^>]* (style|on\w+)=\"", page.text), url

    for url in urls + [f"/campaigns/{desk.name}{path}" for path in inside]:
        check(url)
    desk.admin("PUT", f"gold/{desk.admin('GET', 'disagreements')['posts'][0]['gold_id']}", labels=["b"])
    while desk.status()["state"] != "done":
        ann.label(5)
        desk.work(train=True)
    check(f"/campaigns/{desk.name}/results?by=month")
