import random
import tomllib
from math import hypot, log, log2

import pytest
from pytest import approx

import recspark as rs
from recspark.app.config import make_plan
from recspark.distributed.workspace import Workspace
from recspark.evaluation.splits import SplitSettings
from recspark.features.explode import exploded
from recspark.frames import is_connect
from recspark.ingest.dataset import Dataset
from recspark.ingest.source import frame_source
from tests.models import oracle
from tests.models.world import make_world
from tests.support import SAMPLE

PAIRS, LISTS = "user string, item string", "user string, item string, rank int"


def measures(frame, model="outside", segment="all"):
    return {(r.metric, r.k): r for r in frame.collect() if (r.model, r.segment) == (model, segment)}


def test_metrics_agree_with_mllib(spark, table):
    if is_connect(spark):
        pytest.skip("MLlib's metrics need RDDs")
    from pyspark.mllib.evaluation import RankingMetrics

    rng = random.Random(0)
    truth = [rng.sample(range(30), rng.randint(1, 12)) for _ in range(50)]
    lists = [rng.sample(range(30), rng.randint(0, 10)) for _ in truth]
    found = measures(
        rs.Evaluation(models=("popular",), cutoffs=(1, 5)).metrics(
            ratings=table(PAIRS, [(str(user), "other") for user in range(50)]),
            test=table(PAIRS, [(str(u), str(i)) for u, items in enumerate(truth) for i in items]),
            lists=table(
                LISTS,
                [
                    (str(u), str(i), r)
                    for u, items in enumerate(lists)
                    for r, i in enumerate(items, 1)
                ],
            ),
        )
    )
    assert [] in lists
    frame = table("listed array<int>, answers array<int>", list(zip(lists, truth, strict=True)))
    theirs = RankingMetrics(frame.rdd.map(tuple))
    for k in (1, 5, 10):
        assert found["precision", k].value == approx(theirs.precisionAt(k), abs=1e-9)
        assert found["recall", k].value == approx(theirs.recallAt(k), abs=1e-9)
        assert found["ndcg", k].value == approx(theirs.ndcgAt(k), abs=1e-9)
        assert found["map", k].value == approx(theirs.meanAveragePrecisionAt(k), abs=1e-9)


def test_diversity_is_measured_on_a_sample_of_many_users(table, monkeypatch):
    monkeypatch.setattr("recspark.evaluation.scoring._DIVERSITY_SAMPLE", 50)
    users = list(map(str, range(200)))
    frame = rs.Evaluation(models=("popular",), cutoffs=()).metrics(
        ratings=table(PAIRS, [(user, "seen") for user in users]),
        items=table("item string, genres string", [("seen", "A"), ("a", "A"), ("b", "A|B")]),
        test=table(PAIRS, [(user, "a") for user in users]),
        k=2,
    )
    found = measures(frame, "popular")
    assert 25 < found["diversity", 2]["count"] < 75
    assert found["ndcg", 2]["count"] == 200
    assert found["diversity", 2].value == approx(1 - log(2) / hypot(log(2), log(4)))


def test_a_missing_list_scores_zero_and_a_repeated_hit_counts_once(table):
    frame = rs.Evaluation(models=("popular",), cutoffs=(), thin_below=2).metrics(
        ratings=table(PAIRS, [("1", "x"), ("1", "y"), ("2", "b")]),
        items=table("item string, genres string", [("a", "A"), ("b", "B")]),
        test=table(PAIRS, [("1", "a"), ("2", "a")]),
        lists=table(LISTS, [("1", "b", 1), ("1", "a", 2), ("1", "a", 3)]),
        k=3,
    )
    found = {metric: row for (metric, _), row in measures(frame).items() if metric != "lift"}
    # User 1 hits at rank 2 of 3, and user 2 has no list. Of four items, b has one user and a none.
    assert {metric: row.value for metric, row in found.items()} == approx(
        {
            "precision": 1 / 6,
            "recall": 1 / 2,
            "f1": 1 / 4,
            "f1_of_means": 1 / 4,
            "ndcg": 0.5 / log2(3),
            "map": 1 / 4,
            "mrr": 1 / 4,
            "hit_rate": 1 / 2,
            "coverage": 2 / 4,
            "diversity": 2 / 3,
            "novelty": (log2(3 / 2) + 2 * log2(3)) / 3,
        }
    )
    assert found["hit_rate"].high == approx(0.5 + 1.96 * 0.5, abs=1e-3)
    assert measures(frame, segment="heavy")["recall", 3].value == 1
    assert measures(frame, segment="thin")["recall", 3].value == 0


def divide(spark, table, world, partitions, **settings):
    """Return the (user, item, tag) uses to learn from, and those held out."""
    frame = world.frames(table, ["taggings"], partitions)["taggings"]
    source = frame_source("taggings", frame)
    with Workspace(spark, rs.Resources(partitions=partitions)) as workspace:
        data = SplitSettings(**settings).divide(
            Dataset.load(workspace, [source], None, False), "items"
        )
        sides = [exploded(data, name, "item", "tag") for name in ("tag_uses", "held_tag_uses")]
        return [
            set(map(tuple, data.named(side, item="item", tag="tag").collect())) for side in sides
        ]


@pytest.mark.parametrize("method", ["hash", "time", "latest"])
def test_a_split_is_repeatable_disjoint_and_keeps_posts_whole(method, spark, table):
    world = make_world(3)
    # A split by time may fall between two posts on one item; another test is about those.
    world.taggings = list({row[:2]: row for row in world.taggings}.values())
    train, test = divide(spark, table, world, 1, split=method)
    assert [train, test] == divide(spark, table, world, 7, split=method)
    assert train | test == set(oracle.uses(world))
    assert not {use[:2] for use in train} & {use[:2] for use in test}
    assert 0.1 < len(test) / len(train | test) < 0.35

    saved = {row[:2]: row[3] for row in sorted(world.taggings, key=lambda row: row[3])}
    rivals = [(a[:2], b[:2]) for a in train for b in test if method == "time" or a[0] == b[0]]
    assert all(saved[a] <= saved[b] for a, b in rivals) == (method != "hash")


@pytest.mark.slow
def test_a_grid_reports_a_config_and_als_can_be_compared(cli, out):
    shown = cli(
        f"evaluate --taggings {SAMPLE}/taggings.csv --output @out --split hash --k 3 "
        "--models als --grid tag-score.damp_items=yes,no als.rank=4"
    ).out
    ndcg = {
        r["model"]: r["value"]
        for r in out.rows("metrics")
        if (r["segment"], r["metric"], r["k"]) == ("all", "ndcg", 3)
    }
    assert min(ndcg["als"], ndcg["tag-score"]) > ndcg["popular"]
    config = (out.location("metrics").parent / "best.toml").read_text()
    assert config in shown
    plan = make_plan(
        {"output": "out", "inputs": {"taggings": {"path": "in"}}, **tomllib.loads(config)}
    )
    assert [type(job.model) for job in plan.jobs] == [rs.TagScore]


def test_tag_suggestions_are_evaluated_and_the_report_escapes_text(cli, out, write):
    hostile = "<script>alert(1)</script>"
    write("in.csv", (SAMPLE / "taggings.csv").read_text().replace("|", f"|{hostile}|"))
    cli("evaluate --taggings @in.csv --output @out --task tags --models mix --k 3")
    f1 = {
        r["model"]: r["value"]
        for r in out.rows("metrics")
        if (r["segment"], r["metric"], r["k"]) == ("all", "f1", 3)
    }
    assert f1["mix"] > f1["popular"]
    report = (out.location("metrics").parent / "report.html").read_text()
    assert "&lt;script&gt;alert(1)" in report
    assert "<script" not in report
    assert "://" not in report


def test_outside_lists_need_a_test_input_and_a_time_split_needs_times(cli, write):
    write("in.csv", "user,item\n1,a\n")
    assert (
        "needs --test"
        in cli("evaluate --ratings @in.csv --lists @in.csv --output @out", code=2).err
    )
    assert (
        "--split hash" in cli("evaluate --ratings @in.csv --split time --output @out", code=3).err
    )
