"""Measures how much of its top 10 `recommend graph` shares with a converged walk.

The input is a file of the speed benchmark's tags: user, item and tags, with tabs and no header.
The converged walk is plain power iteration, for a sample of the users.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp
from pyarrow import csv

from recspark.app.cli import main as recspark
from tests.benchmarks.data import inputs
from tests.support import Published, column_of

DAMPING, K = 0.8, 10
# By then the walkers are spread by degree, so the later steps have a closed form.
STEPS = 10


def read_graph(path):
    """Return the edges' weights, and the names of the items and users, who come first and last."""
    names = csv.ReadOptions(column_names=["user", "item", "tags"])
    posts = csv.read_csv(path, names, csv.ParseOptions(delimiter="\t")).combine_chunks()
    tags = pc.split_pattern(posts["tags"], " ")
    rows = pc.list_parent_indices(tags)
    uses = posts.drop_columns("tags").take(rows).append_column("tag", pc.list_flatten(tags))
    uses = uses.group_by(uses.column_names).aggregate([])
    sides = [uses[c].combine_chunks().dictionary_encode() for c in ("item", "tag", "user")]
    ends = np.cumsum([0, *(len(side.dictionary) for side in sides)], dtype=np.int32)
    item, tag, user = (side.indices.to_numpy() + ends[n] for n, side in enumerate(sides))
    edges = np.concatenate([user, user, item]), np.concatenate([item, tag, tag])
    weights = sp.csr_array((np.ones(len(edges[0]), np.float32), edges), (ends[-1],) * 2)
    return weights + weights.T, *(side.dictionary.cast(pa.string()) for side in sides[::2])


def converged(weights, starts, items):
    """Return the best unseen items for a walk from each of some nodes."""
    degrees = weights.sum(1)[:, None]
    walkers = np.zeros((len(degrees), len(starts)), np.float32)
    walkers[starts, np.arange(len(starts))] = 1
    visits = np.zeros((items, len(starts)))
    for _ in range(STEPS):
        walkers = weights @ (DAMPING * walkers / degrees)
        visits += walkers[:items]
    visits += DAMPING ** (STEPS + 1) / (1 - DAMPING) * degrees[:items] / degrees.sum()
    visits[weights[starts][:, :items].toarray().T > 0] = 0
    return np.argsort(-visits, axis=0)[:K].T


def shares(path, count, seed):
    """Return the share of each sampled user's top 10 that the converged walk has too."""
    weights, items, users = read_graph(path)
    picked = np.random.default_rng(seed).choice(len(users), count, replace=False)
    exact = converged(weights, weights.shape[0] - len(users) + picked, len(items))
    sample = users.take(picked)
    with tempfile.TemporaryDirectory() as root:
        asked, out = Path(root) / "users.csv", Published(Path(root) / "out")
        csv.write_csv(pa.table({"user": sample}), asked)
        arguments = ["--taggings", path, "--users", asked, "--output", out.path]
        assert recspark(["recommend", "graph", *map(str, arguments)]) == 0
        lists = column_of(out.rows(), "user", "item")
    pairs = zip(sample.to_pylist(), exact, strict=True)
    return [len({*lists[user]} & {*items.take(best).to_pylist()}) / K for user, best in pairs]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("taggings", type=Path, nargs="?", help="by default new large tags")
    parser.add_argument("--users", type=int, default=128, help="the size of the sample")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as root:
        path = (
            options.taggings
            or inputs(Path(root), "tags", "large", "text", options.seed)["taggings"]
        )
        found = shares(path, options.users, options.seed)
    print(f"share {np.mean(found):.3f} ± {1.96 * np.std(found) / np.sqrt(len(found)):.3f}")


if __name__ == "__main__":
    main()
