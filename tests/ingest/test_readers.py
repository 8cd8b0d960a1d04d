"""Files, folders and tables, and what the command line says of them."""

import gzip
import json
from collections import Counter

import pytest

from tests.ingest.reading import load, opened, parse, refusal
from tests.support import column_of

ROWS = [("1", "007", "café"), ("1", "7", "tea"), (str(2**53 + 1), "007", "café")]
TEXT = "user,item,tag\n" + "".join(",".join(row) + "\n" for row in ROWS)
EXPECTED = [(user, item, [tag]) for user, item, tag in ROWS]


def test_a_folder_of_parts_with_different_layouts(spark, write, tmp_path):
    write("in/a [1].csv", "user,item,tag\n1,007,café\n")
    write(
        "in/day=2/b.tsv.gz",
        gzip.compress(f"tag\titem\tuser\ntea\t7\t1\ncafé\t007\t{2**53 + 1}\n".encode()),
    )
    write("in/_SUCCESS", "not data")
    write("in/empty.csv", "")
    assert load(spark, "taggings", tmp_path / "in").rows == EXPECTED


def test_a_glob_of_json_lines(spark, write, tmp_path):
    for number, (user, item, tag) in enumerate(ROWS):
        write(f"in/{number}.jsonl", json.dumps({"userId": int(user), "item": item, "tags": [tag]}))
    assert load(spark, "taggings", tmp_path / "in/*.jsonl").rows == EXPECTED


def test_typed_sources_keep_their_id_types(spark, table, cli, out, tmp_path):
    frame = table("user long, item string, tag string", [(int(u), i, t) for u, i, t in ROWS])
    frame.write.saveAsTable("bookmarks", "orc", partitionBy="tag", path=str(tmp_path / "in"))
    assert load(spark, "taggings", tmp_path / "in").rows == EXPECTED
    cli("describe --taggings-table bookmarks --output @out")
    found = column_of(out.rows("user_tags"), "user", "tag")
    assert found == {1: ["café", "tea"], 2**53 + 1: ["café"]}


@pytest.mark.parametrize("encoding", ["latin-1", "gbk", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_option(encoding):
    assert "--encoding" in refusal(parse, "taggings", TEXT.encode(encoding))
    assert parse("taggings", TEXT.encode(encoding), encoding=encoding).rows == EXPECTED


@pytest.mark.parametrize("name", ["in.csv", "in.csv.gz"])
def test_a_large_file_is_read_in_pieces_that_agree_on_the_list_separator(
    name, spark, write, monkeypatch
):
    monkeypatch.setattr("recspark.ingest.text_reader.SMALL_FILE_BYTES", 0)
    monkeypatch.setattr("recspark.ingest.splits.BATCH_BYTES", 2000)
    lines = [f"a,{n},pop;rap\r\n" for n in range(300)] + [f"b,{n},hip hop\r\n" for n in range(200)]
    content = ("\ufeffExport\r\nuser,item,tags\r\n" + "".join(lines)).encode()
    path = write(name, gzip.compress(content) if name.endswith(".gz") else content)
    found = Counter((user, *tags) for user, _, tags in load(spark, "taggings", path).rows)
    assert found == {("a", "pop", "rap"): 300, ("b", "hip hop"): 200}


def test_a_bad_byte_far_into_a_file_is_an_error(write, cli):
    write("in.tsv", b"1\t2\tcss\n" * 50_000 + b"1\t2\tcaf\xe9\n")
    assert "--encoding" in cli("describe --taggings @in.tsv --output @out", code=3).err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("other.csv", TEXT, "does not exist"),
        ("in.csv", "", "has no rows"),
        ("in.csv", "user,item,tag\n", "has no rows"),
        ("in.csv", gzip.compress(b"1,2", mtime=0), "End its name in .gz"),
        ("in.csv", b"PK\x03\x04", "zip archive"),
        ("in.csv", b"PAR1 cut short", "in.csv is not a Parquet file"),
        ("in.csv", '{"user": 1, "item": 2, "tag": "a"}\n{"user": 1,\n', "not a JSON object"),
        ("in.csv", TEXT + "1\n", "in.csv: the row has 1 columns"),
    ],
)
def test_unusable_input_is_a_short_error_and_publishes_nothing(
    name, content, message, write, cli, out
):
    write(name, content)
    error = cli("describe --taggings @in.csv --output @out", code=3).err
    assert message in error
    assert "\tat " not in error
    assert "Exception" not in error
    assert not out.path.exists()


def test_a_hidden_file_is_not_read_as_empty(write, cli):
    write("_in.csv", TEXT)
    assert "Rename it" in cli("describe --taggings @_in.csv --output @out", code=3).err


def test_with_a_tolerance_bad_rows_go_to_a_table_and_are_counted(write, cli, out):
    write("ratings.csv", "user,item,rating\n1,a,5\n2,gone,4\n2,a,abc\n3\n")
    write("items.csv", "item,title,genres\na,A,Drama\n")
    command = "recommend popular --ratings @ratings.csv --items @items.csv --output @out"
    assert "2 of 4" in cli(f"{command} --max-bad-share 0.4", code=3).err
    cli(f"{command} --max-bad-share 0.5")
    assert [row["row"] for row in out.rows("rejects")] == ["2,a,abc", "3"]
    facts = out.manifest()["inputs"]["ratings"]
    assert (facts["rows"], facts["rejected"], facts["items_not_in_catalogue"]) == (2, 2, 1)
    assert column_of(out.rows(), "user", "item") == {"1": ["gone"], "2": ["a"]}


def test_a_time_is_asked_for_only_where_it_would_be_used(spark, write, cli):
    path = write("in.csv", "user,item,tag,when\n1,a,x,1614859200\n")
    assert opened(spark, "taggings", path).scans
    error = cli("describe --taggings @in.csv --output @out --as-of 2024-01-01", code=3).err
    assert "--taggings-column time=when" in error
