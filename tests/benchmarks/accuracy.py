"""Measures the figures of docs/accuracy.md on the real data sets, and prints them."""

import argparse
import contextlib
import io
import json
import shutil
import sys
import tempfile
import zlib
from pathlib import Path

import pandas as pd

from recspark.app.cli import main as recspark
from recspark.app.config import Runtime
from recspark.app.session import spark_session
from recspark.report.progress import Progress
from tests.support import SHARED, Published, run_tool

TAGGED, RATED = ("lastfm", "bibsonomy"), ("movielens", "anime")


def read(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def share_of(ids, parts):
    return ids.map(lambda name: zlib.crc32(name.encode()) % parts == 0)


class Accuracy:
    def __init__(self, root):
        self.root, self.out = root, Published(root / "out")
        for name in (*TAGGED, *RATED, "bibsonomy-posts"):
            run_tool("holdout.py", "split", name, root / name)

    def run(self, command, name, *more):
        folder = self.root / name
        events = ["--ratings", folder / "train.csv", "--items", folder / "items.csv"]
        given = events if (folder / "items.csv").exists() else ["--taggings", folder / "train.csv"]
        shutil.rmtree(self.out.path, ignore_errors=True)
        with contextlib.redirect_stderr(io.StringIO()) as log, contextlib.redirect_stdout(log):
            code = recspark(
                [*command.split(), *map(str, [*given, *more, "--output", self.out.path])]
            )
        assert code == 0, log.getvalue()

    def ndcg(self, model, name, *more):
        self.run(f"recommend {model}", name, *more)
        return run_tool("holdout.py", "ndcg", self.root / name, self.out.location()).strip()

    def evaluated(self, name, *more):
        self.run("evaluate", name, *more)
        wanted = ("all", "ndcg", 10)
        rows = self.out.rows("metrics")
        return {
            row["model"]: f"{row['value']:.4f} ± {row['high'] - row['value']:.3f}"
            for row in rows
            if (row["segment"], row["metric"], row["k"]) == wanted
        }

    def derived(self, name, suffix, train, test):
        folder = self.root / f"{name}-{suffix}"
        shutil.copytree(self.root / name, folder)
        train.to_csv(folder / "train.csv", index=False)
        test.to_csv(folder / "test.csv", index=False)
        return folder.name

    def lists(self):
        for name in (*TAGGED, *RATED):
            models = ("tag-score", "graph") if name in TAGGED else ("genre", "content")
            found = {model: self.ndcg(model, name) for model in ("popular", *models, "hybrid")}
            test = self.root / name / "test.csv"
            yield (
                name,
                found | {"als": self.evaluated(name, "--test", test, "--models", "als")["als"]},
            )

    def by_time(self):
        data = SHARED / "data"
        shutil.copytree(self.root / "movielens", self.root / "movielens-whole")
        shutil.copyfile(data / "movielens/ratings.csv", self.root / "movielens-whole/train.csv")
        posts = pd.concat(
            read(self.root / "bibsonomy-posts" / f) for f in ("train.csv", "test.csv")
        )
        grid = ["--grid", "als.rank=16,64"]
        for name in ("movielens-whole", self.derived("bibsonomy", "whole", posts, posts)):
            yield name, self.evaluated(name, "--split", "time", "--models", "hybrid", *grid)

    def suggestions(self):
        folder = self.root / "bibsonomy-posts"
        for method in ("mix", "recency", "graph", "learned"):
            self.run(f"suggest-tags {method}", folder.name, "--pairs", folder / "pairs.csv")
            yield (
                method,
                run_tool("holdout.py", "f1", folder, self.out.location("suggestions")).strip(),
            )

    def thin_users(self):
        """Half of the users keep one post, with at most two of its tags."""
        for name in TAGGED:
            train = read(self.root / name / "train.csv").sample(frac=1, random_state=0)
            test = read(self.root / name / "test.csv")
            thin = train[share_of(train.user, 2)]
            kept = (
                thin[thin.item == thin.groupby("user").item.transform("first")]
                .groupby("user")
                .head(2)
            )
            cut = self.derived(
                name,
                "thin",
                pd.concat([train.drop(thin.index), kept]),
                test[share_of(test.user, 2)],
            )
            yield (
                name,
                {
                    "off": self.ndcg("tag-score", cut, "--expand-below", 0),
                    "on": self.ndcg("tag-score", cut),
                },
            )

    def new_items(self):
        """A tenth of the items lose all their ratings, and only those may be listed."""
        for name, like in zip(RATED, (4, 8), strict=True):
            train, items = (read(self.root / name / file) for file in ("train.csv", "items.csv"))
            is_hidden, hidden = share_of(train.item, 10), items[share_of(items.item, 10)][["item"]]
            fans = train[is_hidden & (train.rating.astype(float) >= like)][["user", "item"]]
            cut = self.derived(name, "cold", train[~is_hidden], fans)
            hidden.to_csv(self.root / "hidden.csv", index=False)
            content = self.ndcg("content", cut, "--allow-items", self.root / "hidden.csv")
            chance = pd.concat(
                hidden.sample(10, random_state=n).assign(user=user, rank=range(1, 11))
                for n, user in enumerate(fans.user.unique())
            )
            chance.to_csv(self.root / "chance.csv", index=False)
            by_chance = run_tool(
                "holdout.py", "ndcg", self.root / cut, self.root / "chance.csv"
            ).strip()
            yield name, {"content": content, "chance": by_chance}

    def walks(self):
        """The share of the top 10 that a converged walk has too, for a tenth of the users."""
        for name in TAGGED:
            users = read(self.root / name / "train.csv")[["user"]].drop_duplicates()
            users[share_of(users.user, 10)].to_csv(self.root / "users.csv", index=False)
            found = []
            for more in ([], ["--tolerance", 1e-12]):
                self.run("recommend graph", name, "--users", self.root / "users.csv", *more)
                found.append({(row["user"], row["item"]) for row in self.out.rows()})
            yield name, round(len(found[0] & found[1]) / len(found[1]), 4)


def main():
    suites = ["lists", "by_time", "suggestions", "thin_users", "new_items", "walks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=suites, help="by default all")
    options = parser.parse_args()
    if not (SHARED / "data").is_dir():
        sys.exit(f"skipped: the real data sets are not in {SHARED / 'data'}")
    with (
        tempfile.TemporaryDirectory() as root,
        spark_session(Runtime(), Progress(), is_short=False),
    ):
        accuracy = Accuracy(Path(root))
        for suite in options.suite or suites:
            for label, figures in getattr(accuracy, suite)():
                print(suite, label, json.dumps(figures, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
