"""The item-to-item jobs, against plain Python."""

from collections import Counter, defaultdict
from itertools import permutations
from math import sqrt

import numpy as np
import pytest
from pyspark.sql import functions as F
from pytest import approx

import recspark as rs
from recspark.errors import DataError
from recspark.features.sequences import WINDOW, follow_counts
from recspark.ingest.events import Events
from tests.models import oracle
from tests.models.test_rules import CAPS, ONLY, K, make_shop
from tests.models.world import GENRES, WORDS
from tests.support import column_of, lists_of

FILMS = "item string, title string, genres array<string>"


def nearness(histories):
    """C + Cᵀ, for histories of {item: time} that are shorter than the window."""
    found = Counter()
    for times in histories:
        assert len(times) <= WINDOW
        ordered = sorted(times.values())
        place = {t: ordered.index(t) + (ordered.count(t) - 1) / 2 for t in ordered}
        for (a, first), (b, second) in permutations(times.items(), 2):
            distance = abs(place[first] - place[second]) or (ordered.count(first) + 1) / 3
            found[a, b] += distance**-0.7
    return found


def similar_items(world):
    """Return {item: {other: {(reason, kind): term}}}, from ratings and the catalogue."""
    likes = defaultdict(dict)
    for (user, item), (rating, time) in oracle.ratings(world).items():
        likes[user] |= {item: time} if rating >= 4 else {}
    near, fans = nearness(likes.values()), oracle.fans(world, ["ratings"])
    vectors, found = oracle.item_vectors(world, ["ratings"]), defaultdict(dict)
    for a, b in permutations({*vectors, *fans}, 2):
        shared = oracle.dot(vectors.get(a, {}), vectors.get(b, {}))
        is_chance = len(shared.keys() & set(WORDS)) == 1
        weight = (fans[b] + 1) / (fans[b] + 2) / (fans[a] + 20)
        found[a][b] = {
            (name, "genre" if name in GENRES else "word"): term * weight
            for name, term in shared.items()
            if name in GENRES or not is_chance
        } | {(a, "item"): near[a, b] / sqrt((fans[a] + 20) * (fans[b] + 20))}
    return found


def ruled(shop, scores, denied):
    def passes(item):
        columns = shop.items.get(item)
        return columns and columns["price"] < 70 and columns["in_stock"] and item not in denied

    ranked = {a: [b for b, _ in oracle.best(found, 99) if passes(b)] for a, found in scores.items()}
    expected = {a: shop.capped(ranking) for a, ranking in ranked.items() if ranking}
    assert any(items != ranked[a][:K] for a, items in expected.items())
    return expected


@pytest.mark.parametrize("partitions", [1, 3])
def test_similar_items_follow_the_formula_and_the_rules(partitions, table):
    shop = make_shop(partitions)
    for number in range(0, len(shop.world.ratings), 2):
        # Many ratings are made at one time.
        shop.world.ratings[number] = (*shop.world.ratings[number][:3], 1_610_000_000)
    frames, terms = shop.frames(table, partitions), similar_items(shop.world)
    result = rs.SimilarItems(only=ONLY, max_per=CAPS).similar(
        ratings=frames["ratings"],
        # As text, the brand would be a word too.
        items=frames["items"].withColumn("brand", F.expr("ascii(nullif(brand, ''))")),
        deny_items=table("item string", [("2",)]),
        k=K,
        resources=rs.Resources(partitions=partitions, block_mb=64 if partitions == 1 else 0.02),
    )
    scores = {a: {b: sum(t.values()) for b, t in found.items()} for a, found in terms.items()}
    assert column_of(result, "item", "similar") == ruled(shop, scores, {"2"})
    for row in result.collect():
        own = terms[row.item][row.similar]
        assert row.score == approx(sum(own.values()), rel=1e-8)
        reasons = [own[reason] for reason in zip(row.because, row.because_kinds, strict=True)]
        assert reasons == approx([term for _, term in oracle.best(own, 3)])


def test_a_year_or_a_chance_word_makes_no_neighbour_and_is_no_reason(table):
    films = [
        ("prison", "The Shawshank Redemption (1994)", ["Crime", "Drama"]),
        ("boxing", "Undisputed: Redemption (2010)", ["Action", "Crime", "Drama"]),
        ("mafia", "Goodfellas (1990)", ["Crime", "Drama"]),
        ("toys", "Toy Story (1994)", ["Animation"]),
        ("more toys", "Toy Story 2 (1999)", []),
        ("songs", "Redemption Songs (1999)", ["Musical"]),
    ]
    items, ratings = table(FILMS, films), table("user string, item string", [("1", "mafia")])
    by_content = lists_of(rs.SimilarItems().similar(items=items), "item")
    assert [row["similar"] for row in by_content["prison"]][:2] == ["mafia", "boxing"]
    with_ratings = lists_of(rs.SimilarItems().similar(items=items, ratings=ratings), "item")
    assert [row["similar"] for row in with_ratings["prison"]] == ["mafia", "boxing"]
    assert "songs" not in with_ratings
    for lists in (by_content, with_ratings):
        assert set(lists["prison"][1]["because"]) == {"Crime", "Drama"}
        found = [(row["similar"], sorted(row["because"])) for row in lists["more toys"]]
        assert found == [("toys", ["story", "toy"])]


def test_a_long_history_costs_in_line_with_its_length():
    count = 1_000
    history = {"user": np.zeros(count, int), "item": np.arange(count)}
    draws = np.random.default_rng(0).random(count)
    in_order = follow_counts(Events(history | {"time": np.arange(count)}), draws, count)
    assert in_order[[0]].toarray()[0, :22] == approx([0, *np.arange(1, 21) ** -0.7, 0])
    at_once = follow_counts(Events(history), draws, count)
    assert at_once.nnz == 2 * in_order.nnz
    assert not (at_once - at_once.T).count_nonzero()


@pytest.mark.parametrize("partitions", [1, 3])
def test_bought_together_counts_baskets_and_follows_the_rules(partitions, table):
    shop, model = make_shop(partitions), rs.BoughtTogether(only=ONLY, max_per=CAPS, min_baskets=1)
    result = model.together(
        shop.world.frames(table, ["events"], partitions)["events"],
        shop.frames(table, partitions)["items"],
        allow_items=table("item string", [(item,) for item in shop.items if item != "2"]),
        k=K,
        resources=rs.Resources(partitions=partitions),
    )
    pairs = oracle.bought_together(shop.world, model)
    scores = {a: {b: score for b, (score, _) in found.items()} for a, found in pairs.items()}
    assert column_of(result, "item", "similar") == ruled(shop, scores, {"2"})
    for row in result.collect():
        assert (row.score, row.baskets) == approx(pairs[row.item][row.similar])


def test_a_huge_basket_is_left_out_aloud(cli, write, out):
    lines = [f"trader,{item},1" for item in range(20_000)]
    lines += [f"{user},{item},1" for user in "abc" for item in ("tea", "pot")] + ["d,cup,1"]
    write("orders.csv", "\n".join(["user,item,basket", *lines]))
    said = cli("bought-together --events @orders.csv --output @out").err
    assert column_of(out.rows("bought_together"), "item", "baskets") == {"tea": [3], "pot": [3]}
    assert "are left out; --max-basket-size sets that limit" in said
    assert out.manifest()["findings"]["bought-together"]["baskets_too_large"] == 1


def test_events_with_no_baskets_are_refused(table):
    with pytest.raises(DataError, match="needs baskets"):
        rs.BoughtTogether().together(table("user string, item string", [("1", "a")]))
