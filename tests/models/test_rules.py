"""Every model's ruled lists, against its full ranking with the rules applied in plain Python."""

import random
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import pytest

import recspark as rs
from recspark.distributed.workspace import Workspace
from recspark.ingest.columns import NO_RULES
from recspark.ingest.dataset import Dataset
from recspark.ingest.source import frame_source
from recspark.models.registry import MODELS
from tests.models.world import make_world
from tests.support import column_of, lists_of

K, EVERY_ITEM = 5, 40
ONLY, CAPS = "price < 70 AND in_stock", {"brand": 2, "genres": 3}
RULES = {"only": ONLY, "max_per": CAPS, "match": "region"}
RECOMMENDERS = {c.split()[1]: model for c, model in MODELS.items() if c.startswith("recommend")}
ITEMS = "item string, title string, genres array<string>, brand string, price int, in_stock boolean"


@dataclass
class Shop:
    world: object
    items: dict
    stock: set
    regions: dict
    denied: set

    def frames(self, table, partitions):
        catalogue = [(item, *columns.values()) for item, columns in self.items.items()]
        return self.world.frames(table, ("taggings", "ratings"), partitions) | {
            "items": table(ITEMS, catalogue, partitions),
            "users": table("user string, region string", list(self.regions.items()), partitions),
            "allow_items": table("item string, region string", sorted(self.stock), partitions),
            "deny_items": table("user string, item string", sorted(self.denied), partitions),
        }

    def passes(self, user, item):
        columns = self.items.get(item)
        is_sold = columns and columns["price"] < 70 and columns["in_stock"]
        is_here = (item, self.regions[user]) in self.stock
        return is_sold and is_here and (user, item) not in self.denied

    def capped(self, ranking):
        kept, counts = [], Counter()
        for item in ranking:
            values = [("genres", genre) for genre in self.items[item]["genres"]]
            values += [("brand", brand) for brand in [self.items[item]["brand"]] if brand]
            if len(kept) < K and all(counts[value] < CAPS[value[0]] for value in values):
                kept.append(item)
                counts.update(values)
        return kept


def make_shop(seed):
    rng, world = random.Random(seed), make_world(seed)
    items = {
        item: {
            "title": title,
            "genres": genres,
            "brand": rng.choice(["acme", "acme", "acme", "bolt", "", None]),
            "price": rng.randrange(80),
            "in_stock": rng.random() < 0.9,
        }
        for item, title, genres in world.items
    }
    stock = {(item, region) for item in items for region in "NS" if rng.random() < 0.8}
    regions = {user: rng.choice("NS") for user in [*map(str, range(24)), "stranger"]}
    denied = {(rng.choice(list(regions)), rng.choice(list(items))) for _ in range(60)}
    return Shop(world, items, stock, regions, denied)


@pytest.fixture(
    scope="module", params=[1, pytest.param(3, marks=pytest.mark.slow)], ids="{} partitions".format
)
def loaded(request, spark, table):
    shop, columns = make_shop(request.param), rs.Popular(**RULES).rule_columns()
    sources = [
        frame_source(kind, frame, rules=columns.get(kind, NO_RULES))
        for kind, frame in shop.frames(table, request.param).items()
    ]
    with Workspace(spark, rs.Resources(partitions=request.param)) as workspace:
        yield shop, Dataset.load(workspace, sources, None, True)


def lists(model, data, k, *left_out):
    data = model.prepared(data.view(set(model.inputs()) - set(left_out)))
    return model.fitted(data).tables(data, k)["recommendations"]


@pytest.mark.parametrize("name", RECOMMENDERS)
def test_a_ruled_list_is_the_full_ranking_with_the_rules_applied(name, loaded):
    (shop, data), model = loaded, RECOMMENDERS[name]
    # Genre's formula counts only eligible items, so its ranking depends on the filters.
    plain = (model(only=ONLY, match="region"), data, EVERY_ITEM)
    plain = plain if name == "genre" else (model(), data, EVERY_ITEM, "allow_items", "deny_items")
    rankings = column_of(lists(*plain), "user", "item")
    passing = {u: [i for i in items if shop.passes(u, i)] for u, items in rankings.items()}
    assert name != "genre" or passing == rankings

    expected = {user: shop.capped(items) for user, items in passing.items() if items}
    assert column_of(lists(model(**RULES), data, K), "user", "item") == expected
    assert any(items != passing[user][:K] for user, items in expected.items())


@pytest.mark.parametrize("name", ["tag-score", "genre"])
def test_shelves_divide_the_ranking_by_the_users_best_values(name, loaded):
    (shop, data), model = loaded, RECOMMENDERS[name](match="region", only=ONLY)
    rankings = column_of(lists(model, data, EVERY_ITEM), "user", "item")
    shelved = replace(model, shelves="genres", shelf_count=2, max_per=CAPS)
    shown, ranks = defaultdict(set), defaultdict(list)
    shelves = lists_of(lists(shelved, data, K), "user", "shelf_rank", "shelf")
    for (user, rank, genre), rows in sorted(shelves.items()):
        left = [item for item in rankings[user] if item not in shown[user]]
        expected = shop.capped(item for item in left if genre in shop.items[item]["genres"])
        assert [row["item"] for row in rows] == expected
        shown[user].update(expected)
        ranks[user].append(rank)
    assert ranks["stranger"] == [1, 2]
    assert all(found in ([1], [1, 2]) for found in ranks.values())


def test_the_first_shelf_is_what_the_user_likes_most(table):
    films = [(f"{g}{n}", g) for g in ("comedy", "drama", "horror") for n in range(4)]
    likes = [("a", "horror0"), ("a", "horror1"), ("a", "drama0"), ("b", "comedy0")]
    found = rs.Popular(shelves="genres", shelf_count=2).recommend(
        ratings=table("user string, item string", likes),
        items=table("item string, genres string", films),
    )
    shelves = {(row.shelf_rank, row.shelf) for row in found.collect() if row.user == "a"}
    assert shelves == {(1, "horror"), (2, "drama")}


def test_lists_stay_full_however_selective_the_rules_are(table):
    # The best 2,000 items are of one brand, and 1 item in 1,000 is cheap.
    items = [
        (n, "big" if n < 2000 else f"small{n}", 1 if n % 1000 == 7 else 9) for n in range(6000)
    ]
    frames = {
        "ratings": table("user int, item int", [(n % 7, n) for n in range(2000)]),
        "items": table("item int, brand string, price int", items),
        "users": table("user int", [(99,)]),
    }
    capped = column_of(rs.Popular(max_per={"brand": 2}).recommend(**frames, k=5), "user", "item")
    assert capped == {99: [0, 1, 2000, 2001, 2002]}
    cheap = column_of(rs.Popular(only="price < 2").recommend(**frames, k=5), "user", "item")
    assert cheap == {99: [1007, 7, 2007, 3007, 4007]}


def test_users_with_no_matching_item_are_counted_and_get_no_list(cli, write, out):
    write("ratings.csv", "user,item\n1,a\n2,b\n3,b\n4,c\n")
    write("items.csv", "item,region,price\na,north,9\nb,north,100\nc,south,5\nd,north,20\n")
    write("users.csv", "user,region\n1,north\n2,\n3,mars\n")
    given = "recommend popular --ratings @ratings.csv --items @items.csv --output @out"
    said = cli(f"{given} --users @users.csv --match region --only", "price < 50").err
    assert "2 users get no list" in said
    assert out.manifest()["findings"]["recommend popular"]["users_with_no_match"] == 2
    assert column_of(out.rows(), "user", "item") == {"1": ["d"]}
    assert "b" not in {row["item"] for row in out.rows("fallback")}

    assert "item, region, price" in cli(f"{given} --max-per brand=2", code=3).err
    assert "item, region, price" in cli(f"{given} --only", "brand = 'x'", code=2).err
    assert "needs --users" in cli(f"{given} --match region", code=2).err


def test_a_job_has_its_own_filters_and_the_runs_deny_list_binds_it(cli, write, out, tmp_path):
    write("ratings.csv", "user,item\n1,a\n2,b\n2,c\n2,d\n2,e\n")
    for name, text in {"never": "item\nb\n", "not_here": "item\nc\n", "some": "user\n9\n"}.items():
        write(f"{name}.csv", text)
    write(
        "run.toml",
        f"""
        inputs = {{ ratings = "{tmp_path}/ratings.csv", deny_items = "{tmp_path}/never.csv" }}
        [jobs.all]
        command = "recommend popular"
        inputs = ["ratings"]
        [jobs.own]
        command = "recommend popular"
        users = "{tmp_path}/some.csv"
        deny_items = {{ path = "{tmp_path}/not_here.csv", column.item = "item" }}
        [jobs.none]
        command = "recommend popular"
        allow_items = "{tmp_path}/never.csv"
        min_ratio = 0
        """,
    )
    cli("run @run.toml --output @out")
    assert column_of(out.rows("all/recommendations"), "user", "item")["1"] == ["c", "d", "e"]
    assert column_of(out.rows("own/recommendations"), "user", "item") == {"9": ["a", "d", "e"]}
    assert out.rows("none/recommendations") == []
    assert out.manifest()["inputs"]["own/deny_items"]["rows"] == 1
