"""Inputs that would blow up a join, with a 2 GB heap."""

from itertools import chain

import pyarrow.parquet as pq
import pytest

from tests.cluster.processes import call

# Each with its number of users.
SKEWED = {
    "one tag for all, and an item with 50,000 tags": (
        20_000,
        chain(
            (f"{n}\t{n}\tcommon\n" for n in range(20_000)),
            (f"{n % 500}\t0\ttag{n}\n{n % 500}\t{n % 499}\ttag{n % 700}\n" for n in range(50_000)),
        ),
    ),
    "a user with a million events": (
        101,
        (f"{0 if n < 10**6 else n % 100 + 1}\t{n}\ttag{n % 5000}\n" for n in range(10**6 + 1000)),
    ),
}
JOBS = """
[jobs]
tags.command = "recommend tag-score"
graph.command = "recommend graph"
hybrid.command = "recommend hybrid"
similar.command = "similar-tags"
similar.min_ratio = 0
suggest.command = "suggest-tags learned"
describe.command = "describe"
"""


@pytest.mark.parametrize(("users", "lines"), SKEWED.values(), ids=SKEWED)
def test_skewed_input_finishes_with_full_lists(users, lines, write, out):
    call(
        "recspark",
        "run",
        write("run.toml", JOBS),
        "--taggings",
        write("in.tsv", "".join(lines)),
        "--pairs",
        write("pairs.csv", "0,0\n0,1\n1,0\n"),
        "--output",
        out.path,
        "--spark",
        "spark.driver.memory=2g",
    )
    for job in ("tags", "graph", "hybrid"):
        assert pq.read_table(out.location(f"{job}/recommendations")).num_rows == users * 10
