"""Views move with latest.json, and their faults are found before the work."""

import pytest

from recspark.publish.current import Current


def test_views_follow_publishes_and_rollbacks_until_they_are_stopped(publish, lists, cli, spark):
    def rows():
        return spark.table("recs.top_picks_recommendations").count()

    publish({"top-picks/recommendations": lists(2)}, view_database="recs")
    publish({"top-picks/recommendations": lists(3)})
    assert rows() == 6
    cli("rollback @out")
    assert rows() == 4
    publish({"top-picks/recommendations": lists(3)}, view_database="none")
    assert not spark.catalog.listTables("recs")


@pytest.mark.parametrize(
    ("jobs", "options", "problem"),
    [
        (["a"], "--view-database my-recs", "ASCII letters, digits and _"),
        (["für-dich"], "", "für-dich cannot have views"),
        (["top-picks", "top_picks"], "", "would share their views"),
        (["Old"], "", "would share their views"),
        (["a"], "--output-format csv", "has views in early"),
        (["a"], "--view-database no_catalog.x.y", "cannot keep views"),
    ],
)
def test_what_views_cannot_do_is_refused_before_any_input_is_read(
    jobs, options, problem, cli, write, out
):
    latest = '{"format": 1, "tables": {"old/fallback": "runs/x/y"}, "view_database": "early"}'
    write("out/latest.json", latest)
    write("run.toml", "".join(f'jobs."{job}".command = "recommend popular"\n' for job in jobs))
    assert problem in cli(f"run @run.toml --ratings @absent --output @out {options}", code=2).err
    assert (out.path / "latest.json").read_text() == latest


def test_views_move_back_when_latest_json_cannot_move(publish, lists, spark, out, monkeypatch):
    publish({"recommendations": lists(2)}, view_database="undone")
    write = Current.write

    def failing(self, path, text):
        if path.endswith("latest.json"):
            raise OSError("No space left on device")
        write(self, path, text)

    monkeypatch.setattr(Current, "write", failing)
    with pytest.raises(OSError, match="No space"):
        publish({"recommendations": lists(3)})
    assert spark.table("undone.recommendations").count() == len(out.rows()) == 4
