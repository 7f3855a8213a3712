"""Files as people and programs save them all give the same posts, and bad ones one clear message."""

import csv
import gzip
import io
import json
import tarfile
import zipfile
from datetime import datetime

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sterling.core.errors import Invalid
from sterling.core.reading import Reading
from sterling_ingest import limits
from sterling_ingest.files.sources import zstd
from sterling_ingest.items import Post, SetAside
from sterling_ingest.reading import Reader, read_posts

HEADER = ["id", "text", "created_at", "author", "label", "topic"]
ROWS = [
    ["1380000000000000011", 'Één "goed" plan; echt, René', "2024-01-02T09:30:00Z", "ann", "other", "tax"],
    ["1380000000000000012", "@jo you fool\nand a liar", "2024-03-21T10:00:00Z", "bob", "offensive", "farms"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS).encode()


def table(rows=(HEADER, *ROWS), **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def dated(*days):
    return table([HEADER, *([*row[:2], day, *row[3:]] for row, day in zip(ROWS, days, strict=True))])


def zipped(**members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(content):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo("./posts.csv")).size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def workbook(rows, corner=None):
    with xlsxwriter.Workbook(packed := io.BytesIO(), {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_worksheet("empty")
        book.add_worksheet("about").write(0, 0, "Collected in spring")
        sheet = book.add_worksheet("posts")
        for number, row in enumerate(rows, 2):
            sheet.write_row(number, 1, row)
        if corner:
            sheet.write(*corner, "stray")
    return packed.getvalue()


def parquet():
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), packed := io.BytesIO())
    return packed.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="upload", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(Reader(tmp_path / name, Reading(**options), name))

    return read


SAVED = {
    "csv": table(),
    "tsv": table(delimiter="\t"),
    "excel utf-8": table(delimiter=";").encode("utf-8-sig"),
    "excel unicode text": table(delimiter="\t").encode("utf-16"),
    "excel ansi": table(delimiter=";").encode("cp1252"),
    "old mac line ends": table(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "sep line": "sep=|\n" + table(delimiter="|"),
    "title rows": table([["Posts"], [], ["Exported", "today"], HEADER, ROWS[0], [""] * 6, ROWS[1]]),
    "other names": table([["Tweet ID", " Full Text", "Datum", "Screen Name", "LABEL", "topic"], *ROWS]),
    "day first": dated("02/01/2024 09:30", "21/03/2024 10:00"),
    "month first": dated("1/2/2024 9:30", "3/21/2024 10:00"),
    "json lines": LINES,
    "powershell json lines": LINES.decode().encode("utf-16"),
    "json array": json.dumps(RECORDS),
    "indented json": json.dumps(RECORDS, indent=2),
    "indented objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped json": json.dumps({"count": 2, "posts": RECORDS}),
    "api reply": json.dumps({"message": "ok", "users": [{"name": "x"}] * 3, "results": RECORDS}),
    "pandas json": json.dumps({name: {"0": ROWS[0][i], "1": ROWS[1][i]} for i, name in enumerate(HEADER)}),
    "xlsx": workbook([HEADER, *([*row[:2], datetime.fromisoformat(row[2][:-1]), *row[3:]] for row in ROWS)]),
    "parquet": parquet(),
    "gzip": gzip.compress(LINES),
    "zstd": zstd.compress(table().encode()),
    "parquet in gzip": gzip.compress(parquet()),
    "zip": zipped(**{"a.jsonl.gz": gzip.compress(LINES), "__MACOSX/._a": "\0\5", ".DS_Store": "\0"}),
    "tar": tarred(table().encode()),
    "xlsx in zip": zipped(**{"a.xlsx": workbook([HEADER, *ROWS])}),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_form_gives_the_same_posts(read, form):
    got = [[p.id, p.text, p.created_at, p.author, *p.labels, *json.loads(p.extra).values()] for p in read(SAVED[form])]
    assert got == ROWS


def test_utf_8_that_starts_as_ascii(read):
    posts = read("text\n" + ("plain " * 10_000 + "\n") * 75 + "één\n")
    assert posts[-1].text == "één"


def test_plain_text_keeps_commas_and_repeats_under_stable_ids(read):
    posts = read("Well, yes\n\nno\ncomment\nno\n")
    assert [post.text for post in posts] == ["Well, yes", "no", "comment", "no"]
    assert len({post.id for post in posts}) == 4
    assert {post.id for post in read("no\nno\ncomment\nWell, yes\n", "a.txt")} == {post.id for post in posts}


def test_a_row_of_data_is_not_taken_for_the_header(read):
    assert [post.text for post in read("text,kind,role\nhi,post,user\nho,comment,user\n")] == ["hi", "ho"]


def test_one_column_needs_no_quotes(read):
    assert [post.text for post in read('text\nWell, yes; no\n"a, b"\n"Hi" she said\n')] == [
        "Well, yes; no",
        "a, b",
        '"Hi" she said',
    ]


def test_columns_can_be_named_or_numbered(read):
    (post,) = read("nr,zin,text\n7,hello,other\n", columns={"text": "Zin", "id": "nr", "label": "text"})
    assert (post.id, post.text, post.labels) == ("7", "hello", ["other"])
    assert [(p.text, p.labels) for p in read("a b\tx\nc d\ty\n", columns={"text": "1", "label": "2"})] == [
        ("a b", ["x"]),
        ("c d", ["y"]),
    ]


def test_a_column_that_may_mean_something_else_is_also_kept(read):
    (post,) = read("text,category,language\nDit is echt een heel slecht plan,tax,Dutch\n")
    assert (post.labels, post.lang, json.loads(post.extra)) == (["tax"], "nl", {"category": "tax", "language": "Dutch"})


def test_label_case_does_not_make_new_labels(read):
    assert [post.labels for post in read("text,label\na,Other\nb,OTHER \nc,\n")] == [["Other"], ["Other"], None]


def test_rounded_ids_never_merge_posts(read):
    for content in ("id,text\n1.2E+18,a\n1.2E+18,b\n", workbook([["id", "text"], [1.2e18, "a"], [1.2e18, "b"]])):
        first, second = read(content)
        assert first.id != second.id and first.source_id == second.source_id


def test_nul_reaches_neither_a_column_nor_a_message(read):
    assert read('{"text": "a", "note": ["b\\u0000c"]}')[0].extra == '{"note":["bc"]}'
    with pytest.raises(Invalid, match=r"the columns are: id, z\? in"):
        read(b"id,z\xff\0\x0bin\n1,2\n", "a.csv", encoding="utf-8")


def test_an_unreadable_date_is_kept_as_written(read):
    (post,) = read("text,date\nhello,last week\n")
    assert (post.created_at, json.loads(post.extra)) == (None, {"date_as_written": "last week"})


def test_bad_json_lines_are_set_aside_one_by_one(read):
    lines = [
        b'xt": "cut off"}',
        b'{"text": "a\\u0000b \\ud83d", "score": NaN, "big": 123456789012345678901234567890}',
        b'{"text": "bad \xff byte"}',
        b'{"text": null}',
        b"[1]",
        b'{"text": "deep", "x": ' + b"[" * 300 + b"]" * 300 + b"}",
        b'{"text": "deeper", "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
        b'{"text": "' + b"x" * (limits.TEXT_CHARACTERS + 1) + b'"}',
        b'{"text": "caf\xc3\xa9"}',
    ]
    items = read(b"\n".join(lines), "a.jsonl")
    assert [item.text for item in items if isinstance(item, Post)] == ["ab \ufffd", "café"]
    reasons = {item.line: item.reason for item in items if isinstance(item, SetAside)}
    expected = {1: "invalid JSON", 3: "encoding", 4: "empty", 5: "object", 6: "nested", 7: "nested", 8: "longer"}
    assert reasons.keys() == expected.keys() and all(word in reasons[line] for line, word in expected.items())


def test_a_stray_quote_swallows_no_other_row(read):
    items = read('id,text\n1,"open, and on\n2,fine\n3,"two\nlines"\n4,too,many\n5,"never closed\nid,text\n6,last\n')
    assert [getattr(item, "text", None) or item.line for item in items] == [
        *(2, "fine", "two\nlines", 6, '"never closed', 8, "last")
    ]


@pytest.mark.parametrize("separator", "\t,;")
def test_two_stray_quotes_do_not_pair_up(read, separator):
    posts = read('id,text,label\n9,"open,a\n10,plain,b\n11,shut",c\n12,"two\nlines",d\n'.replace(",", separator))
    got = [(post.text, *post.labels) for post in posts]
    assert got == [('"open', "a"), ("plain", "b"), ('shut"', "c"), ("two\nlines", "d")]


def test_a_post_whose_lines_have_as_many_commas_as_a_row_stays_whole(read):
    assert [post.text for post in read('id,text,label\n70,"Yes, sure\n1,5 million",a\n')] == ["Yes, sure\n1,5 million"]


def test_an_empty_id_str_does_not_hide_the_id(read):
    assert [post.id for post in read(json.dumps({"id_str": None, "id": 3, "text": "Hi"}) + "\n")] == ["3"]


def test_a_platforms_ids_in_a_pandas_index_are_kept(read):
    ids = ["1234567890123456781", "1234567890123456782"]
    assert [post.id for post in read(json.dumps({"text": dict(zip(ids, "ab", strict=True))}))] == ids


def test_a_line_past_the_limit_is_set_aside(read, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 1000)
    first, long, last = read('{"text": "a"}\n{"text": "' + "x" * 5000 + '"}\n{"text": "b"}\n')
    assert (first.text, long.line, last.text) == ("a", 2, "b") and "longer than 1,000" in long.reason


def test_an_array_may_be_longer_than_the_limit_for_one_value(read, monkeypatch):
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 1000)
    monkeypatch.setattr(limits, "MB", 500)
    assert len(read(json.dumps([{"id": n, "text": "hello there"} for n in range(500)]))) == 500
    with pytest.raises(Invalid, match="longer than 1,000"):
        read(json.dumps([{"text": "x" * 5000}]))


def test_a_folder_sets_aside_the_files_that_hold_no_posts(tmp_path):
    (tmp_path / "may").mkdir()
    for name, content in {"may/a.jsonl": LINES, "README.txt": b"About", "b.png": b"\x89PNG\r\n\x1a\n\0\0\0"}.items():
        (tmp_path / name).write_bytes(content)
    items = list(Reader(tmp_path, Reading(), "all"))
    assert [item.file for item in items if isinstance(item, SetAside)] == ["all/README.txt", "all/b.png"]
    assert [post.id for post in read_posts(tmp_path, Reading())] == [row[0] for row in ROWS]


def test_each_twitter_archive_in_a_folder_has_its_own_author_and_hides_no_other_file(read):
    members = {"scraped.csv": "id,text\n3,three\n"}
    for number, name in enumerate(("ann", "bob"), 1):
        parts = {
            "account": {"account": {"accountId": str(number), "username": name}},
            "tweets": {"tweet": {"id_str": str(number), "full_text": f"by {name}"}},
            "direct-messages": {"text": "private"},
        }
        members |= {f"{name}/data/{key}.js": f"window.YTD.x.part0 = {json.dumps([row])}" for key, row in parts.items()}
        members |= {f"{name}/Your archive.html": "<p>", f"{name}/data/tweets_media/1.jpg": "\0"}
    found = [(post.text, post.author) for post in read(zipped(**members))]
    assert found == [("by ann", "ann"), ("by bob", "bob"), ("three", None)]


def test_every_list_of_posts_in_an_object_is_read(read):
    posts = read(json.dumps({"train": [{"text": "a"}, {"text": "b"}], "test": [{"text": "c"}]}))
    assert [(post.text, json.loads(post.extra)["list"]) for post in posts] == [
        ("a", "train"),
        ("b", "train"),
        ("c", "test"),
    ]


@pytest.mark.parametrize(
    "record",
    [
        {"message": "a", "user": "ann", "hashtags": [{"text": "vote"}]},
        {"edges": [{"node": {"text": "a"}}, {"node": {"photo": "b"}}], "filters": [{"text": "Newest"}]},
        {"posts": [{"id": 0, "photo": "b"}, {"id": 1, "text": "a"}], "meta": [{"message": "ok"}]},
        {"posts": [{"id": 1, "text": "a", "user": "ann", "lang": "en"}], "labels": [{"id": 1, "text": "Abusive"}]},
        {"Tweet ID": 1, "Text": "a", "Extended Tweet Full Text": ""},
    ],
)
def test_what_stands_beside_a_post_is_not_taken_for_one(read, record):
    assert [item.text for item in read(json.dumps(record)) if isinstance(item, Post)] == ["a"]


def test_an_apis_complaints_are_no_posts(read):
    complaints = {"errors": [{"message": "Rate limit exceeded", "code": 88}]}, {"warning": {"message": "Behind"}}
    items = read(LINES + "\n".join(map(json.dumps, complaints)).encode())
    assert [type(item) for item in items] == [Post, Post, SetAside, SetAside]


def test_an_edit_on_bluesky_is_no_second_post(tmp_path):
    (file := tmp_path / "posts.csv").write_text("uri,text\nat://ann/post/1,Helo\nat://ann/post/1,Hello\n")
    assert [post.text for post in read_posts(file, Reading())] == ["Helo"]


def test_a_moderators_log_erases_nothing(read):
    posts = read("id,comment,action,reason\n1,you fool,delete,suspended\n2,nice,keep,fine\n")
    assert [post.text for post in posts] == ["you fool", "nice"]


REFUSED = {
    "holds no posts": b"",
    "upload holds no posts": "id,text\n",
    "no text column .the columns are: id, zin.; name it with --text-column": "id,zin\n1,hallo\n2,post\n",
    "line 1: there is no text column": '{"id": 1, "zin": "hallo"}\n',
    "01/02/2024 can be read day first or month first.*--date-order": dated("01/02/2024", "03/04/2024"),
    "damaged or cut short": gzip.compress(LINES)[:-20],
    "upload is damaged": parquet()[:-20],
    "is damaged": zipped(a=LINES)[:-20],
    "never closed": json.dumps(RECORDS)[:-1],
    "line 3: invalid JSON": '[\n{"text": "a"},\n{"text": "b"}, {"text": c}\n]',
    "line 3: invalid JSON .Expecting property": '{\n"text": "a",\n}',
    "not a table, JSON or text": b"%PDF-1.4\n\0\1\2",
    "archives deep": gzip.compress(gzip.compress(gzip.compress(gzip.compress(LINES)))),
    "spans more than": workbook([HEADER, *ROWS], corner=(1_000_000, 16_000)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals_name_the_cause(read, message):
    with pytest.raises(Invalid, match=message):
        read(REFUSED[message])


def test_a_zip_that_will_expand_too_far_is_refused_before_its_first_row(tmp_path):
    with zipfile.ZipFile(file := tmp_path / "posts.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.jsonl", LINES)
        archive.writestr("b.jsonl", b"\n" * (30 << 20))
    with pytest.raises(Invalid, match="expands to more than 500 times"):
        next(iter(Reader(file, Reading())))


def test_an_archive_cannot_expand_without_limit(read):
    with pytest.raises(Invalid, match="expands to more than 500 times"):
        read(zstd.compress(b'{"text": "a"}\n' + b" " * (30 << 20)))


@pytest.mark.parametrize("indent", [None, 2, "\t"])
@pytest.mark.parametrize("broken", ["one", "two", "three"])
def test_a_broken_item_of_a_json_array_costs_only_itself(read, indent, broken):
    records = [{"text": word, "tags": [{"n": 1}]} for word in ("one", "two", "three")]
    content = json.dumps(records, indent=indent) if indent else "[\n" + ",\n".join(map(json.dumps, records)) + "\n]"
    items = read(content.replace(f'"{broken}"', f'"say "{broken}""'))
    assert [item.text for item in items if isinstance(item, Post)] == [
        r["text"] for r in records if r["text"] != broken
    ]
    assert [broken in item.content for item in items if isinstance(item, SetAside)] == [True]


@pytest.mark.parametrize("retype", [str, str.upper, lambda header: header.replace("_", " ").title()])
def test_a_retweet_in_twarcs_csv_stays_one_under_a_retyped_header(read, retype):
    [post] = read(retype("id,text,referenced_tweets.retweeted.id,retweeted_username") + "\n1,Vote\\nnow,7,ada\n")
    assert (post.text, post.is_retweet) == ("RT @ada: Vote\nnow", True)


def test_a_wrong_option_is_refused(read):
    with pytest.raises(Invalid, match="no column called verdict"):
        read(table(), columns={"label": "verdict"})
    with pytest.raises(Invalid, match="not a known encoding"):
        read(table(), encoding="klingon")


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.sampled_from(list(SAVED)), st.integers(0, 10_000), st.integers(0, 20), st.binary(max_size=4))
def test_a_damaged_file_is_read_or_refused(read, form, at, cut, noise):
    content = SAVED[form].encode() if isinstance(SAVED[form], str) else SAVED[form]
    at %= len(content)
    try:
        items = read(content[:at] + noise + content[at + cut :])
    except Invalid as error:
        assert "upload" in str(error)
    else:
        assert all(item.text.encode() and "\0" not in item.text for item in items if isinstance(item, Post))


def test_one_damaged_byte_in_a_utf8_table_costs_only_its_row(tmp_path):
    rows = [f"{i},Grüße für München {i}".encode() for i in range(20)]
    rows[7] = rows[7].replace("ß".encode(), b"\xc3")
    (path := tmp_path / "posts.csv").write_bytes(b"\n".join([b"id,text", *rows]))
    items = list(Reader(path, Reading()))
    assert [item.line for item in items if isinstance(item, SetAside)] == [9]
    assert [item.text for item in items if isinstance(item, Post)][0] == "Grüße für München 0"
