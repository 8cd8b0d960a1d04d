"""Every file, row and partition column under a path is used, counted or refused."""

import bz2
import gzip
import json
import random
from collections import Counter

import pyarrow as pa
import pytest

from recspark.ingest.options import Input
from recspark.ingest.readers import Reader
from tests.ingest.reading import load, opened, parse, refusal, scanned

MARCH = 1_709_251_200  # 2024-03-01


@pytest.fixture
def put(write, write_parquet):
    """Write columns in the format that the name ends in."""

    def write_file(name, **columns):
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        if name.endswith(".parquet"):
            return write_parquet(name, **columns)
        if name.endswith(".json"):
            return write(name, "".join(json.dumps(row) + "\n" for row in rows))
        lines = [columns, *(row.values() for row in rows)]
        return write(name, "".join(",".join(map(str, line)) + "\n" for line in lines))

    return write_file


FORMATS = pytest.mark.parametrize("ending", ["csv", "json", "parquet"])


@FORMATS
def test_subfolders_and_partitions_are_read_and_hidden_folders_are_not(
    ending, spark, put, tmp_path
):
    put(f"in/old.{ending}", user=["1"], item=["a"], rating=[3], date=["2024-03-01"])
    put(f"in/eu/user=007/rating=1/date=2024-03-01/x y/p.{ending}", item=["b"])
    put(f"in/user=a%2Fb+c/rating=5/date=2024-03-02/p.{ending}", item=["c"])
    put(f"in/_temporary/0/p.{ending}", user=["9"], item=["z"], rating=[3], date=["2024-03-01"])
    expected = [("007", "b", 1, MARCH), ("1", "a", 3, MARCH), ("a/b+c", "c", 5, MARCH + 86_400)]
    assert load(spark, "ratings", tmp_path / "in/*").rows == expected


def test_a_partition_that_the_path_names_is_a_column_if_there_is_a_use_for_it(spark, put):
    paths = [put(f"run=7/rating={n}/p.csv", user=[1], item=[n]).parent for n in (1, 5)]
    assert load(spark, "ratings", [*paths, paths[0]]).rows == [("1", "1", 1), ("1", "5", 5)]


@FORMATS
def test_parts_must_agree_on_their_columns(ending, spark, put, tmp_path):
    one = put(f"in/a.{ending}", user=[1], item=[1])
    other = put(f"in/b.{ending}", user=[2], item=[1], rating=[5])
    error = refusal(load, spark, "ratings", tmp_path / "in", max_bad_share=0.9)
    assert all(str(word) in error for word in (one, other, "must agree"))


def test_parts_must_agree_on_their_types_but_may_have_nulls(spark, put, write_parquet, tmp_path):
    put("in/a.parquet", item=[1], genres=["War"])
    write_parquet("in/b.parquet", item=[2], genres=pa.array([None], pa.string()))
    assert load(spark, "items", tmp_path / "in").rows == [("1", ["War"]), ("2", [])]
    put("in/c.parquet", item=["x"], genres=["War"])
    error = refusal(opened, spark, "items", tmp_path / "in")
    assert "a.parquet has item bigint" in error
    assert "c.parquet has item string" in error


def test_a_part_with_no_header_may_be_the_rest_of_one_in_another_order(spark, write, tmp_path):
    write("in/xaa", "item,user,rating\n1,2,5\n")
    write("in/xab", "3,4,5\n")
    assert "no header" in refusal(load, spark, "ratings", tmp_path / "in")


def test_an_empty_parquet_part_is_refused(spark, put, write, tmp_path):
    put("in/b.parquet", user=[1], item=[1])
    write("in/a.parquet", "")
    assert "a.parquet is empty" in refusal(opened, spark, "ratings", tmp_path / "in")


@pytest.mark.parametrize(
    ("log", "data", "paths"),
    [
        ("_delta_log/0.json", "day=1", ["t", "t/day=1", "t/*/*.parquet", "."]),
        (".hoodie/hoodie.properties", "2024/01", ["t"]),
        ("metadata/v1.metadata.json", "data", ["t", "t/data"]),
    ],
)
def test_a_table_format_is_never_read_as_bare_files(log, data, paths, spark, put, write, tmp_path):
    put(f"t/{data}/p.parquet", user=[1], item=[1])
    write(f"t/{log}", "{}")
    errors = [refusal(opened, spark, "ratings", tmp_path / path) for path in paths]
    assert all(f"{tmp_path}/t is a table in the" in error for error in errors)
    assert "Add the Spark package" in errors[0]


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_file_that_is_replaced_during_the_run_fails_it(ending, spark, put):
    source = opened(spark, "ratings", put(f"in.{ending}", user=[1], item=[1]))
    put(f"in.{ending}", user=[2], item=[2])
    assert "changed while it was being read" in refusal(scanned, spark, source)


def test_the_output_is_no_input(spark, put, tmp_path):
    put("in/a.csv", user=[1], item=[1])
    put("in/runs/1/b.csv", user=[2], item=[2])
    reader = Reader(spark, frozenset({f"file:{tmp_path}/in/runs"}))
    source = reader.open("ratings", Input(path=(str(tmp_path / "in"),)), False)
    assert scanned(spark, source).rows == [("1", "1")]


def test_deny_lists_add_up_whatever_their_formats(spark, put, write):
    paths = [
        put("a.csv", item=[1]),
        put("b.parquet", item=[2.0]),
        put("c.csv", user=["u"], item=[3]),
    ]
    assert load(spark, "deny_items", [*paths, write("d.csv", "")]).rows == [
        ("1",),
        ("2",),
        ("u", "3"),
    ]


def test_many_small_files_make_one_scan_and_few_batches(spark, write, tmp_path, remote):
    for n in range(40):
        write(f"in/{n}.csv.gz", gzip.compress(f"user,item\n1,{n}\n".encode()))
    for path in (tmp_path / "in", f"{remote}/in"):
        found = load(spark, "ratings", path)
        assert (found.summary.rows, len(found.source.scans)) == (40, 1)
        assert len(found.batches) <= 8


def test_large_files_on_another_file_system(spark, write, remote, monkeypatch):
    monkeypatch.setattr("recspark.ingest.text_reader.SMALL_FILE_BYTES", 100)
    for rating, (name, pack) in enumerate(
        [("csv", bytes), ("gz", gzip.compress), ("bz2", bz2.compress)]
    ):
        text = "Export\nitem,user\n" + "".join(f"{n},u\n" for n in range(50))
        write(f"in/rating={rating}/p.{name}", pack(text.encode()))
    write("in/rating=3/small.csv", "user,item\nu,0\n")
    found = load(spark, "ratings", f"{remote}/in")
    assert found.rows == sorted(
        [("u", "0", 3), *(("u", str(n), r) for n in range(50) for r in range(3))]
    )
    assert found.summary.skipped == {"title": 3}


def test_xz_is_called_so(spark, write):
    assert "compressed with xz" in refusal(opened, spark, "ratings", write("a.xz", b"\xfd7zXZ\0\0"))


def random_text(draw, rows, expected):
    """Write rows with a random separator, column order, line break, and lines that are no rows."""
    order = draw.sample(list(rows[0]), len(rows[0]))
    separator = draw.choice([",", ";", "\t", "|", "::"])
    lines = [separator.join(str(row[name]) for name in order) for row in rows]
    lines.insert(draw.choice([0, 0, draw.randrange(len(lines))]), separator.join(order))
    others = {"blank": draw.choice(["", separator * 2]), "repeated_header": separator.join(order)}
    for why, line in others.items():
        for _ in range(draw.randrange(3)):
            lines.insert(draw.randrange(1, len(lines) + 1), line)
            expected[why] += 1
    if draw.random() < 0.5:
        lines.insert(0, "Nightly export")
        expected["title"] += 1
    line_break = draw.choice(["\n", "\r\n", "\r"])
    return "".join(line + line_break for line in lines).encode()


def test_every_line_of_a_file_is_used_or_counted_as_set_aside():
    for draw in map(random.Random, range(200)):
        expected = Counter()
        rows = [
            {"user": f"u{n}", "item": draw.choice(["007", "red mug"]), "rating": draw.choice("15x")}
            for n in range(draw.randrange(1, 30))
        ]
        rows.append({"user": "ann", "item": "cup", "rating": "4"})
        found = parse("ratings", random_text(draw, rows, expected), max_bad_share=1.0)
        used = [(r["user"], r["item"], int(r["rating"])) for r in rows if r["rating"] != "x"]
        assert found.rows == sorted(used)
        assert (found.summary.rejected, found.summary.skipped) == (len(rows) - len(used), expected)


@pytest.mark.parametrize("seed", [1, 2])
def test_every_row_is_used_or_counted_as_set_aside(seed, spark, put, write, tmp_path, remote):
    draw, expected, used, written = random.Random(seed), Counter(), [], 0
    where = "item <> 'i3'" if seed % 2 else None
    formats = ["csv", "json"] if where else ["csv", "json", "parquet"]
    for ending, part in ((ending, part) for ending in formats for part in range(8)):
        folders = draw.sample(["eu", "2024", "a b"], draw.randrange(3))
        partition = draw.choice([{}, {"user": f"0{part}"}, {"rating": "4"}])
        rows = [
            {
                "user": f"u{draw.randrange(9)}",
                "item": f"i{n}",
                "rating": draw.choice(["1", "5", "4.5", "bad"]),
                "time": MARCH + draw.choice([0, 0, 0, 9]),
            }
            | partition
            for n in range(draw.randrange(1, 12))
        ]
        for row in rows:
            if where and row["item"] == "i3":
                expected["where"] += 1
            elif row["rating"] == "bad" or row["time"] > MARCH:
                expected["rejected" if row["rating"] == "bad" else "after_as_of"] += 1
            else:
                used.append((row["user"], row["item"], float(row["rating"]), MARCH))
        written += len(rows)
        name = "/".join(
            [ending, *folders, *(f"{k}={v}" for k, v in partition.items()), f"{part}.{ending}"]
        )
        rows = [{k: v for k, v in row.items() if k not in partition} for row in rows]
        if ending != "csv":
            put(name, **{key: [row[key] for row in rows] for key in rows[0]})
        elif draw.random() < 0.5:
            write(name, random_text(draw, rows, expected))
        else:
            write(f"{name}.gz", gzip.compress(random_text(draw, rows, expected)))

    root = remote if seed >= 2 else tmp_path
    paths = [f"{root}/{ending}{draw.choice(['', '/', '/*'])}" for ending in formats]
    found = load(spark, "ratings", paths, as_of=MARCH, max_bad_share=1.0, where=where)
    facts = found.summary.facts()
    assert found.rows == sorted(used)
    assert (
        Counter({k: facts[k] for k in ("rejected", "after_as_of")} | facts["skipped"]) == expected
    )
    assert written == facts["rows"] + len(found.rejects) + facts["after_as_of"] + expected["where"]
