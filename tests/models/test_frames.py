"""The jobs are DataFrame jobs, and the API's DataFrames behave as a Spark user expects."""

import re
from math import log

import pandas as pd
import pytest
from pytest import approx

import recspark as rs
from recspark import schema
from recspark.distributed.workspace import Workspace
from recspark.features import catalogue, likes, tags, vectors
from recspark.ingest.dataset import Dataset
from recspark.ingest.source import frame_source
from tests.models.world import make_world
from tests.support import column_of, lists_of


@pytest.fixture(scope="module")
def data(spark, table):
    frames = make_world(0).frames(table, ("taggings", "ratings", "items"))
    with Workspace(spark, rs.Resources()) as workspace:
        yield Dataset.load(workspace, [frame_source(*pair) for pair in frames.items()], None, True)


@pytest.mark.parametrize(
    ("model", "grouped_by"),
    [(rs.TagScore(), "item, tag"), (rs.SimilarTags(), "item, tag"), (rs.Genre(), "user, genre")],
    ids=["tag-score", "similar-tags", "genre"],
)
def test_the_plans_explode_aggregate_and_join(model, grouped_by, data, monkeypatch, capsys):
    ship_from = Workspace.ship_from

    def explained(self, what, frame, *more):
        frame.explain()
        return ship_from(self, what, frame, *more)

    monkeypatch.setattr(Workspace, "ship_from", explained)
    for frame in model.tables(data, 3).values():
        frame.explain()
    plans = re.sub(r"#\d+L?", "", capsys.readouterr().out)
    assert re.search(r"Generate (pos)?explode", plans)
    assert f"HashAggregate(keys=[{grouped_by}]" in plans
    assert re.search(r"(BroadcastHash|SortMerge|ShuffledHash)Join", plans)


def test_features_have_the_columns_that_the_schema_states(data, table):
    frames = {
        "item_tags": tags.item_tags(data),
        "tag_stats": tags.tag_stats(data),
        "item_stats": likes.item_stats(data, 4),
        "item_vectors": vectors.item_vectors(data),
        "genre_shares": catalogue.genre_shares(data),
    }
    for name, frame in frames.items():
        assert frame.dtypes == table(schema.FEATURES[name], []).dtypes, name


def test_intermediates_have_real_ids_and_pandas_is_accepted(spark):
    posts = pd.DataFrame({"user": [1, 2, 2], "item": [7, 7, 8], "tags": [["a"], ["a", "b"], ["a"]]})
    weights = {(r.item, r.tag): r.weight for r in rs.TagScore().item_weights(posts).collect()}
    assert weights == approx({(7, "a"): 2 / log(3), (7, "b"): 1 / log(3), (8, "a"): 1 / log(2)})
    assert sorted(map(tuple, rs.TagScore().tag_stats(posts).collect())) == [
        ("a", 2, 3),
        ("b", 1, 1),
    ]


def test_a_result_outlives_its_source_and_the_sessions_caches(spark, write):
    path = write("ratings.csv", "user,item\n1,a\n2,a\n2,b\n")
    found = rs.Popular().recommend(ratings=spark.read.csv(str(path), header=True))
    path.write_text("user,item\n8,x\n9,y\n9,z\n")
    spark.catalog.clearCache()
    assert column_of(found, "user", "item") == {"1": ["b"]}


def test_reasons_say_what_they_are_and_never_come_from_unnamed_columns(table):
    films = [
        ("1995", "Old harbour", "Drama", "lawsuit"),
        ("2", "Harbour lights", "Drama", "lawsuit"),
    ]
    found = rs.Content().recommend(
        ratings=table("user string, item string", [("ann", "1995")]),
        items=table("item string, title string, genres string, notes string", films),
    )
    (row,) = lists_of(found, "user")["ann"]
    reasons = dict(zip(row["because"], row["because_kinds"], strict=True))
    assert reasons == {"Drama": "genre", "harbour": "word"}
