"""`where`, and the conditions of rules."""

import csv
import io
import json

import pytest

from recspark.ingest.columns import RuleColumns
from recspark.ingest.conditions import conjuncts
from tests.ingest.reading import load, opened, refusal

CATALOGUE = """item,price,cost,in_stock,added,list price,code
007,19.99,9,true,2024-03-01,1,007
7,100,20,false,2024/11/02,2,7
8,"9,5",10,true,2023-12-31T10:00:00,3,C7
9,,N/A,,,4,
"""
HOLDS_FOR = {
    "price < 20": ["007", "8"],
    "price > 19 AND in_stock": ["007"],
    "NOT in_stock": ["7"],
    "in_stock = true": ["007", "8"],
    "price > cost": ["007", "7"],
    "added >= '2024-01-01'": ["007", "7"],
    "year(added) = 2023": ["8"],
    "item = '007'": ["007"],
    "code IN ('7', 'x')": ["7"],
    "code NOT LIKE 'C%'": ["007", "7"],
    "`list price` BETWEEN 2 AND 3": ["7", "8"],
    "PRICE IS NULL": ["9"],
}


@pytest.mark.parametrize("name", ["in.csv", "in.json"])
def test_in_text_files_values_compare_as_what_they_are(name, spark, write):
    lines = "\n".join(map(json.dumps, csv.DictReader(io.StringIO(CATALOGUE))))
    path = write(name, CATALOGUE if name == "in.csv" else lines)
    found = load(spark, "items", path, rules=RuleColumns(conditions=list(HOLDS_FOR)))
    holds = {
        c: sorted(i for i, v in found.column(f"condition:{c}").items() if v) for c in HOLDS_FOR
    }
    assert holds == HOLDS_FOR


def test_where_comes_before_any_check_and_counts_its_rows(spark, write):
    text = "Bill,Code,Count,Day,Buyer\nb1,mug,2,25/03/2024,1.0\nb2,mug,x,never,\n"
    text += "b3,mug,-2,26/03/2024,1.0\n"
    column = {"user": "Buyer", "item": "Code", "weight": "Count", "time": "Day", "basket": "Bill"}
    options = {"column": column, "time_format": "%d/%m/%Y"}
    path = write("in.csv", text + "b4,mug,1,02/01/2024,1.0\n\n")
    found = load(spark, "events", path, where="Buyer IS NOT NULL AND Day > '2024-03-01'", **options)
    assert [(row[0], row[2], row[4]) for row in found.rows] == [
        ("1.0", -2, ["b3"]),
        ("1.0", 2, ["b1"]),
    ]
    assert found.summary.skipped == {"where": 2, "blank": 1}


def test_a_cell_that_a_condition_cannot_read_is_malformed(spark, write):
    path = write("in.csv", "item,stock\n1,5\n2,a few\n")
    error = refusal(load, spark, "allow_items", path, where="stock > 0")
    assert "stock is not a number, as a condition needs" in error


def test_where_leaves_partitions_unread(spark, write, write_parquet, tmp_path):
    where = {"where": "day >= '2024-03-01' AND rating > 1", "column": {"time": "day"}}
    for folder in ("text", "typed"):
        write(f"{folder}/day=2024-02-29/broken.parquet", b"PK\x03\x04")
    write("text/day=2024-03-01/p.csv", "user,item,rating\n1,a,5\n1,b,1\n")
    write_parquet("typed/day=2024-03-01/p.parquet", user=[2, 2], item=["a", "b"], rating=[5, 1])
    found = load(spark, "ratings", [tmp_path / "text", tmp_path / "typed"], **where)
    assert [row[:2] for row in found.rows] == [("1", "a"), ("2", "a")]


@pytest.mark.parametrize("where", ["colour = 'red'", "price <", "price + 1"])
def test_a_bad_condition_lists_the_columns(where, spark, write):
    error = refusal(opened, spark, "items", write("in.csv", CATALOGUE), where=where)
    assert f"the condition {where!r} cannot be tried" in error
    assert "Its columns are: item, price, cost" in error


@pytest.mark.parametrize(
    ("condition", "pieces"),
    [
        ("a AND (b OR c) and d = 'x AND y'", ["a", "(b OR c)", "d = 'x AND y'"]),
        ("a AND b OR c", ["a AND b OR c"]),
        ("a BETWEEN 1 AND 2 AND b", ["a BETWEEN 1 AND 2", "b"]),
        ("CASE WHEN a AND b THEN c END AND d", ["CASE WHEN a AND b THEN c END", "d"]),
    ],
)
def test_conjuncts(condition, pieces):
    assert [piece.strip() for piece in conjuncts(condition)] == pieces
