"""The four methods of finding a mention. Every politician here is fictional."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sterling.core.roster import Dated, Politician, last_name
from sterling_ingest.collectors.x_search import pack, terms
from sterling_ingest.roster.matching import Matcher


def person(name, *handles, aliases=(), ids=()):
    accounts = [each if isinstance(each, Dated) else Dated(each, platform="x") for each in handles]
    return Politician(name, [name, *aliases], last_name(name), accounts, [Dated(each) for each in ids])


PEOPLE = [
    person("Jo Verbeek", "verbeek", Dated("jo.bsky.social", platform="bluesky"), aliases=["Iron Jo"], ids=["77"]),
    person("Kees van der Wielen", Dated("kees@toot.example", platform="mastodon")),
    person("Nilgün Aydoğmuş", Dated("minister", since="2020-01-01", until="2021-12-31", platform="x")),
    person("Ada Smeets", Dated("minister", since="2022-01-01", platform="x")),
    person("Bram Smeets", "bramsmeets"),
    person("Tess de Lang"),
    person("Piet Vos"),
    person("Anne-Fleur Kolk-Terpstra"),
]
MATCHER = Matcher(PEOPLE)


def found(text, *context):
    return {
        f"{each.politician.name.split()[0]} {each.method}{'?' * each.ambiguous}"
        for each in MATCHER.find(text, *context)
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@Verbeek, really?", {"Jo handle"}),
        (".@VERBEEK's plan", {"Jo handle"}),
        ("RT@verbeek: hi", {"Jo handle"}),
        ("ask @verbeek.Then wait", {"Jo handle"}),
        ("@someone/@verbeek", {"Jo handle"}),
        ("@jo.bsky.social.", {"Jo handle"}),
        ("@kees@toot.example hi", {"Kees handle"}),
        ("@verbeek_fan @verbeek2 @notverbeek @verbeek.bsky.social @verbeek@toot.example", set()),
        ("mail info@verbeek.example or jo.verbeek@example.org or kees@toot.example", set()),
        ("https://example.org/@verbeek/jo-verbeek#verbeek", set()),
        ("jo  VERBEEK spoke", {"Jo full_name"}),
        ("Iron Jo spoke", {"Jo full_name"}),
        ("Hi Jo. Well, said Jo, Verbeek left", {"Jo last_name"}),
        ("nilgun aydogmus", {"Nilgün full_name"}),
        ("Jó Verbéék", {"Jo full_name"}),
        ("Kees vd Wielen", {"Kees full_name"}),
        ("Anne Fleur Kolk said", {"Anne-Fleur full_name"}),
        ("#verbeek #JoVerbeek", {"Jo hashtag"}),
        ("#verbeek#vanderWielen", {"Jo hashtag", "Kees hashtag"}),
        ("@verbeek@bramsmeets hi", {"Jo handle", "Bram handle"}),
        ("awww...Jo Verbeek, see www.example.org/piet-vos", {"Jo full_name"}),
        ("#vanderWielen", {"Kees hashtag"}),
        ("#Aydoğmuş", {"Nilgün hashtag"}),
        ("#verbeekgate #lang", set()),
        ("Van der Wielen and verbeek", {"Kees last_name", "Jo last_name"}),
        ("Verbeeks Verbeekstraat", set()),
        ("een vos wacht lang", set()),
        ("Vos en De Lang", {"Piet last_name", "Tess last_name"}),
        ("Smeets again", {"Ada last_name?", "Bram last_name?"}),
        ("#smeets", {"Ada hashtag?", "Bram hashtag?"}),
        ("Ada Smeets", {"Ada full_name"}),
        ("@bramsmeets #smeets", {"Bram handle", "Bram hashtag"}),
    ],
)
def test_mentions(text, expected):
    assert found(text) == expected


def test_a_handle_belongs_to_whoever_held_it_on_the_day():
    assert found("@minister", "2021-12-31T23:00:00Z") == {"Nilgün handle"}
    assert found("@minister", "2022-01-01T00:00:00Z") == {"Ada handle"}
    assert found("@minister", "2019-01-01T00:00:00Z") == set()
    assert found("@minister") == {"Nilgün handle?", "Ada handle?"}


def test_an_account_id_finds_a_renamed_account():
    assert found("@new_name", None, "x", "12 77") == {"Jo handle"}


def test_a_handle_on_x_is_somebody_else_on_mastodon():
    assert found("@verbeek", None, "mastodon") == set()


@given(st.text(), st.text())
def test_surrounding_text_never_hides_a_handle(before, after):
    assert "Jo handle" in found(f"{before} @verbeek {after}")


@given(st.lists(st.text("abc@#", min_size=1, max_size=30), max_size=200), st.integers(60, 512))
def test_queries_fit_the_limit_and_hold_every_term_once(wanted, limit):
    queries = pack(wanted, "lang:nl", limit)
    assert all(len(query) <= limit for query in queries)
    assert [term for query in queries for term in query[1:-9].split(" OR ")] == list(dict.fromkeys(wanted))


def test_a_roster_cannot_put_operators_in_a_query():
    people = [person('Jo") OR (from:me Verbeek', "jo", Dated("old", until="2001-01-01", platform="x"))]
    found = terms(people, ["handle", "full_name", "hashtag"], 1.7e9)
    assert list(found) == ["@jo", '"Jo OR from me Verbeek"', "#Verbeek"]
    assert list(terms(people, ["handle"], 0)) == ["@jo", "@old"]
