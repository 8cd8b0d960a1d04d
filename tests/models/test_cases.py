"""Faults that recommenders are known for, with results that can be checked by eye."""

from datetime import UTC, date, datetime
from decimal import Decimal
from math import log, sqrt

import pytest
from pytest import approx

import recspark as rs
from recspark.errors import ConfigError, DataError
from tests.models import oracle
from tests.models.world import make_world
from tests.support import column_of, lists_of

RATINGS, ITEMS = "user string, item string, rating double", "item string, genres string"


def items_of(lists):
    return column_of(lists, "user", "item")


def test_cosine_counts_repeated_use(taggings):
    # Over items (a, b), jazz is (2, 1) and piano is (1, 0).
    rows = taggings("1 a jazz piano", "2 a jazz", "1 b jazz")
    best = rs.SimilarTags(min_items=1).similar(rows, k=1).where("tag = 'jazz'").first()
    assert (best.similar, best.score) == ("piano", approx(2 / sqrt(5)))


def test_an_item_saved_with_no_tags_is_seen(taggings):
    lists = lists_of(
        rs.TagScore().recommend(taggings("1 a jazz", "1 b", "2 b jazz", "2 c jazz")), "user"
    )
    assert [(row["item"], row["score"]) for row in lists["1"]] == [
        ("c", approx(1 / log(3) / log(2)))
    ]


@pytest.mark.parametrize(
    "model", [rs.TagScore(), rs.Graph(), rs.Genre(), rs.Content()], ids=lambda m: m.command
)
def test_a_user_who_has_seen_the_best_100_of_105_gets_the_other_5(model, table):
    best, others = [f"a{n}" for n in range(100)], [f"b{n}" for n in range(5)]
    pairs = [(u, i) for u in ("me", "fan") for i in best] + [("other", i) for i in others]
    if isinstance(model, rs.TagScore | rs.Graph):
        frames = [table("user string, item string, tag string", [(*pair, "x") for pair in pairs])]
    else:
        # One star is seen too.
        ratings = [(*pair, 1.0 if pair == ("me", "a7") else 5.0) for pair in pairs]
        frames = [
            table(RATINGS, ratings),
            table(ITEMS, [(item, "Drama") for item in best + others]),
        ]
    rows = lists_of(model.recommend(*frames, k=5), "user")["me"]
    assert [row["item"] for row in rows] == others
    assert all(row["score"] > 0 for row in rows)


def test_a_film_in_both_of_a_users_genres_is_listed_once(table):
    items = table(ITEMS, [("seen", "A|B"), ("both", "A|B"), ("a", "A"), ("b", "B")])
    ratings = table(RATINGS, [("me", "seen", 5.0), ("fan", "both", 5.0)])
    rows = lists_of(rs.Genre().recommend(ratings, items), "user")["me"]
    assert [(r["item"], r["rank"], r["score"]) for r in rows] == [
        ("both", 1, 0.5),
        ("a", 2, approx(1 / 6)),
        ("b", 3, approx(1 / 6)),
    ]


def test_one_top_vote_does_not_lead_a_genre(table):
    votes = [(str(n), "loved", 5.0 if n < 120 else 4.0) for n in range(200)]
    frames = (
        table(RATINGS, [*votes, ("0", "lone", 5.0)]),
        table(ITEMS, [("lone", "A"), ("loved", "A")]),
    )
    assert column_of(rs.Genre().genre_lists(*frames), "genre", "item") == {"A": ["loved", "lone"]}
    textbook = rs.Genre(rank_by="mean", prior_votes=0)
    assert column_of(textbook.genre_lists(*frames), "genre", "score") == {"A": [5.0, 4.6]}


def test_genre_profiles_and_lists_follow_the_formula(table):
    world, model = make_world(40), rs.Genre(rank_by="mean")
    frames = world.frames(table, ["ratings", "items"])
    profiles = lists_of(model.profiles(**frames), "user")
    found = {user: {row["genre"]: row["weight"] for row in rows} for user, rows in profiles.items()}
    assert found == {user: approx(w) for user, w in oracle.genre_profiles(world, model).items()}
    lists = lists_of(model.genre_lists(**frames), "genre")
    found = {genre: [(row["item"], row["score"]) for row in rows] for genre, rows in lists.items()}
    assert found == oracle.genre_lists(world, model)


@pytest.mark.parametrize(
    ("stars", "named"),
    [([0.0, 0.9], "0 to 0.9"), ([1.0, 250.0], "1 to 250"), ([1.0, 3.0], "1 to 3")],
)
def test_an_unknown_scale_names_the_setting_and_the_range(table, stars, named):
    with pytest.raises(DataError, match=f"(?s){named}.*min_rating"):
        rs.Popular().recommend(ratings=table(RATINGS, [("1", str(s), s) for s in stars]))


def test_ties_go_to_the_text_that_sorts_first_and_ids_keep_their_type(table):
    rows = [(2**53, 1, "x"), *((2**53 + 1, item, "x") for item in (9, 10, 100))]
    lists = rs.TagScore().recommend(
        table("user long, item int, tag string", rows), users=table("user string", [(str(2**53),)])
    )
    assert lists.dtypes[:2] == [("user", "bigint"), ("item", "int")]
    assert items_of(lists) == {2**53: [10, 100, 9]}


def test_ids_become_text_when_another_input_has_ids_that_the_type_cannot_hold(table):
    lists = rs.Popular().recommend(
        ratings=table("user int, item int", [(7, 1), (8, 2)]),
        users=table("user string", [("007",), ("7",)]),
    )
    assert items_of(lists) == {"007": [1, 2], "7": [2]}


@pytest.mark.parametrize(
    ("kind", "ids"),
    [
        ("binary", [b"\xff\x00", b"\xfe"]),
        ("decimal(30,0)", [Decimal(10**25), Decimal(10**25 + 1)]),
        ("date", [date(2024, 1, 1), date(2024, 1, 2)]),
        ("string", [" a", "a"]),
    ],
)
def test_other_id_types_come_back_unchanged(table, kind, ids):
    lists = rs.Popular().recommend(ratings=table(f"user int, item {kind}", list(enumerate(ids))))
    assert items_of(lists) == {0: [ids[1]], 1: [ids[0]]}


def test_typed_times_are_instants_whatever_the_sessions_zone(table):
    rows = [
        ("1", "a", datetime(2024, 1, 1, 23, tzinfo=UTC)),
        ("2", "b", datetime(2024, 1, 2, 1, tzinfo=UTC)),
    ]
    lists = rs.Popular().recommend(
        ratings=table("user string, item string, time timestamp", rows),
        users=table("user string", [("3",)]),
        as_of=date(2024, 1, 2),
    )
    assert items_of(lists) == {"3": ["a"]}


def test_interests_give_a_new_user_real_lists(table, taggings):
    tagged = taggings("1 a jazz", "1 b rock", "2 b rock")
    ticked = table("user string, tag string", [("new", "JAZZ")])
    rated = table(RATINGS, [("1", "a", 5.0), ("1", "b", 5.0), ("2", "b", 5.0)])
    items = table(ITEMS, [("a", "Jazz"), ("b", "Rock")])
    genres = table("user string, genre string", [("new", "jazz")])
    for source, reason, lists in [
        ("tag-score", "jazz", rs.TagScore().recommend(tagged, interests=ticked)),
        ("genre", "Jazz", rs.Genre().recommend(rated, items, interests=genres)),
        ("content", "Jazz", rs.Content().recommend(rated, items, interests=genres)),
    ]:
        first = lists_of(lists, "user")["new"][0]
        assert (first["item"], first["source"], first["because"]) == ("a", source, [reason])


def test_an_unrated_item_is_found_by_its_chinese_text(table):
    plots = [("old", "宇航员在太空探险"), ("new", "太空探险的故事"), ("hit", "厨师学习做菜")]
    items = table("item string, text string", plots)
    ratings = table(RATINGS, [("me", "old", 5.0), ("x", "hit", 5.0), ("y", "hit", 5.0)])
    first = lists_of(rs.Content().recommend(ratings, items), "user")["me"][0]
    assert (first["item"], first["because"]) == ("new", ["太空", "探险", "空探"])
    similar = column_of(rs.SimilarItems().similar(items=items), "item", "similar")
    assert similar == {"old": ["new"], "new": ["old"]}


def test_a_dislike_counts_against_similar_items(table):
    items = table(ITEMS, [("liked", "A"), ("hated", "B"), ("ab", "A|B"), ("ac", "A|C"), ("c", "C")])
    ratings = table(RATINGS, [("me", "liked", 5.0), ("me", "hated", 1.0)])
    assert items_of(rs.Content().recommend(ratings, items, k=2)) == {"me": ["ac", "ab"]}


def test_a_walk_scores_only_what_it_can_reach(taggings):
    rows = lists_of(rs.Graph().recommend(taggings("1 a x", "2 b x", "3 c y")), "user")["1"]
    assert [(row["item"], row["source"]) for row in rows] == [("b", "graph"), ("c", "popular")]


@pytest.mark.parametrize("model", [rs.TagScore(), rs.Graph(), rs.Hybrid()], ids=lambda m: m.command)
def test_a_log_with_no_tags_at_all_still_gives_full_lists(model, taggings):
    assert items_of(model.recommend(taggings("1 a", "2 b"))) == {"1": ["b"], "2": ["a"]}


def test_wrong_arguments_are_refused(taggings):
    with pytest.raises(
        ConfigError, match=r"(?s)tag_popularity must be one of.*expand_below must be at least"
    ):
        rs.TagScore(expand_below=-1, tag_popularity="votes")
    with pytest.raises(ConfigError, match="Did you mean deny_items"):
        rs.TagScore().recommend(taggings("1 a x"), deny_item=taggings("1 a x"))
    with pytest.raises(ConfigError, match="k must be at most 1000"):
        rs.TagScore().recommend(taggings("1 a x"), k=10**6)
    with pytest.raises(ConfigError, match="needs taggings or ratings"):
        rs.Hybrid().recommend()


def test_a_graph_past_the_limit_is_refused(taggings, monkeypatch):
    monkeypatch.setattr("recspark.models.tag_graph.MAX_USES", 1)
    with pytest.raises(DataError, match="at most 1 uses"):
        rs.Graph().recommend(taggings("1 a x y"))
