"""The example configs, on the sample."""

import csv
from collections import Counter

import pytest

from tests.support import ROOT, SAMPLE, column_of, lists_of

pytestmark = pytest.mark.slow


def rows_of(name):
    with (SAMPLE / name).open() as file:
        return list(csv.DictReader(file))


@pytest.fixture(autouse=True)
def _in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


def test_the_film_sites_config(cli, out):
    cli("run conf/films.toml --output @out")
    genres = {film["item"]: film["genres"].split("|") for film in rows_of("films.csv")}
    assert {len(rows) for rows in lists_of(out.rows("home/recommendations"), "user").values()} == {
        5
    }
    shelved = out.rows("shelves/recommendations")
    assert all(row["shelf"] in genres[row["item"]] for row in shelved)
    assert {row["shelf_rank"] for row in shelved} == {1, 2, 3}
    assert {row["item"] for row in out.rows("new/recommendations")} == {"f37"}
    neighbours = column_of(out.rows("more-like-this/similar_items"), "item", "similar")
    assert "Sci-Fi" in genres[neighbours["f37"][0]]


def test_the_shops_config(cli, out):
    cli("run conf/shop.toml --output @out")
    brands = {product["item"]: product["brand"] for product in rows_of("shop/products.csv")}
    regions = {customer["user"]: customer["region"] for customer in rows_of("shop/customers.csv")}
    stock = {(row["item"], row["region"]) for row in rows_of("shop/stock.csv")}
    had = {(event["user"], event["item"]) for event in rows_of("shop/events.csv")}
    home, again, trending = (
        [(row["user"], row["item"]) for row in out.rows(f"{job}/recommendations")]
        for job in ("home", "buy-again", "trending")
    )
    assert len(home) == len(trending) == 5 * len(regions)
    assert all((item, regions[user]) in stock for user, item in home + again + trending)
    assert max(Counter((user, brands[item]) for user, item in home).values()) == 2
    assert again and had.issuperset(again) and had.isdisjoint(home)
    assert column_of(out.rows("together/bought_together"), "item", "similar")["p13"][0] == "p15"
