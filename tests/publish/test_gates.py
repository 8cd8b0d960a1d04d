"""Which runs are held back."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from recspark.errors import GateError
from recspark.publish.folder import run_id
from recspark.publish.gates import RECENT_RUNS
from recspark.publish.publisher import Publisher, Publishing

MARCH = "2024-03-31T12:00:00.000Z"


@pytest.fixture
def offer(spark, out):
    """Offer the gates a run of which there is only a manifest, and return whether it moved."""

    def run(rows=1000, lists=100, scored=None, newest=MARCH, as_of=None, began=None, **more):
        publisher = Publisher(spark, Publishing(output=str(out.path), force="force" in more))
        publisher.run = run_id(began) if began else publisher.run
        columns = dict.fromkeys(more.get("columns", ["user", "item", "rating"]), "header")
        inputs = {"ratings": {"rows": rows, "newest_event": newest, "columns": columns}}
        inputs |= more.get("inputs", {})
        table = {
            "rows": lists * 10,
            "lists": lists,
            "scored_lists": lists if scored is None else scored,
            "inputs": list(inputs),
            "min_ratio": more.get("min_ratio", 0.5),
        }
        times = {"as_of": as_of or newest, "as_of_given": bool(as_of), "newest_event": newest}
        publisher.publish({**times, "inputs": inputs, "tables": {"recommendations": table}})
        return publisher.current.moved

    return run


@pytest.mark.parametrize(
    ("change", "objection"),
    [
        ({"rows": 499}, "the ratings input has 499 rows, against 1,000"),
        ({"lists": 49}, "recommendations has 49 lists, against 100"),
        ({"lists": 0}, "recommendations is empty"),
        ({"scored": 0}, "every list in recommendations is fill"),
        ({"scored": 20}, "20 lists that are not all fill, against 100"),
        ({"columns": ["user", "item"]}, "the ratings input has no rating column"),
        ({"newest": "2024-03-30T12:00:00.000Z"}, "is older than that of run"),
    ],
)
def test_a_worse_run_is_stored_and_not_published(change, objection, offer, out):
    offer()
    before = out.latest()
    with pytest.raises(GateError, match=re.escape(objection)):
        offer(**change)
    assert (out.latest(), len(out.runs())) == (before, 2)
    assert offer(**change, force=True)


def test_a_slow_decline_is_compared_with_the_largest_recent_run(offer):
    assert offer(rows=1000) and offer(rows=550)
    with pytest.raises(GateError, match="300 rows, against 1,000"):
        offer(rows=300)
    assert offer(rows=300, force=True)
    assert offer(rows=290)


def test_a_peak_is_forgotten_in_time(offer):
    for rows in [1000, *[600] * RECENT_RUNS]:
        offer(rows=rows)
    assert offer(rows=400)


def test_a_slower_run_of_slightly_older_data_does_not_replace_a_newer_one(offer):
    offer()
    older = "2024-03-31T11:59:00.000Z"
    with pytest.raises(GateError, match="is older than"):
        offer(newest=older, began=datetime.now(UTC) - timedelta(hours=1))
    # A later run sees the same once the newest event has been deleted.
    assert offer(newest=older)


def test_lists_for_a_few_users_are_sent_to_another_folder_and_not_forced(offer):
    offer()
    with pytest.raises(GateError, match="for some users only") as held:
        offer(lists=3, inputs={"users": {"rows": 3}})
    assert "force" not in str(held.value)


@pytest.mark.parametrize(
    "future", [{"newest": "2972-01-01T00:00Z"}, {"as_of": "2972-01-01T00:00Z"}]
)
def test_a_folder_whose_current_run_is_in_the_future_recovers(future, offer):
    offer(**future)
    assert offer(as_of=MARCH)


def test_an_empty_table_is_held_back_unless_its_job_allows_it(night, write, out):
    deny = write("deny.csv", "item\n0\n1\n2\n")
    assert "--min-ratio 0" in night(3, f"--deny-items {deny}", code=4).err
    assert not (out.path / "latest.json").exists()
    night(3, f"--deny-items {deny} --min-ratio 0 --output-format csv")
    assert out.manifest()["tables"]["recommendations"]["rows"] == 0


def test_a_real_run_is_held_back_for_a_lost_column_and_for_lists_of_fill(cli, write):
    job = "recommend tag-score --taggings @tags.csv --output @out"
    write("tags.csv", "user,item,tags,time\n1,a,jazz,2024-01-01\n2,b,jazz,2024-01-02\n")
    cli(job)
    write("tags.csv", "user,item,tags\n1,a,jazz\n2,b,folk\n")
    said = cli(job, code=4).err
    assert "every list in recommendations is fill" in said
    assert "the taggings input has no time column" in said


def test_an_event_in_the_future_is_refused(cli, write):
    write("r.csv", "user,item,rating,time\n1,a,5,2024-01-01\n2,b,5,2172-01-01\n")
    assert "future" in cli("recommend popular --ratings @r.csv --output @out", code=3).err
