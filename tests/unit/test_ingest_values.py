"""Cells as people and programs write them."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sterling_ingest import dates, values


def never(written):
    raise AssertionError(f"{written} is not ambiguous")


@pytest.mark.parametrize(
    "written",
    [
        "2024-03-21T09:30:00Z",
        "2024-03-21 09:30:00",
        "2024-03-21T15:00:00.123+05:30",
        "2024-03-21 11:30 UTC+2",
        "2024/03/21 09:30",
        "Thu Mar 21 09:30:00 +0000 2024",
        "Thu, 21 Mar 2024 10:30:00 CET",
        "21/03/2024 09:30",
        "3/21/24 9:30 AM",
        "21 maart 2024 om 09:30",
        "21. März 2024 09:30",
        1711013400,
        202403210930,
        "20240321093000",
        "1711013400000",
        45372.395833333336,
        datetime(2024, 3, 21, 9, 30),
    ],
)
def test_date_spellings(written):
    assert dates.parse(written, never) == "2024-03-21T09:30:00Z"


def test_only_a_date_that_reads_both_ways_needs_an_order():
    assert dates.parse("01/02/2024", lambda _: True) == "2024-02-01T00:00:00Z"
    assert dates.parse("01/02/2024", lambda _: False) == "2024-01-02T00:00:00Z"
    assert dates.parse("01.02.2024", never) == "2024-02-01T00:00:00Z"
    assert dates.parse("2024/01/02", never) == "2024-01-02T00:00:00Z"


@pytest.mark.parametrize("written", ["yesterday", "09:30", "March", "12", "2024", "2024-13-45", "21 Mar 2024 9:30 XYZ"])
def test_part_of_a_date_is_not_filled_in(written):
    with pytest.raises(ValueError):
        dates.parse(written, never)


@given(st.text("0123456789 -/.:+TZeMarUC,", max_size=30) | st.floats() | st.integers())
def test_a_date_is_read_or_refused(written):
    try:
        assert len(dates.parse(written, lambda _: True)) == 20
    except ValueError:
        assert dates.settles_order(written) in (True, False, None)


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        ("joy", ["joy"]),
        ("joy; anger|fear,joy", ["joy", "anger", "fear"]),
        ("['joy', 'anger']", ["joy", "anger"]),
        ('["joy"]', ["joy"]),
        ("[]", []),
        ([], []),
        ("ｊｏｙ.", ["joy"]),
        ("none", ["none"]),
        ("None", ["None"]),
        (0, ["0"]),
        (1.0, ["1"]),
        ("1.0", ["1"]),
        (False, ["false"]),
        ("-1.0", ["-1"]),
        ([0, 1, 0], ["[0 1 0]"]),
        ([0, 1], ["0", "1"]),
        ("", None),
        (float("nan"), None),
        ([[0, 4, "PERSON"]], None),
    ],
)
def test_labels(cell, labels):
    assert values.labels(cell) == labels


def test_entities_are_undone_once_and_links_are_left_alone():
    assert (
        values.unescape("a &amp;amp; b &lt;3 &#39;x&#39; ?a=1&copy=2 &nope;") == "a &amp; b <3 'x' ?a=1&copy=2 &nope;"
    )


@pytest.mark.parametrize("cell", [1234, 1234.0, "1234", " 1234 ", "'1234", '="1234"', "1234.0"])
def test_ids_lose_their_spreadsheet_wrapping(cell):
    assert values.identifier(cell) == "1234"


@pytest.mark.parametrize("cell", ["1.2E+18", "1,38024E+18", "1e+18", 1.380242611781386e18])
def test_rounded_ids_are_recognised(cell):
    assert values.is_rounded(values.identifier(cell))


def test_language_is_taken_from_the_file_or_else_from_the_text():
    assert values.language("pt-BR", "What a plan") == "pt"
    assert values.language(None, "@someone_english Dit is echt een heel slecht plan van het kabinet") == "nl"
