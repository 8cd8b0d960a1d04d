"""Seeded inputs for the speed benchmark, in several sizes and shapes."""

import hashlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from tests.benchmarks.generate import Size, generate

# Rows, users, items and tags.
SIZES = {
    ("tags", "small"): (500_000, 12_000, 9_000, 40_000),
    ("tags", "large"): (5_000_000, 200_000, 100_000, 200_000),
    ("tags", "huge"): (50_000_000, 2_000_000, 1_000_000, 2_000_000),
    ("ratings", "small"): (1_000_000, 12_000, 9_000, 200),
    ("ratings", "large"): (25_000_000, 160_000, 60_000, 200),
    ("events", "small"): (100_000, 4_000, 2_000),
    ("events", "large"): (5_000_000, 200_000, 100_000),
    ("events", "huge"): (50_000_000, 2_000_000, 1_000_000),
    ("baskets", "small"): (100_000, 4_000, 2_000),
    ("baskets", "large"): (5_000_000, 200_000, 100_000),
}
SHAPES = ("text", "parquet", "long-ids", "flat")
EVENT_WEIGHTS = {"view": 1, "cart": 3, "buy": 5}
_PAIRS = 100_000
_ROW_GROUP = 500_000


def inputs(root: Path, kind, size, shape, seed):
    """Return the paths of an input, making it if it is not there."""
    folder = root / f"{kind}-{size}-{seed}"
    if not folder.exists():
        generate(kind, folder, Size(*SIZES[kind, size]), seed)
    if kind != "tags":
        role = "ratings" if kind == "ratings" else "events"
        text, parquet = folder / f"{role}.csv", folder / f"{role}.parquet"
        if shape == "parquet" and not parquet.exists():
            pq.write_table(csv.read_csv(text), parquet, row_group_size=_ROW_GROUP)
        return {role: parquet if shape == "parquet" else text, "items": folder / "movies.csv"}
    source, pairs = folder / "bookmarks.tsv", folder / "pairs.csv"
    target = {"text": source, "parquet": folder / "bookmarks.parquet"}.get(
        shape, folder / shape / source.name
    )
    if not pairs.exists() and size != "huge":
        posts = _read(source)
        count = min(_PAIRS, len(posts) // 50)
        csv.write_csv(
            pa.table({"user": posts["user"][:count], "item": posts["item"][-count:]}), pairs
        )
    if not target.exists():
        target.parent.mkdir(exist_ok=True)
        _reshape(_read(source), shape, target, np.random.default_rng(seed))
    return {"taggings": target, "pairs": pairs}


def ruled(paths, seed):
    """Return the flags of every rule at once, with 50 regions, and write the files they need."""
    rng, folder = np.random.default_rng(seed), paths["events"].parent
    items, events = csv.read_csv(paths["items"]), csv.read_csv(paths["events"])
    users, count = pc.unique(events["user"]), len(items)
    stocked, regions = np.nonzero(rng.random((count, 50)) < 0.3)
    tables = {
        "items": items.append_column("brand", [rng.zipf(1.5, count) % 500]).append_column(
            "price", [rng.integers(1, 100, count)]
        ),
        "users": pa.table({"user": users, "region": rng.integers(50, size=len(users))}),
        "allow-items": pa.table({"item": items["movieId"].take(stocked), "region": regions}),
        "deny-items": pa.table({"user": users, "item": events["item"][: len(users)]}),
    }
    flags = ["--only", "price < 80", "--match", "region", "--max-per", "brand=2"]
    for name, table in tables.items():
        csv.write_csv(table, folder / f"ruled-{name}.csv")
        flags += [f"--{name}", folder / f"ruled-{name}.csv"]
    return flags


def one_user_in(count, path):
    events, some = csv.read_csv(path), path.with_name("some-users.csv")
    csv.write_csv(events.filter(events["user"].to_numpy() % count == 0), some)
    return some


def _read(path):
    names = csv.ReadOptions(column_names=["user", "item", "tags"])
    return csv.read_csv(path, names, csv.ParseOptions(delimiter="\t"))


def _reshape(posts, shape, target, rng):
    if shape == "parquet":
        lists = posts.set_column(2, "tags", pc.split_pattern(posts["tags"], " "))
        pq.write_table(lists, target, row_group_size=_ROW_GROUP)
        return
    for column, name in enumerate(("user", "item")):
        ids = posts[name].to_numpy()
        if shape == "flat":
            # Every user and item is then equally active, so no bound on an item's norm prunes.
            ids = rng.integers(1, ids.max() + 1, len(ids))
        else:
            digests = (hashlib.sha256(b"%d" % n).hexdigest()[:40] for n in range(ids.max() + 1))
            ids = pa.array(f"https://example.org/{name}/{digest}" for digest in digests).take(ids)
        posts = posts.set_column(column, name, [ids])
    csv.write_csv(
        posts, target, csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    )
