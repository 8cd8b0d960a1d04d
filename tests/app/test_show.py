"""`show`, on folders that are written by hand."""

import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recspark.app.cli import main
from recspark.publish.folder import locations, run_id

TITLES = [{"item": item, "title": f"Film {item.upper()}"} for item in ("a", "b", "c", "1995")]


@pytest.fixture
def add_run(out):
    current = {}

    def add(source="films.csv", **tables):
        run = run_id(datetime.now(UTC))
        for name, rows in tables.items():
            (folder := out.path / "runs" / run / name).mkdir(parents=True)
            pq.write_table(pa.Table.from_pylist(rows), folder / "part-0.parquet")
        facts = {name: {"format": "parquet", "rows": len(rows)} for name, rows in tables.items()}
        manifest = {"run": run, "tables": facts, "inputs": {"ratings": {"path": source}}}
        (out.path / "runs" / run / "manifest.json").write_text(json.dumps(manifest))
        current.update(locations(manifest))
        (out.path / "latest.json").write_text(json.dumps({"format": 1, "tables": current}))

    return add


@pytest.fixture
def shown(out, capsys):
    def show(*options):
        assert main(["show", str(out.path), *options]) == 0
        lines = (" ".join(line.split()) for line in capsys.readouterr().out.splitlines())
        return [line for line in lines if line.strip("─")]

    return show


def listed(item, rank, *reasons, **more):
    because = {"because": [r for r, _ in reasons], "because_kinds": [k for _, k in reasons]}
    return {"user": "u", "item": item, "score": 0.5, "rank": rank, **because, **more}


def test_each_kind_of_reason_reads_as_what_it_is(add_run, shown):
    rows = [
        listed("a", 1, ("1995", "word"), ("1995", "item")),
        listed("b", 2, ("b", "again"), ("trending", "trending")),
    ]
    add_run(recommendations=rows, titles=TITLES)
    assert shown()[2:] == [
        "1 a Film A 0.5 1995, Film 1995",
        "2 b Film B 0.5 (had it before), (trending)",
    ]


def test_shelves_are_shown_in_their_order(add_run, shown):
    rows = [
        listed("a", 1, shelf="Comedy", shelf_rank=2),
        listed("b", 2, shelf="Drama", shelf_rank=1),
        listed("c", 1, shelf="Drama", shelf_rank=1),
    ]
    add_run(recommendations=rows)
    assert [line for line in shown("--user", "u") if line[0] != "#"] == [
        "Recommended to u, on the shelf Drama",
        "1 c 0.5",
        "2 b 0.5",
        "Recommended to u, on the shelf Comedy",
        "1 a 0.5",
    ]


def test_an_item_has_its_neighbours_with_reasons_and_what_is_bought_with_it(add_run, shown):
    add_run(
        similar_items=[listed("a", 1, ("heist", "tag"), similar="b")],
        bought_together=[{"item": "a", "similar": "c", "score": 2.5, "rank": 1, "baskets": 12}],
        titles=TITLES,
    )
    assert shown("--item", "a") == [
        "Similar to Film A [a]",
        "# item title score because",
        "1 b Film B 0.5 heist",
        "Bought with Film A [a]",
        "# item title score baskets",
        "1 c Film C 2.5 12",
    ]


@pytest.mark.parametrize(("source", "row"), [("films.csv", "1 a Film A 0.5"), ("urls", "1 a 0.5")])
def test_another_runs_titles_are_used_only_if_it_read_the_same_data(source, row, add_run, shown):
    add_run(titles=TITLES)
    add_run(source, recommendations=[listed("a", 1)])
    assert shown()[-1] == row


@pytest.mark.parametrize("command", ["show", "runs", "path"])
def test_a_file_system_that_pyarrow_lacks_gets_a_message(command, capsys):
    assert main([command, "unheard://of/out"]) == 5
    assert "PyArrow cannot open this unheard: path" in capsys.readouterr().err
