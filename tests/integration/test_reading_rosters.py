"""Rosters as people keep them. Every politician here is fictional."""

import json

import pytest

from sterling.core.errors import Invalid
from sterling_ingest.roster.matching import Matcher
from sterling_ingest.roster.reading import read_roster


@pytest.fixture
def read(tmp_path):
    def read(content, name="roster.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_roster(tmp_path / name, **options)

    return read


def handles(person):
    return [(handle.platform, handle.value) for handle in person.handles]


@pytest.mark.parametrize(
    "content",
    [
        "name,handle,party\nRené van der Wielen,@rvdw,Green\n",
        "\ufeffNaam;Twitter;Partij\r\nRené van der Wielen;rvdw;Green\r\n",
        "Members 2024\n\nFull name\tX handle\tParty\nDr. René van der Wielen \t@@rvdw\tGreen\n".encode("utf-16"),
        "voornaam,tussenvoegsel,achternaam,link,fractie\nRené,van der,Wielen,https://x.com/rvdw?s=20,Green\n",
        'name,twitter,party\n"Wielen, René van der",twitter.com/rvdw/,Green\n',
        "Vorname;Name;Twitter;Partei\nRené;van der Wielen;@rvdw;Green\n",
        "naam,tussenvoegsel,voornaam,twitter_personal,partij\nWielen,van der,René,rvdw,Green\n",
        "naam,tussenvoegsel,voornaam,twitter,partij\nvan der Wielen,van der,René,rvdw,Green\n",
        "Nombre,Apellidos,Twitter,Partido\nRené,van der Wielen,rvdw,Green\n",
        'name,handle,party\n"The Rt Hon Sir René van der Wielen III, MSc",@rvdw,Green\n',
        "name,handle,party\nDr. med. René van der Wielen,@rvdw,Green\n",
        json.dumps([{"name": "René van der Wielen", "handles": ["@rvdw"], "party": "Green"}]),
    ],
)
def test_every_form_gives_the_same_politician(read, content):
    (person,) = read(content).politicians
    assert (person.name, person.last_name, person.party()) == ("René van der Wielen", "van der Wielen", "Green")
    assert (handles(person), person.extra) == ([("x", "rvdw")], {})


def test_a_first_name_in_brackets_stands_for_the_initials(read):
    people = read("name;party\nWielen, R.J. van der (René);A\nB. Oakmoor (GreenLeft);A\nAda Finch (Greens);A\n")
    assert [person.full_names[1:] for person in people.politicians] == [["René van der Wielen"], [], []]


@pytest.mark.parametrize(
    ("content", "found", "not_found"),
    [
        ("first_name,last_name,nickname\nCharles,Oakmoor,Chuck\n", "Chuck Oakmoor", "Chuck it in the bin"),
        ('name\n"Charles ""Chuck"" Oakmoor"\n', "Chuck Oakmoor", "Chuck it in the bin"),
        ("name,nickname\nAda Oakmoor-Finch,AOF\n", "AOF spoke", "Ada spoke"),
        ("name\nSen. Mark R. Oakmoor\n", "mark oakmoor", "Mark my words"),
        ("name\nIng-Marie Oakmoor\n", "Ing-Marie Oakmoor", "Marie Oakmoor"),
        ('name\n"Oakmoor (Northam), Carl"\n', "Carl Oakmoor", "Northam Oakmoor"),
        ("name,last_name\nAda Müller,Mueller\nJo Vos,Vos\n", "Ada Müller", "Ada"),
        ("name\nPhil de Wielen\n", "Phil de Wielen", "de Wielen"),
        ("nombre,apellidos\nPedro,Robledo Pérez-Almonte\n", "Pedro Robledo", "mi primo Pedro"),
    ],
)
def test_a_full_name_is_found_as_people_say_it(read, content, found, not_found):
    matcher = Matcher(read(content).politicians)
    assert [mention.method for mention in matcher.find(found)] == ["full_name"]
    assert "full_name" not in [mention.method for mention in matcher.find(not_found)]


@pytest.mark.parametrize("month", ["2022-03", "March 2022", "03/2022", "maart 2022"])
def test_a_month_lasts_to_its_end(read, month):
    [handle] = read(f"handle,from,until\n@jo,{month},{month}\n").politicians[0].handles
    days = "2022-02-28", "2022-03-01", "2022-03-31", "2022-04-01"
    assert [handle.holds(day) for day in days] == [False, True, True, False]


def test_namesakes_that_are_joined_despite_a_difference_are_reported(read):
    roster = read("name,handle,party,state\nMo Finch,@mo_north,Green,North\nMo Finch,@mo_south,Green,South\n")
    assert roster.doubts == ["line 3: Mo Finch is listed again with another state, and is taken to be one person"]


def test_handles_are_found_under_any_header_or_none(read):
    for content in ("Id,Label,timeset,partij\n@@jo,@@jo,,g\n@ada,,,b\n", "@jo\n@ada\n"):
        people = read(content).politicians
        assert [(person.name, person.full_names, handles(person)) for person in people] == [
            ("jo", [], [("x", "jo")]),
            ("ada", [], [("x", "ada")]),
        ]


def test_doubtful_entries_are_reported_and_not_used(read):
    roster = read("name,twitter,twitter_id\nJo Vos,-,\nAda Smeets,Ada Smeets,1.2E+18\nBo Kolk,@bo,\nCas Kolk,@Bo,\n")
    assert [handles(person) + person.account_ids for person in roster.politicians[:2]] == [[], []]
    doubts = "\n".join(roster.doubts)
    for expected in ("line 2: Jo Vos has no account", "line 3: 'Ada Smeets'", "rounded", "Bo Kolk and Cas Kolk"):
        assert expected in doubts


def test_several_accounts_aliases_and_other_columns(read):
    (person,) = read(
        "name,twitter,bluesky,mastodon,twitter_id,aliases,gender,instagram\n"
        "Jo Vos,@jo @minjo,https://bsky.app/profile/jo.example,https://toot.example/@jo,77,Iron Jo; Joke Vos,f,@pic\n"
        "Jo Vos,@jo_private,did:plc:jo,,,,\n"
    ).politicians
    assert handles(person) == [
        *(("x", "jo"), ("x", "minjo"), ("bluesky", "jo.example"), ("mastodon", "jo@toot.example"), ("x", "jo_private"))
    ]
    assert [account.value for account in person.account_ids] == ["77", "did:plc:jo"]
    assert (person.full_names, person.extra) == (
        ["Jo Vos", "Iron Jo", "Joke Vos"],
        {"gender": "f", "instagram": "@pic"},
    )


def test_dated_rows_give_the_party_on_the_day(read):
    (person,) = read(
        "name,handle,party,from,until\nJo Vos,@new,Blue,01/02/2022,\nJo Vos,@old,Green,2019,31/01/2022\n"
    ).politicians
    days = ("2018-06-01", "2022-01-31T23:00:00Z", "2022-02-01T00:00:00Z", None)
    assert [person.party(day) for day in days] == [None, "Green", "Blue", "Blue"]
    assert [(handle.since, handle.until) for handle in person.handles] == [
        ("2022-02-01", None),
        ("2019-01-01", "2022-01-31"),
    ]


def test_namesakes_in_two_parties_stay_two_people(read):
    roster = read("name,party\nJo Vos,Green\nJo Vos,Blue\nAda Kolk,BLUE.\nBo Kolk,Blue\n")
    assert [(person.name, person.party()) for person in roster.politicians[:3]] == [
        ("Jo Vos", "Green"),
        ("Jo Vos (Blue)", "Blue"),
        ("Ada Kolk", "Blue"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "lists nobody"),
        ("name,party\n", "lists nobody"),
        ("id,text\n1,hello\n", "needs a column of names or of handles"),
        ("a,b\n1,2\n", "the columns are: a, b"),
        ("name,party,from\nJo Vos,Green,01/02/2020\n", "line 2: the date 01/02/2020 .* --date-order"),
    ],
)
def test_refusals_name_the_cause(read, content, message):
    with pytest.raises(Invalid, match=message):
        read(content)
