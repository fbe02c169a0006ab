import csv
import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.agent.formats.table import read_table
from betimes.plugins.errors import InputError

CLEAN = 'user,item,review_text\nu1,p1,"good, cheap"\nu2,p2,dull\n'
ROWS = [
    {"user": "u1", "item": "p1", "review_text": "good, cheap"},
    {"user": "u2", "item": "p2", "review_text": "dull"},
]
SAVED = {
    "clean": CLEAN,
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "semicolons": "user;item;review_text\nu1;p1;good, cheap\nu2;p2;dull\n",
    "tabs": "user\titem\treview_text\nu1\tp1\tgood, cheap\nu2\tp2\tdull",
    "title": "Reviews,,\nExported,2024\n\n" + CLEAN,
    "sep line": "sep=,\n" + CLEAN,
    "headings as words": CLEAN.replace("user,item,review_text", "User , ITEM,Review Text"),
    "empty rows": CLEAN.replace("\nu2", "\n\n  \nu2") + ",,\n,,\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
}


@pytest.fixture
def file(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


def cells_of(path, *arguments, **options):
    return [row for _, row in read_table(path, *arguments, **options)]


@pytest.mark.parametrize("required", [(), ("user", "item")])
@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(file, how, required):
    assert cells_of(file(SAVED[how]), required=required) == ROWS


def test_gzip_and_json_lines(file):
    assert cells_of(file(gzip.compress(CLEAN.encode()), "TABLE.CSV.GZ")) == ROWS
    lines = '{"User": "u1", "n": 2, "none": null}\n\n{"user": "u2", "context": {"A": 1}}\n'
    assert list(read_table(file(lines, "t.jsonl"))) == [
        (1, {"user": "u1", "n": 2}),
        (3, {"user": "u2", "context": {"A": 1}}),
    ]


def test_an_alias_gives_way_to_the_column_of_that_name(file):
    known = {"name": ["title"]}
    assert cells_of(file("Title\nA\n"), known) == [{"name": "A"}]
    assert cells_of(file("title,name\nDr,A\n"), known) == [{"title": "Dr", "name": "A"}]
    assert cells_of(file('{"title": "Dr", "name": "A"}', "t.jsonl"), known) == [{"title": "Dr", "name": "A"}]


def test_given_names_serve_with_or_without_a_header(file):
    names = ["user", "item", "review_text"]
    assert cells_of(file(CLEAN), names=names) == cells_of(file(CLEAN.partition("\n")[2]), names=names) == ROWS


def test_bad_rows_are_named_by_line_and_the_rest_are_read(file):
    bad = []
    path = file('Title\nuser,text\nu1,"two\nlines"\nu2,a,b\n,orphan\nu3,fine\nu4,"open\nu5,lost\n')
    rows = list(read_table(path, required=["user"], on_bad_row=lambda *problem: bad.append(problem)))
    assert [line for line, _ in rows] == [3, 7]
    assert [line for line, _ in bad] == [5, 6, 8]
    assert "never closed, which spoils every line up to 9" in bad[2][1]
    with pytest.raises(InputError, match="line 5: 3 cells under 2 columns"):
        cells_of(path, required=["user"])


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("usr,item\nu1,p1\n", "t.csv", "no column named 'user'. Its columns: usr, item"),
        ("", "t.csv", "the file is empty"),
        ("user,User\n1,2\n", "t.csv", "two columns named"),
        ("user\nCafé\n".encode("cp1252"), "t.csv", "not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "t.csv.gz", "cannot be read"),
        ('{"user": NaN}', "t.jsonl", "line 1: not JSON"),
        ("[" * 100_000, "t.jsonl", "line 1: not JSON"),
        ("[1]", "t.jsonl", "not a JSON object"),
    ],
    ids=range(8),
)
def test_an_unusable_file_names_the_cause(file, content, name, message):
    with pytest.raises(InputError, match=message):
        cells_of(file(content, name), required=["user"])


words = st.text('ab ,;|\t"\né', max_size=8).map(lambda text: f"x{text}x")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(words, words), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_whatever_the_csv_module_writes_is_read_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as output:
        csv.writer(output, delimiter=separator).writerows([("user", "text"), *rows])
    assert [(row["user"], row["text"]) for row in cells_of(path, required=["user", "text"])] == rows
