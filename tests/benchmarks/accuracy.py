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
from recspark.app.secrets import Secrets
from recspark.app.session import spark_session
from recspark.report.progress import Progress
from tests.benchmarks import holdout
from tests.benchmarks.holdout import DATA, SOURCES, read
from tests.support import Published

TAGGED, RATED = ("lastfm", "bibsonomy"), ("movielens", "anime")
BY_TIME = {
    "beauty-time": [],
    "retail-time": [],
    "retail-repeats": ["--repeats", "allowed"],
    "beauty-next": [],
    "movielens-1m-next": [],
    "retailrocket-time": ["--event-weights", "view=1", "cart=3", "buy=5"],
}


def share_of(ids, parts):
    return ids.map(lambda name: zlib.crc32(name.encode()) % parts == 0)


class Accuracy:
    def __init__(self, root, wanted):
        self.root, self.out, self.wanted = root, Published(root / "out"), wanted

    def splits(self, *names):
        """Make the splits that are wanted and whose data is there, and yield their names."""
        for name in names:
            is_wanted = not self.wanted or name in self.wanted
            if is_wanted and (DATA / holdout.folder_of(name)).is_dir():
                if not (self.root / name).exists():
                    holdout.split(name, self.root / name)
                yield name

    def run(self, command, name, *more):
        train, items = self.root / name / "train.csv", self.root / name / "items.csv"
        columns = read(train, nrows=0).columns
        kind = "taggings" if "tag" in columns else "ratings" if "rating" in columns else "events"
        given = [f"--{kind}", train, *(["--items", items] if items.exists() else [])]
        # A model that predicts the future is not meant for a random part of the past.
        if command == "recommend hybrid" and name not in BY_TIME and "time" in columns:
            given += [f"--{kind}-column", "time=none"]
        shutil.rmtree(self.out.path, ignore_errors=True)
        with contextlib.redirect_stderr(io.StringIO()) as log, contextlib.redirect_stdout(log):
            code = recspark(
                [*command.split(), *map(str, [*given, *more, "--output", self.out.path])]
            )
        assert code == 0, log.getvalue()

    def scores(self, model, name, *more, k=10):
        self.run(f"recommend {model}", name, "--k", k, *more)
        return holdout.ndcg(self.root / name, holdout.read_lists(self.out.location()), k)

    def ndcg(self, model, name, *more, k=10):
        scores = self.scores(model, name, *more, k=k)
        return f"{scores.mean():.4f} ± {1.96 * scores.sem():.3f}"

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

    def by_time(self):
        for name in self.splits(*BY_TIME):
            yield (
                name,
                {model: self.ndcg(model, name, *BY_TIME[name]) for model in ("trending", "hybrid")},
            )

    def lists(self):
        for name in self.splits(*TAGGED, *RATED):
            models = ("tag-score", "graph") if name in TAGGED else ("genre", "content")
            found = {model: self.ndcg(model, name) for model in ("popular", *models, "hybrid")}
            test = self.root / name / "test.csv"
            yield (
                name,
                found | {"als": self.evaluated(name, "--test", test, "--models", "als")["als"]},
            )
        for name in self.splits("gowalla"):
            yield name, {"hybrid": self.ndcg("hybrid", name, k=20)}

    def suggestions(self):
        for name in self.splits("bibsonomy-posts"):
            for method in ("mix", "recency", "graph", "learned"):
                self.run(f"suggest-tags {method}", name, "--pairs", self.root / name / "pairs.csv")
                lists = holdout.read_lists(self.out.location("suggestions"))
                yield method, round(holdout.f1(self.root / name, lists), 4)

    def thin_users(self):
        """Half of the users keep one post, with at most two of its tags."""
        for name in self.splits(*TAGGED):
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
        for name in self.splits(*RATED):
            like = {"movielens": 4, "anime": 8}[name]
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
            by_chance = round(holdout.ndcg(self.root / cut, chance).mean(), 4)
            yield name, {"content": content, "chance": by_chance}

    def walks(self):
        """The share of the top 10 that a converged walk has too, for a tenth of the users."""
        for name in self.splits(*TAGGED):
            users = read(self.root / name / "train.csv")[["user"]].drop_duplicates()
            users[share_of(users.user, 10)].to_csv(self.root / "users.csv", index=False)
            found = []
            for more in ([], ["--tolerance", 1e-12]):
                self.run("recommend graph", name, "--users", self.root / "users.csv", *more)
                found.append({(row["user"], row["item"]) for row in self.out.rows()})
            yield name, round(len(found[0] & found[1]) / len(found[1]), 4)


def main():
    suites = ["by_time", "lists", "suggestions", "thin_users", "new_items", "walks"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=suites, help="by default all")
    parser.add_argument("--split", action="append", help="as in beauty-time; by default all")
    options = parser.parse_args()
    missing = [folder for folder in SOURCES if not (DATA / folder).is_dir()]
    for folder in missing:
        print(f"missing {DATA / folder}: {SOURCES[folder]}", file=sys.stderr)
    if len(missing) == len(SOURCES):
        sys.exit("Put the data sets there, or set RECSPARK_SHARED to the parent of their `data`.")
    with (
        tempfile.TemporaryDirectory() as root,
        spark_session(Runtime(), Secrets(), Progress(), is_short=False),
    ):
        accuracy = Accuracy(Path(root), options.split)
        for suite in options.suite or suites:
            for label, figures in getattr(accuracy, suite)():
                print(suite, label, json.dumps(figures, ensure_ascii=False), flush=True)


if __name__ == "__main__":
    main()
