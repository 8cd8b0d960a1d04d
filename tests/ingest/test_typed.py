"""Columns that come with types: Parquet, JSON, JDBC and DataFrames."""

import json
import math
from decimal import Decimal

import pandas as pd
import pytest

from recspark.frames import is_connect
from recspark.ingest.casts import id_from_text
from recspark.ingest.columns import RuleColumns
from recspark.ingest.options import ReadOptions
from recspark.ingest.source import frame_source
from tests.ingest.reading import load, refusal, scanned

NOON = 1_614_859_200  # 2021-03-04T12:00:00Z


def test_typed_numbers_are_ids_by_value_and_nan_is_none(spark, table):
    rows = [(4.0, Decimal("4.00")), (1e15, Decimal("0.00")), (4.5, Decimal("4.50"))]
    frame = table("user double, item decimal(12,8)", [*rows, (math.nan, Decimal(1))])
    found = scanned(spark, frame_source("ratings", frame, ReadOptions(max_bad_share=0.5)))
    assert found.rows == [("1000000000000000", "0"), ("4", "4"), ("4.5", "4.5")]
    assert found.summary.reasons == {"the user is empty": 1}
    texts = table("user string, item string", found.rows)
    back = texts.select(
        *(id_from_text(texts[r], kind) for r, kind in found.source.id_types.items())
    )
    assert sorted(map(tuple, back.collect())) == sorted(rows)


def test_parquet_from_pandas(spark, tmp_path):
    times = pd.to_datetime(["2021-03-04 12:00", "2020-01-01 00:00"]).as_unit("ns")
    frame = pd.DataFrame({"user": [1, 2], "item": ["a", "b"], "time": times}, index=[9, 3])
    frame.to_parquet(tmp_path / "in.parquet", index=True)
    found = load(spark, "ratings", tmp_path / "in.parquet", where="time > '2021-01-01'")
    assert found.rows == [("1", "a", NOON)]


def test_a_data_frame_takes_the_options_of_reading(spark, table):
    frame = table("user int, item int, rating int, date int", [(1, 1, -1, 20210304)])
    assert "--ratings-time-format %Y%m%d" in refusal(scanned, spark, frame_source("ratings", frame))
    options = ReadOptions(time_format="%Y%m%d", unrated=-1)
    [(*_, rating, time)] = scanned(spark, frame_source("ratings", frame, options)).rows
    assert math.isnan(rating)
    assert time == NOON - 12 * 3600


def test_arrays_of_objects_and_attributes(spark, table):
    schema = (
        "item int, genres array<struct<id: int, name: string>>, tags array<array<string>>, "
        "`sold.in` array<string>, size double, title string"
    )
    frame = table(schema, [(1, [(7, "War")], [["a"], None, ["b"]], [" UK", "", "DE"], 4.0, "\\N")])
    rules = RuleColumns(["sold.in", "size", "genres"], conditions=["size > 3", "size > 5"])
    found = scanned(spark, frame_source("items", frame, rules=rules))
    lists = [["a", "b"], ["War"], ["UK", "DE"], ["4"], ["War"], ["true"]]
    assert found.rows == [("1", None, *lists)]
    nameless = table("item int, genres array<struct<id: int>>", [])
    assert "have no name" in refusal(frame_source, "items", nameless)


def test_json_objects_and_lines_that_do_not_parse(spark, write):
    line = json.dumps({"id": 1, "genres": [{"id": 7, "name": "War"}], "notes": "private"})
    found = load(
        spark, "items", path := write("in.json", f"{line}\n{line[:-2]}\n"), max_bad_share=0.5
    )
    assert found.rows == [("1", ["War"])]
    assert found.rejects[0]["file"] == str(path)
    assert found.rejects[0]["row"].startswith('"id": 1')
    assert "private" not in found.rejects[0]["row"]


def test_a_jdbc_time_with_no_zone_is_utc_whatever_the_zone_of_the_jvm(spark, tmp_path):
    if is_connect(spark):
        pytest.skip("the zone of a remote JVM cannot be set")
    java = spark._jvm.java
    java.lang.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    query = """SELECT * FROM (VALUES (1, 2, TIMESTAMP('2021-03-04 12:00:00')))
        AS events ("user", "item", "time")"""
    option = {"url": "jdbc:derby:memory:times;create=true", "query": query}
    before = java.util.TimeZone.getDefault()
    java.util.TimeZone.setDefault(java.util.TimeZone.getTimeZone("Asia/Tokyo"))
    try:
        assert load(spark, "ratings", format="jdbc", option=option).rows == [("1", "2", NOON)]
    finally:
        java.util.TimeZone.setDefault(before)
