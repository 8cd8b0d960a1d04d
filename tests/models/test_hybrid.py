"""The hybrid on Spark: partitions, reasons, repeats, findings and saved tables."""

import json
import random
from contextlib import contextmanager
from dataclasses import replace

import pytest

import recspark as rs
from recspark.distributed.workspace import Workspace
from recspark.errors import ConfigError
from recspark.ingest.dataset import Dataset
from recspark.ingest.source import frame_source
from tests.support import lists_of

DAY, USERS, ITEMS = 86_400, 1400, 60
MODEL = rs.Hybrid(repeats="allowed", event_weights={"buy": 1, "return": -2})
EVENTS = "user string, item string, event string, time long"


def shop_events():
    """Users go along the shelf, come back to their first item, and return some items."""
    rng, rows = random.Random(0), []
    for user in range(USERS):
        first, start = rng.randrange(ITEMS), rng.randrange(8)
        steps = [0, 1, 2, 0, rng.randrange(ITEMS), 3, 4]
        for day, step in enumerate(steps[: rng.randrange(3, 8)]):
            rows.append((f"u{user}", f"i{(first + step) % ITEMS}", "buy", (start + day) * DAY))
        if user % 4 == 0:
            rows.append((f"u{user}", f"i{(first + 1) % ITEMS}", "return", (start + 2) * DAY))
    rows += [(f"u{user}", "dud", "return", 9 * DAY) for user in range(3)]
    return [(*row[:3], 1_600_000_000 + row[3]) for row in rows]


@contextmanager
def loaded(spark, table, events, partitions=1, more_items=()):
    catalogue = [(f"i{n}", f"thing{n % 9}", f"g{n % 5}", f"secret{n // 2}") for n in range(ITEMS)]
    if more_items:
        catalogue = [(item, "", "", "") for item in more_items]
    frames = {
        "events": table(EVENTS, events, partitions),
        "items": table("item string, title string, genres string, notes string", catalogue),
    }
    with Workspace(spark, rs.Resources(partitions=partitions)) as workspace:
        sources = [frame_source(kind, frame) for kind, frame in frames.items()]
        yield Dataset.load(workspace, sources, None, True)


def lists(data):
    return lists_of(MODEL.tables(data, 5)["recommendations"], "user")


@pytest.fixture(scope="module")
def full(spark, table, tmp_path_factory):
    """One run, from three groups of users: its lists, findings and saved tables."""
    folder = tmp_path_factory.mktemp("model")
    with pytest.MonkeyPatch.context() as patch, loaded(spark, table, shop_events()) as data:
        patch.setattr("recspark.models.hybrid.learning._ROWS_PER_GROUP", 3000)
        data = MODEL.prepared(data)
        for name, frame in MODEL.learnt_tables(data).items():
            frame.write.parquet(str(folder / name))
        saved = {path.name: spark.read.parquet(str(path)) for path in folder.iterdir()}
        return lists(data), MODEL.findings(data), saved


def test_groups_of_users_give_the_same_lists_on_any_partitioning(full, spark, table, monkeypatch):
    monkeypatch.setattr("recspark.models.hybrid.learning._ROWS_PER_GROUP", 3000)
    with loaded(spark, table, shop_events()[::-1], partitions=3) as data:
        assert lists(MODEL.prepared(data)) == full[0]


def test_findings_say_what_was_chosen_and_how_it_did(full):
    findings = json.loads(json.dumps(full[1]))
    assert (findings["ranker"], findings["predicts"]) == ("trees", "what comes next")
    quality = findings["validation"]["ndcg@10"]
    assert quality["trees"] > 3 * quality["trending"] > 0
    assert "3 groups of users" in findings["notes"][-1]


def test_every_row_is_explained_by_what_may_be_said(full):
    worth = {}
    for user, item, event, _ in shop_events():
        worth[user, item] = worth.get((user, item), 0) + MODEL.event_weights[event]
    kinds = set()
    for user, rows in full[0].items():
        assert len(rows) == 5
        for row in rows:
            assert (
                row["because"] and row["item"] != "dud" and worth.get((user, row["item"]), 0) >= 0
            )
            for reason, kind in zip(row["because"], row["because_kinds"], strict=True):
                assert kind not in ("item", "again") or worth[user, reason] >= 0
                assert kind != "again" or reason == row["item"]
                assert not reason.startswith("secret")
                kinds.add(kind)
    assert kinds >= {"item", "again", "trending"}
    assert "secret" not in str(full[2]["model_features"].collect())


def test_a_saved_model_gives_new_ids_the_same_lists_from_their_own_events(full, spark, table):
    some = [f"u{n}" for n in range(0, USERS, 50)]
    events = [(f"new {user}", *rest) for user, *rest in shop_events() if user in some]
    # An unknown item moves the code of every other.
    known = ["brand new", *(row.item for row in full[2]["model_items"].collect())]
    with loaded(spark, table, events, more_items=known) as data:
        data = replace(MODEL, event_weights={}).prepared(replace(data, saved=full[2]))
        found = lists(data)
        with pytest.raises(ConfigError, match="fitted for repeats='allowed'"):
            rs.Hybrid().tables(data, 5)
    assert {u: [{**row, "user": u} for row in found[f"new {u}"]] for u in some} == {
        user: full[0][user] for user in some
    }


def test_settings_that_were_pinned_are_refused_by_name():
    with pytest.raises(ConfigError, match=r"no longer takes ridge, max_events.*Remove"):
        rs.Hybrid(ridge=300, max_events=10)
