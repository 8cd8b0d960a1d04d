"""Nothing that a run does may harm what is published."""

import json
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql import functions as F

from recspark import RecsparkError, read_table
from recspark.publish import formats, lock
from recspark.publish.publisher import Publisher, Publishing
from tests.support import column_of


def users_in(out):
    return len({row["user"] for row in out.rows()})


def test_the_layout_and_the_manifest(night, out, cli, write):
    night(30, "--k 2")
    (run,) = out.runs()
    assert out.latest()["format"] == 1
    assert out.latest()["tables"] == {t: f"runs/{run}/{t}" for t in ("recommendations", "fallback")}
    manifest = out.manifest()
    assert manifest["as_of"] == "2024-01-28T00:00:00.000Z"
    settings = manifest["settings"]["recommend popular"]
    assert (settings["command"], settings["k"], settings["min_rating"]) == (
        "recommend popular",
        2,
        4,
    )
    assert manifest["tables"]["recommendations"]["rows"] == len(out.rows()) == 60
    assert manifest["tables"]["recommendations"]["lists"] == 30
    assert "2024-01-28T00:00" in cli("runs @out").out
    assert cli("path @out").out.strip() == str(out.location())

    write("tags.tsv", "1\t2\tjazz\n")
    cli("describe --taggings @tags.tsv --output @out")
    assert set(out.latest()["tables"]) == {"recommendations", "fallback", "user_tags", "item_tags"}


def test_a_much_smaller_night_is_held_and_can_be_made_current_and_rolled_back(night, out, cli):
    night(100)
    error = night(10, code=4).err
    assert "the ratings input has 10 rows, against 100" in error
    assert users_in(out) == 100
    assert "not published" in cli("runs @out").out

    cli(f"rollback @out --to {out.runs()[1]}")
    assert users_in(out) == 10
    cli("rollback @out")
    assert users_in(out) == 100
    assert "no earlier version" in cli("rollback @out", code=3).err


def test_a_backfill_is_stored_and_only_an_explicit_as_of_makes_one(night, out):
    night(28)
    assert "backfill" in night(28, "--as-of 2024-01-05").err
    assert (len(out.runs()), users_in(out)) == (2, 28)
    assert "is older than that of run" in night(20, "--k 1", code=4).err
    assert "is in the future" in night(28, "--as-of 2072-01-02", code=3).err
    assert (len(out.runs()), users_in(out)) == (3, 28)


def test_retention_spares_current_tables_and_other_files(night, publish, lists, out, write):
    notes = write("out/runs/notes.txt", "mine")
    publish({"other/recommendations": lists(2)})
    publish({"recommendations": lists(2)})
    kept, dropped, _ = out.runs()
    night(20, "--keep-runs 1")
    assert kept in out.runs()
    assert dropped not in out.runs()
    assert notes.read_text() == "mine"
    assert all(out.everything().values())


def test_the_output_folder_may_be_the_input(write, cli, out):
    text = "user,item\n1,a\n2,b\n"
    source = write("out/ratings.csv", text)
    for _ in range(2):
        cli("recommend popular --ratings @out --output @out")
    assert source.read_text() == text
    assert out.manifest()["inputs"]["ratings"]["rows"] == 2


def test_someone_elses_latest_json_is_left_alone(write, night):
    theirs = write("out/latest.json", '{"mine": true}')
    assert "not written by recspark" in night(20, code=3).err
    assert theirs.read_text() == '{"mine": true}'


def test_a_failure_in_the_write_stage_keeps_the_last_run(night, publish, lists, out, monkeypatch):
    publish({"recommendations": lists(20)})
    before, write_table = out.everything(), Publisher.write_table
    with monkeypatch.context() as patch:
        failing = F.when(F.col("user") == "19", F.raise_error("No space left on device"))
        patch.setattr(
            Publisher,
            "write_table",
            lambda self, name, table, **_: write_table(
                self, name, table.withColumn("x", failing.cast("int"))
            ),
        )
        assert "No space left" in night(30, code=1).err
    assert out.everything() == before


def test_runs_that_publish_at_once_lose_no_table(spark, out):
    together = threading.Barrier(6)

    def publish(number):
        publisher = Publisher(spark, Publishing(output=str(out.path)))
        together.wait()
        publisher.publish({"as_of_given": False, "tables": {f"table{number}": {"min_ratio": 0}}})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(publish, range(6)))
    assert len(out.latest()["tables"]) == 6


def test_the_lock_of_a_killed_run_expires(write, publish, lists, out):
    marker = write("out/_locks/killed", "")
    os.utime(marker, (0, time.time() - lock.LEASE_SECONDS + 1))
    publish({"recommendations": lists(20)})
    assert users_in(out) == 20
    assert not marker.exists()


def test_tables_that_the_driver_cannot_see_are_not_published(publish, lists, out, monkeypatch):
    def with_a_part_lost(*arguments):
        sent = formats.write_table(*arguments)
        min(out.path.glob("runs/*/*/part-*")).unlink()
        return sent

    monkeypatch.setattr("recspark.publish.publisher.write_table", with_a_part_lost)
    with pytest.raises(RecsparkError, match="only 4 of its rows"):
        publish({"recommendations": lists(4).repartition(2)})
    assert not (out.path / "latest.json").exists()


def test_a_run_whose_files_are_gone_cannot_become_current(publish, lists, cli, out):
    publish({"recommendations": lists(2)})
    parts = list(out.location().glob("part-*"))
    publish({"recommendations": lists(3)})
    for part in parts:
        part.unlink()
    for command in ("rollback @out", f"rollback @out --to {out.runs()[0]}"):
        assert "are gone" in cli(command, code=3).err
    assert users_in(out) == 3


def test_a_failure_after_publishing_is_a_warning(night, out, monkeypatch):
    def refused(_):
        raise PermissionError("may not delete")

    monkeypatch.setattr(Publisher, "prune", refused)
    assert "warning: after publishing" in night(5, "--keep-runs 1").err
    assert users_in(out) == 5


def test_health_is_in_the_manifest_and_shown_by_runs(publish, lists, cli, out):
    publish({"recommendations": lists(4)})
    reordered = lists(3, "ba").where("user = '2'")
    fill = lists(4, "cd", "popular").where("user = '3'")
    publish({"recommendations": lists(2).union(reordered).union(fill)})
    health = out.manifest()["tables"]["recommendations"]["health"]
    assert health == {"coverage": 4 / 8, "fill_share": 1 / 4, "changed_share": 2 / 4}
    assert cli("runs @out").out.split()[-3:] == ["50.0%", "25.0%", "50.0%"]


@pytest.mark.parametrize("output_format", ["parquet", "csv", "jsonl"])
def test_text_stays_text_in_every_format(output_format, write, cli, out, spark):
    tags = ["=1+1", "'=2", 'a "b", c', "-5", "x\ny", "[bold]\x1b"]
    rows = [{"user": user, "item": f"@{user}", "tag": tag} for user in "12" for tag in tags]
    write("in.jsonl", "\n".join(map(json.dumps, rows)))
    write("run.toml", '[jobs]\nd.command = "describe"\nr.command = "recommend tag-score"')
    cli(f"run @run.toml --taggings @in.jsonl --output @out --output-format {output_format}")

    found = column_of(read_table(spark, out.path, "d/item_tags"), "item", "tag")
    assert found == {"@1": sorted(tags), "@2": sorted(tags)}
    because = column_of(read_table(spark, out.path, "r/recommendations"), "user", "because")
    assert because["1"] == [sorted(tags)[:3]]
    shown = cli("show @out --user 1").out
    assert " =1+1 (1)" in shown
    assert r"[bold]\x1b" in shown
    if output_format == "csv":
        text = "".join(part.read_text() for part in out.location("d/item_tags").glob("part-*"))
        assert "'@1,'=1+1," in text
        assert ",-5," in text
