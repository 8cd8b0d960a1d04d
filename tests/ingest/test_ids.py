"""Inputs that are meant to match do match, or the run stops."""

import random

import pyarrow as pa
import pytest
from pyspark.sql import functions as F

from recspark.errors import DataError
from recspark.ingest.casts import portable
from recspark.ingest.id_matching import check_spellings, spelling_pairs
from recspark.ingest.source import Source
from recspark.ingest.vocabulary import INPUT_BITS
from tests.ingest.reading import load, refusal
from tests.support import column_of

NAMES = "role string, name string, inputs int"
SQL_TYPES = ["int", "long", "float", "double", "decimal(12, 2)", "decimal(38, 18)", "string"]
SPELLINGS = ["{}.0", "{}.00", "{:08}", "{:,}", "{:,}.00", "{:.4E}", "+{}", "'{}", '="{}"', " {}"]


@pytest.fixture
def check(table):
    def check_names(**inputs):
        bits = {}
        for kind, names in inputs.items():
            bits |= {name: bits.get(name, 0) | INPUT_BITS[kind] for name in names}
        rows = [("item", *pair) for pair in bits.items()]
        sources = {kind: Source(kind, kind, []) for kind in inputs}
        check_spellings(table(NAMES, rows), sources)

    return check_names


def test_every_type_spells_a_number_alike(table):
    numbers = random.Random(0).sample(range(-(10**7), 10**7), 500)
    frame = table("n long", [(n,) for n in numbers]).select(
        *(F.col("n").cast(kind).alias(f"_{at}") for at, kind in enumerate(SQL_TYPES))
    )
    ids = (portable("", "item", f.name, f.dataType).cast("string") for f in frame.schema)
    assert list(map(set, frame.select(*ids).collect())) == [{str(n)} for n in numbers]


def test_no_type_of_an_id_lets_a_denied_or_seen_item_through(cli, out, write, write_parquet):
    draw = random.Random(0)
    items = draw.sample(range(1, 10**7), 30)
    denied, seen, free = items[:10], items[10:20], items[20:]
    one, other = draw.sample([pa.float32(), pa.float64(), pa.decimal128(22, 2)], 2)
    write("ratings.csv", "user,item\n" + "".join(f"2,{item}\n" for item in items))
    write_parquet("deny.parquet", item=pa.array(denied).cast(one))
    write_parquet("seen.parquet", user=[1.0] * 10, item=pa.array(seen).cast(other))
    inputs = "--ratings @ratings.csv --events @seen.parquet --deny-items @deny.parquet"
    cli(f"recommend popular {inputs} --k 30 --output @out")
    assert sorted(map(int, column_of(out.rows(), "user", "item")["1"])) == sorted(free)


def test_no_spelling_of_an_id_lets_a_denied_or_seen_item_through(table, check):
    draw = random.Random(0)
    pairs = [
        (str(n), draw.choice(SPELLINGS).format(n)) for n in draw.sample(range(10**4, 10**5), 500)
    ]
    pairs += [("ab1", "AB1"), ("café", "cafe\u0301"), ("42", "４２\u200b")]
    pairs += [("0A" * 16, "0a0a0a0a-0a0a-0a0a-0a0a-0a0a0a0a0a0a")]
    ids = table(NAMES, [("item", name, 1) for pair in pairs for name in pair])
    found = spelling_pairs(ids).select("one.name", "other.name").collect()
    assert sorted(map(sorted, found)) == sorted(map(sorted, pairs))
    seen, other = draw.choice(pairs)
    error = refusal(check, events=[seen, "x"], ratings=[other, "x"])
    assert repr(seen) in error
    assert repr(other) in error


def test_an_input_may_tell_its_ids_apart_by_case_but_that_excuses_nothing_else(check):
    ratings = ["aB", "Ab", "cD", "Cd", "eF", "007"]
    check(ratings=ratings, items=["aB", "Ef", "007"])
    assert "'007'" in refusal(check, ratings=ratings, items=["aB", "7"])
    assert "'Ef'" in refusal(check, ratings=ratings, items=["Ef"], deny_items=["Ef"])


def test_a_remark_behind_a_denied_id_does_not_hide_it(check):
    assert "'42 # recalled'" in refusal(check, ratings=["42"], deny_items=["42 # recalled"])


def test_an_id_that_a_spreadsheet_has_rounded_is_refused(check):
    with pytest.raises(DataError, match=r"deny_items has items like '9\.78032E\+12'"):
        check(ratings=["9780316769488"], deny_items=["9.78032E+12"])


def test_an_id_that_its_type_has_rounded_is_refused(spark, write_parquet):
    path = write_parquet("deny.parquet", item=[float(2**53 + 1), 4.0])
    error = refusal(load, spark, "deny_items", path)
    assert "1 of 2" in error
    assert "lost its last digits" in error


def test_bytes_do_not_slip_past_a_deny_list_of_text(cli, write, write_parquet):
    write_parquet("ratings.parquet", user=[1], item=[b"42"])
    write("deny.csv", "42\n")
    command = "recommend popular --ratings @ratings.parquet --deny-items @deny.csv --output @out"
    assert "like '42', and they like '3432'" in cli(command, code=3).err


def test_the_parts_of_one_input_must_spell_their_ids_alike(spark, write, tmp_path):
    write("in/a.csv", "user,item\n1,4\n")
    write("in/b.csv", "user,item\n2,4.0\n")
    assert "like '4', and the other like '4.0'" in refusal(load, spark, "ratings", tmp_path / "in")
