"""Seeded inputs for the speed benchmark, in several sizes and shapes."""

import hashlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from tests.support import run_tool

# Rows, users, items and tags.
SIZES = {
    ("tags", "small"): (500_000, 12_000, 9_000, 40_000),
    ("tags", "large"): (5_000_000, 200_000, 100_000, 200_000),
    ("tags", "huge"): (50_000_000, 2_000_000, 1_000_000, 2_000_000),
    ("ratings", "small"): (1_000_000, 12_000, 9_000, 200),
    ("ratings", "large"): (25_000_000, 160_000, 60_000, 200),
}
SHAPES = ("text", "parquet", "long-ids", "flat")
_PAIRS = 100_000


def inputs(root: Path, kind, size, shape, seed):
    """Return the paths of an input, making it if it is not there."""
    folder = root / f"{kind}-{size}-{seed}"
    if not folder.exists():
        options = zip(("--rows", "--users", "--items", "--tags"), SIZES[kind, size], strict=True)
        run_tool(
            "make_data.py", kind, folder, "--seed", seed, *(w for pair in options for w in pair)
        )
    if kind == "ratings":
        return {"ratings": folder / "ratings.csv", "items": folder / "movies.csv"}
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


def _read(path):
    names = csv.ReadOptions(column_names=["user", "item", "tags"])
    return csv.read_csv(path, names, csv.ParseOptions(delimiter="\t"))


def _reshape(posts, shape, target, rng):
    if shape == "parquet":
        lists = posts.set_column(2, "tags", pc.split_pattern(posts["tags"], " "))
        pq.write_table(lists, target, row_group_size=500_000)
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
