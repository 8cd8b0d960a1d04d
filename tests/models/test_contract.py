"""The rules of every list, and each model against its oracle, through the Python API."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import pytest
from pytest import approx

import recspark as rs
from recspark.models.registry import MODELS
from tests.models import oracle
from tests.models.world import make_world
from tests.support import lists_of

K = 6
TAGGED, RATED, ALL = ("taggings",), ("ratings", "items"), ("taggings", "ratings", "items")


@dataclass(frozen=True, eq=False)
class Case:
    model: object
    kinds: tuple
    oracle: object
    method: str = "recommend"
    keys: tuple = ("user",)
    entry: str = "item"
    rel: float = 1e-8

    def run(self, table, world, partitions=1, **options):
        frames = world.frames(table, self.kinds, partitions)
        result = getattr(self.model, self.method)(**frames, k=K, **options)
        lists = lists_of(result, *self.keys)
        result.unpersist()
        return lists


def suggester(model, formula, rel=1e-8):
    return Case(model, ("taggings", "pairs"), formula, "suggest", ("user", "item"), "tag", rel)


RECOMMENDERS = {
    "tag-score": Case(rs.TagScore(expand_below=4, expand_min_items=2), TAGGED, oracle.tag_score),
    "graph": Case(rs.Graph(tolerance=1e-15), TAGGED, oracle.personal_rank),
    "genre": Case(rs.Genre(), RATED, oracle.genre),
    "content": Case(rs.Content(), RATED, oracle.content),
    "popular": Case(rs.Popular(), ALL, oracle.popular),
    "trending": Case(rs.Trending(half_life_days=30), ALL, oracle.trending),
}
OTHERS = {
    "similar-tags": Case(
        rs.SimilarTags(min_items=3),
        TAGGED,
        lambda w, m: oracle.similar_tags(w, m.min_items),
        "similar",
        ("tag",),
        "similar",
    ),
    "similar-items": Case(
        rs.SimilarItems(),
        ("taggings", "items"),
        lambda w, _: oracle.cosines(oracle.item_vectors(w, ["taggings"])),
        "similar",
        ("item",),
        "similar",
    ),
    "bought-together": Case(
        rs.BoughtTogether(min_baskets=2, max_basket_size=5),
        ("events",),
        lambda w, m: {
            a: {b: score for b, (score, _) in found.items()}
            for a, found in oracle.bought_together(w, m).items()
        },
        "together",
        ("item",),
        "similar",
    ),
    "user-tags": Case(
        rs.Describe(), TAGGED, lambda w, _: oracle.counts(w, 0), "user_tags", ("user",), "tag"
    ),
    "item-tags": Case(
        rs.Describe(), TAGGED, lambda w, _: oracle.counts(w, 1), "item_tags", ("item",), "tag"
    ),
    "mix": suggester(rs.MixSuggester(), oracle.mix),
    "recency": suggester(rs.RecencySuggester(), oracle.recency),
    "folkrank": suggester(rs.GraphSuggester(tolerance=1e-15), oracle.folk_rank, 1e-7),
}
# These are fitted, and have no formula.
HYBRID = {"hybrid": Case(rs.Hybrid(), ALL, None)}
CASES = RECOMMENDERS | HYBRID | OTHERS | {"learned": suggester(rs.LearnedSuggester(), None)}
VARIANTS = {
    "uses": Case(rs.TagScore(tag_popularity="uses", expand_below=0), TAGGED, oracle.tag_score),
    "plain": Case(rs.TagScore(damp_tags=False, damp_items=False), TAGGED, oracle.tag_score),
    "mean": Case(rs.Genre(rank_by="mean", top_genres=3, decay_days=7), RATED, oracle.genre),
    "no-prior": Case(rs.Content(popularity=0, dislike_weight=1), RATED, oracle.content),
}


def cases(named):
    return pytest.mark.parametrize("case", named.values(), ids=named)


def world_of(case):
    return make_world(list((CASES | VARIANTS).values()).index(case))


@cache
def plain_lists(case, table):
    return case.run(table, world_of(case))


def test_every_model_has_a_case():
    assert {case.model.command for case in CASES.values()} == set(MODELS)


def assert_matches(rows, entry, scores, rel):
    """Entries may change places only where their scores are too close to tell apart."""
    expected = oracle.best(scores, K)
    assert [row["score"] for row in rows] == approx([score for _, score in expected], rel=rel)
    assert [row["score"] for row in rows] == approx([scores[row[entry]] for row in rows], rel=rel)
    if rel <= 1e-8:
        assert [row[entry] for row in rows] == [name for name, _ in expected]


@cases(RECOMMENDERS | VARIANTS)
def test_recommendations_follow_the_formula_and_are_filled(case, table):
    world, lists = world_of(case), plain_lists(case, table)
    terms, seen, fans = (
        case.oracle(world, case.model),
        oracle.seen(world, case.kinds),
        oracle.fans(world, case.kinds),
    )
    known = set().union(*seen.values(), [row[0] for row in world.items if "items" in case.kinds])
    assert set(lists) == set(seen)
    for user, rows in lists.items():
        scores = {i: sum(t.values()) for i, t in terms.get(user, {}).items() if i not in seen[user]}
        scored = [row for row in rows if row["score"] > 0]
        assert_matches(scored, "item", scores, case.rel)
        assert {row["source"] for row in scored} <= {case.model.command.split()[1]}
        for row in scored:
            reasons = {name: term for name, term in terms[user][row["item"]].items() if name}
            largest = [term for _, term in oracle.best(reasons, 3)]
            assert [reasons[name] for name in row["because"]] == approx(largest, rel=100 * case.rel)

        left = known - seen[user] - {row["item"] for row in scored}
        fill = sorted(left, key=lambda item: (-fans[item], item))[: K - len(scored)]
        filled = [(r["item"], r["score"], r["source"], r["because"]) for r in rows[len(scored) :]]
        assert filled == [(item, 0, "popular", []) for item in fill]


@cases(OTHERS)
def test_other_lists_follow_the_formula(case, table):
    lists, expected = plain_lists(case, table), case.oracle(world_of(case), case.model)
    assert len(lists) > 5
    for key in set(lists) | set(expected):
        scored = [row for row in lists.get(key, []) if row["score"] > 0]
        assert_matches(scored, case.entry, expected.get(key, {}), case.rel)


@cases(CASES)
def test_lists_are_distinct_ranked_and_best_first(case, table):
    for rows in plain_lists(case, table).values():
        assert [row["rank"] for row in rows] == list(range(1, len(rows) + 1))
        assert len({row[case.entry] for row in rows}) == len(rows) <= K
        order = [(-row["score"], row[case.entry]) for row in rows if row["score"] > 0]
        assert order == sorted(order)


@cases(CASES)
def test_row_order_partitions_and_blocks_change_nothing(case, table):
    # Each of these cuts the item side into several blocks; content's is estimated to be larger.
    scattered = rs.Resources(partitions=3, block_mb=0.008 if case.model.uses_words else 0.0006)
    assert case.run(table, world_of(case), 7, resources=scattered) == plain_lists(case, table)


@cases(RECOMMENDERS | HYBRID)
def test_filters_apply_before_the_cut_and_to_the_fill(case, table):
    world, plain = world_of(case), plain_lists(case, table)
    favourite = oracle.fans(world, case.kinds).most_common(1)[0][0]
    denied = {favourite, *(row["item"] for row in plain["5"][:2])}
    allowed = {str(item) for item in range(26)}
    lists = case.run(
        table,
        world,
        users=table("user string", [("5",), ("stranger",)]),
        allow_items=table("item string", [(item,) for item in allowed]),
        deny_items=table("item string", [(item,) for item in denied]),
    )
    assert {user: len(rows) for user, rows in lists.items()} == {"5": K, "stranger": K}
    assert {row["item"] for rows in lists.values() for row in rows} <= allowed - denied
    source = "trending" if case is RECOMMENDERS["trending"] else "popular"
    assert {row["source"] for row in lists["stranger"]} == {source}
    assert not {row["item"] for row in lists["5"]} & oracle.seen(world, case.kinds)["5"]


@cases({name: case for name, case in CASES.items() if case.method == "suggest"})
def test_every_pair_is_answered_and_strangers_get_the_most_used_tags(case, table):
    world = world_of(case)
    world.pairs.append(("new", "new", 1_700_000_000))
    lists = case.run(table, world, as_of="2030-01-01")
    assert set(lists) == {pair[:2] for pair in world.pairs}
    most_used = oracle.best(Counter(tag for *_, tag in oracle.uses(world)), K)
    assert [(r["tag"], r["score"]) for r in lists["new", "new"]] == [(t, 0) for t, _ in most_used]


@cases({name: RECOMMENDERS[name] for name in ("tag-score", "genre", "content")})
def test_events_after_as_of_are_left_out(case, table):
    world, earlier = world_of(case), world_of(case)
    kind = case.kinds[0]
    as_of = sorted(row[3] for row in getattr(world, kind))[70]
    setattr(earlier, kind, [row for row in getattr(world, kind) if row[3] <= as_of])
    assert case.run(table, world, as_of=as_of) == case.run(table, earlier)


def test_a_call_leaves_the_session_as_it_was(spark, taggings):
    before = spark.sql("SET").collect()
    rs.TagScore().recommend(taggings("1 a jazz", "2 b jazz")).unpersist()
    assert spark.sql("SET").collect() == before
