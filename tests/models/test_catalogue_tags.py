"""The tag models with a catalogue's tags, profiles from likes, and tags for new items."""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from math import log

import numpy as np
import pytest
from pytest import approx

import recspark as rs
from recspark.distributed.workspace import Workspace
from recspark.errors import DataError
from recspark.ingest.dataset import Dataset
from recspark.ingest.source import frame_source
from tests.models import oracle
from tests.models.test_contract import K, assert_matches
from tests.models.world import make_world
from tests.support import lists_of


class Site:
    """Odd users have no taggings, and every fifth item has no tags from anyone."""

    def __init__(self, has_log):
        rng, world = random.Random(0), make_world(0)
        kept = [row for row in world.taggings if int(row[0]) % 2 == 0 and int(row[1]) % 5]
        self.world = world = replace(world, taggings=kept * has_log)
        self.listed = {
            item: rng.sample(["t0", "t1", "t5", "c0", "c1", "c2"], 2) if int(item) % 5 else []
            for item, *_ in world.items
        }
        self.of_item, self.of_user = oracle.counts(world, 1), oracle.counts(world, 0)
        for item, tags in self.listed.items():
            self.of_item[item].update(tags)
        self.on_items = Counter(use[:2] for use in oracle.uses(world))
        for (user, item), (rating, _) in oracle.ratings(world).items():
            if rating >= 4 and user not in {row[0] for row in world.taggings}:
                self.of_user[user].update(set(self.of_item[item]))
                self.on_items[user, item] = len(self.of_item[item])
        self.seen = oracle.seen(world, ["taggings", "ratings"])

    def walks(self):
        """Return the nodes, their degrees, and where a walk that restarts at each one stays."""
        edges = {(("u", u), ("i", i)): n for (u, i), n in self.on_items.items() if n}
        for side, counts in (("u", self.of_user), ("i", self.of_item)):
            edges |= {((side, a), ("t", b)): n for a in counts for b, n in counts[a].items()}
        at = {node: n for n, node in enumerate(sorted({node for edge in edges for node in edge}))}
        weights = np.zeros((len(at),) * 2)
        for (a, b), n in edges.items():
            weights[at[a], at[b]] = weights[at[b], at[a]] = n
        steps = weights / weights.sum(1, keepdims=True)
        return at, weights.sum(1), 0.2 * np.linalg.inv(np.eye(len(at)) - 0.8 * steps)

    def tags_of(self, item):
        """Return an item's own tags, or else those that it borrows."""
        if self.of_item[item] or item not in self.listed:
            return self.of_item[item]
        vectors = oracle.item_vectors(self.world, ["ratings"])
        everywhere = sum(self.of_item.values(), Counter())
        scores = Counter({tag: n / everywhere.total() for tag, n in everywhere.items()})
        for other, tags in self.of_item.items():
            cosine = sum(oracle.dot(vectors[item], vectors.get(other, {})).values())
            scores.update({tag: cosine**2 * n / tags.total() for tag, n in tags.items()})
        return scores


@pytest.fixture(scope="module", params=[True, False], ids=["with a log", "with no log"])
def site(request, spark, table):
    site = Site(request.param)
    frames = site.world.frames(table, ["ratings", "pairs", *["taggings"] * request.param])
    frames["items"] = table(
        "item string, title string, genres array<string>, tags array<string>",
        [(*row, site.listed[row[0]]) for row in site.world.items],
    )
    with Workspace(spark, rs.Resources()) as workspace:
        sources = [frame_source(kind, frame) for kind, frame in frames.items()]
        site.data = Dataset.load(workspace, sources, None, True)
        yield site


def check(site, model, name, keys, entry, expected, rel=1e-8):
    table = model.tables(model.prepared(site.data.view(model.inputs())), K)[name]
    lists = lists_of(table.where("score > 0"), *keys)
    assert len(lists) > 5
    for key in {*lists, *expected}:
        assert_matches(lists.get(key, []), entry, expected.get(key, {}), rel)


def test_describe(site):
    check(site, rs.Describe(), "item_tags", ["item"], "tag", site.of_item)
    check(site, rs.Describe(), "user_tags", ["user"], "tag", site.of_user)


def test_tag_score(site):
    users = Counter(tag for tags in site.of_user.values() for tag in tags)
    taggers = Counter(item for _, item in {use[:2] for use in oracle.uses(site.world)})
    expected = {
        user: {
            item: sum(n * carried[b] / log(1 + users[b]) for b, n in tags.items())
            / log(1 + max(taggers[item], 1))
            for item, carried in site.of_item.items()
            if item not in site.seen[user]
        }
        for user, tags in site.of_user.items()
    }
    check(site, rs.TagScore(expand_below=0), "recommendations", ["user"], "item", expected)


def test_graph(site):
    at, _, walks = site.walks()
    expected = {
        user: {i: walks[a, b] for (s, i), b in at.items() if s == "i" and i not in site.seen[user]}
        for (side, user), a in at.items()
        if side == "u"
    }
    check(site, rs.Graph(tolerance=1e-15), "recommendations", ["user"], "item", expected, 1e-7)


def test_similar_tags_offers_no_rare_tag_but_gives_each_a_list(site):
    vectors = defaultdict(dict)
    for item, tags in site.of_item.items():
        for tag, n in tags.items():
            vectors[tag][item] = n
    assert any(len(items) < 3 for items in vectors.values()) or not site.world.taggings
    expected = {
        tag: {other: cosine for other, cosine in found.items() if len(vectors[other]) >= 3}
        for tag, found in oracle.cosines(vectors).items()
    }
    check(site, rs.SimilarTags(), "similar_tags", ["tag"], "similar", expected)


def test_a_new_item_borrows_tags(site):
    asked = [pair[:2] for pair in site.world.pairs]
    assert any(site.tags_of(item) and not site.of_item[item] for _, item in asked)
    expected = {(u, i): oracle.blend(0.8, site.of_user[u], site.tags_of(i), max) for u, i in asked}
    check(site, rs.MixSuggester(), "suggestions", ["user", "item"], "tag", expected)


def test_folkrank_steps_from_a_new_item_to_its_borrowed_tags(site):
    (at, degrees, walks), expected = site.walks(), {}
    for user, item, _ in site.world.pairs:
        starts = [walks[at[node]] for node in (("u", user), ("i", item)) if node in at]
        if ("i", item) not in at and (tags := site.tags_of(item)):
            starts.append(sum(0.8 * n / tags.total() * walks[at["t", b]] for b, n in tags.items()))
        if starts:
            gain = np.mean(starts, 0) - degrees / degrees.sum()
            expected[user, item] = {tag: gain[n] for (side, tag), n in at.items() if side == "t"}
    model = rs.GraphSuggester(tolerance=1e-15)
    check(site, model, "suggestions", ["user", "item"], "tag", expected, 1e-6)


@pytest.mark.parametrize("model", [rs.RecencySuggester(), rs.LearnedSuggester()])
def test_a_catalogue_alone_is_enough_to_suggest_tags(model, table):
    papers = [
        *((str(n), f"Trial {n} of a vaccine", ["medicine"]) for n in range(2)),
        ("stars", "Neutron stars", ["astronomy"]),
        ("new", "Neutron stars merge", []),
    ]
    items = table("item string, title string, tags array<string>", papers)
    pairs = table("user string, item string", [("editor", "new")])
    found = lists_of(model.suggest(pairs=pairs, items=items), "item")["new"]
    assert found[0]["tag"] == "astronomy"
    assert found[0]["score"] > 0


def test_a_catalogue_with_no_tags_is_refused(table):
    with pytest.raises(DataError, match="needs tags"):
        rs.SimilarTags().similar(items=table("item string, title string", [("a", "Dune")]))


def test_hubs_keep_their_exact_chances_when_the_walk_follows_few_edges(site):
    at, _, walks = site.walks()
    model = rs.Graph(tolerance=0.01)
    lists = model.tables(model.prepared(site.data.view(model.inputs())), K)["recommendations"]
    rows = lists.where("score > 0").collect()
    assert len(rows) > 50
    exact = [walks[at["u", row.user], at["i", row.item]] for row in rows]
    assert [row.score for row in rows] == approx(exact, rel=0.05)
