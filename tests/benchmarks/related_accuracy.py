"""Measures the figures of docs/related.md on the real data sets, and prints them."""

import argparse
import contextlib
import io
import shutil
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from recspark.app.cli import main as recspark
from recspark.app.config import Runtime
from recspark.app.secrets import Secrets
from recspark.app.session import spark_session
from recspark.report.progress import Progress
from tests.support import SHARED, Published, run_tool


def read(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def fold_of(ids, folds):
    return ids.map(lambda name: zlib.crc32(name.encode()) % folds)


def run(root, command, table, **inputs):
    """Run a job on pandas frames, and return one of its tables."""
    out, arguments = Published(root / "out"), command.split()
    shutil.rmtree(out.path, ignore_errors=True)
    for kind, frame in inputs.items():
        frame.to_csv(root / f"{kind}.csv", index=False)
        arguments += [f"--{kind}", str(root / f"{kind}.csv")]
    with contextlib.redirect_stderr(io.StringIO()) as log:
        code = recspark([*arguments, "--output", str(out.path)])
    assert code == 0, log.getvalue()
    return pd.read_parquet(out.location(table))


def scored(root, metric, lists):
    """Score lists on the `test.csv` in a folder."""
    lists.to_csv(root / "lists.csv", index=False)
    return float(run_tool("holdout.py", metric, root, root / "lists.csv"))


def neighbours(root):
    """NDCG@10 of the unseen neighbours of each user's last item, for the item that came next."""
    run_tool("holdout.py", "split", "beauty-next", root)
    train, items = read(root / "train.csv"), read(root / "items.csv")
    similar = run(root, "similar-items --k 40", "similar_items", events=train, items=items)
    last = train.sort_values("time").groupby("user").tail(1)
    lists = last.merge(similar, on="item")[["user", "similar", "rank"]].sort_values("rank")
    lists = lists.rename(columns={"similar": "item"}).merge(train, how="left")
    unseen = lists[lists.time.isna()]
    yield "beauty", scored(root, "ndcg", unseen.assign(rank=unseen.groupby("user").cumcount() + 1))


def companions(root):
    """How often an item's top 10 has another item of a basket from the newest fifth of invoices."""
    lines = read(SHARED / "data/retail/online_retail.csv.gz")
    lines = lines[(lines.CustomerID != "") & (lines.Quantity.astype(int) > 0)]
    events = lines[["CustomerID", "StockCode", "InvoiceNo"]].drop_duplicates()
    events = events.set_axis(["user", "item", "basket"], axis=1)
    is_late = events.basket.astype(int) > events.basket.astype(int).drop_duplicates().quantile(0.8)
    train, test = events[~is_late], events[is_late].drop(columns="user")
    asked = test[test.duplicated("basket", keep=False)].groupby("basket").sample(random_state=0)
    best_sellers = pd.DataFrame({"similar": train.item.value_counts().index[:10]})
    for name, lists in {
        "bought-together": run(root, "bought-together", "bought_together", events=train),
        "best sellers": asked[["item"]].drop_duplicates().merge(best_sellers, how="cross"),
    }.items():
        listed = asked.merge(lists[lists.item != lists.similar], on="item")
        hits = listed.merge(test.rename(columns={"item": "similar"}), on=["basket", "similar"])
        yield name, round(len(hits) / 10 / len(asked), 3)


def tagged_catalogues():
    films, bands = SHARED / "data/movielens", SHARED / "data/lastfm"
    tags = read(films / "tags.csv").iloc[:, :3].set_axis(["user", "item", "tag"], axis=1)
    tags["tag"] = tags.tag.str.lower().str.strip()
    yield "movielens", tags, read(films / "movies.csv").rename(columns={"movieId": "item"})
    tags = read(bands / "user_taggedartists.dat", sep="\t").iloc[:, :3]
    names = read(bands / "artists.dat", sep="\t", quoting=3).iloc[:, :2]
    yield (
        "lastfm",
        tags.set_axis(["user", "item", "tag"], axis=1),
        names.set_axis(["item", "title"], axis=1),
    )
    shows = read(SHARED / "data/anime/anime_info.dat", sep="\t", quoting=3)
    shows = pd.DataFrame({"item": shows.iloc[:, 0], "title": shows.name, "tag": shows.genre})
    tags = shows.assign(user="editor", tag=shows.tag.str.lower().str.split(", ")).explode("tag")
    yield "anime", tags.query("tag != ''")[["user", "item", "tag"]], shows[["item", "title"]]


def new_items(root):
    """F1@5 for a tenth of the items, whose tags are hidden, when a new user asks.

    MovieLens has few tagged films, so each tenth of them is hidden in turn.
    """
    for name, tags, items in tagged_catalogues():
        found, folds = [], fold_of(tags.item, 10)
        for fold in range(10 if name == "movielens" else 1):
            train, test = tags[folds != fold], tags[folds == fold].assign(user="new")
            test.drop_duplicates().to_csv(root / "test.csv", index=False)
            given = {"taggings": train, "pairs": test[["user", "item"]].drop_duplicates()}
            ours = run(root, "suggest-tags mix", "suggestions", items=items, **given)
            most_used = train.tag.value_counts().index[:5]
            plain = given["pairs"].merge(
                pd.DataFrame({"tag": most_used, "rank": range(1, 6)}), "cross"
            )
            found.append([scored(root, "f1", lists) for lists in (ours, plain)])
        yield (
            name,
            dict(zip(["borrowed", "most used"], np.mean(found, 0).round(3).tolist(), strict=True)),
        )


def rare_tags(root):
    """The mean cosine, on half of the items, of the 10 neighbours found on the other half."""
    for name in ("lastfm", "bibsonomy"):
        run_tool("holdout.py", "split", name, root)
        tags = read(root / "train.csv")
        train, test = (tags[fold_of(tags.item, 2) == half] for half in (0, 1))
        counts = test.groupby(["tag", "item"]).size().rename("weight").reset_index()
        counts["weight"] /= (counts.weight**2).groupby(counts.tag).transform("sum") ** 0.5
        items = train.groupby("tag").item.nunique()
        common = items.index[(items >= 10) & items.index.isin(test.tag)]
        for floor in (1, 3, 10):
            lists = run(root, f"similar-tags --min-items {floor}", "similar_tags", taggings=train)
            pairs = lists[lists.tag.isin(common)].merge(counts, on="tag")
            both = pairs.merge(counts.rename(columns={"tag": "similar"}), on=["similar", "item"])
            yield f"{name} {floor}", round((both.weight_x @ both.weight_y) / 10 / len(common), 3)


def main():
    suites = {suite.__name__: suite for suite in (neighbours, companions, new_items, rare_tags)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", action="append", choices=suites, help="by default all")
    with (
        tempfile.TemporaryDirectory() as root,
        spark_session(Runtime(), Secrets(), Progress(), is_short=False),
    ):
        for suite in parser.parse_args().suite or suites:
            for label, figures in suites[suite](Path(root)):
                print(suite, label, figures, flush=True)


if __name__ == "__main__":
    main()
