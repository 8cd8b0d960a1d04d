"""The shape of the data, and a few users' lists, for a person to look at."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, row_sizes
from recspark.distributed.parts import stacked
from recspark.evaluation.splits import Trial
from recspark.features.catalogue import titles
from recspark.features.splitting import saved_or_rated
from recspark.ingest.dataset import Dataset
from recspark.ingest.shard import Shard

_SAMPLES = 4
_SHOWN = 10
_DOUBLINGS = 32


def _histogram(counts: Array) -> Array:
    """Count how many of the counts are 1, 2 to 3, 4 to 7, and so on."""
    return np.bincount(np.log2(counts[counts > 0]).astype(int), minlength=_DOUBLINGS)


def data_shape(training: Dataset, min_rating: float) -> dict[str, Any]:
    totals = training.totals(min_rating)
    users = training.shards.map(lambda shard: _histogram(row_sizes(shard.seen())))
    histograms = {
        "Items per user": users.sum().collect()[0],
        "Users per item": _histogram(totals.item_users),
        "Uses per tag": _histogram(totals.tag_uses),
    }
    return {
        "counts": {
            "users": totals.users,
            "items": int(np.count_nonzero(totals.item_users)),
            "tags": int(np.count_nonzero(totals.tag_uses)),
            "events": int(totals.item_users.sum()),
        },
        "histograms": {n: np.trim_zeros(h, "b").tolist() for n, h in histograms.items() if h.any()},
    }


def sample_lists(
    lists: Mapping[str, DataFrame], trial: Trial, training: Dataset
) -> list[dict[str, Any]]:
    """Return a few questions, each with its user's history, its answers and every model's list."""
    by_chance = F.col("history") == 0, F.xxhash64(*trial.keys)
    questions = trial.truth().orderBy(*by_chance).limit(_SAMPLES).collect()
    users = sorted({question.user for question in questions})
    names = training.names

    def histories(shard: Shard) -> dict[str, list[str]]:
        chosen = shard.only_users(np.isin(shard.users.to_pylist(), users))
        events = saved_or_rated(chosen)
        events = events.take(np.argsort(-events["time"], kind="stable"))
        return {
            user: names.get()
            .names["item"]
            .take(events["item"][events["user"] == n][:_SHOWN])
            .to_pylist()
            for n, user in enumerate(chosen.users.to_pylist())
        }

    def shown(model: str, frame: DataFrame) -> DataFrame:
        ids = [*trial.keys, trial.entry]
        because = (
            F.col("because") if "because" in frame.columns else F.array().cast("array<string>")
        )
        rows = frame.select(F.lit(model).alias("model"), *ids, "rank", because.alias("because"))
        return rows.where(F.col("user").isin(users) & (F.col("rank") <= _SHOWN))

    history = {
        u: items for part in training.shards.map(histories).collect() for u, items in part.items()
    }
    rows = sorted(
        stacked([shown(*pair) for pair in lists.items()]).collect(), key=lambda row: row.rank
    )
    mentioned = {
        n for q in questions for n in [q[trial.keys[-1]], *q.answers[:_SHOWN], *history[q.user]]
    }
    title_of = _titles(training, mentioned | {n for row in rows for n in [row.item, *row.because]})

    def entry(name: str) -> str:
        return title_of.get(name, name) if trial.entry == "item" else name

    return [
        {
            "user": question.user,
            "item": title_of.get(question.item, question.item) if "item" in trial.keys else None,
            "history_size": question.history,
            "history": [title_of.get(item, item) for item in history[question.user]],
            "answers": list(map(entry, question.answers[:_SHOWN])),
            "lists": {
                model: [
                    {
                        "name": entry(row[trial.entry]),
                        "hit": row[trial.entry] in question.answers,
                        "because": [
                            title_of.get(r, r) if model == "hybrid" else r for r in row.because
                        ],
                    }
                    for row in rows
                    if row.model == model and all(row[key] == question[key] for key in trial.keys)
                ]
                for model in lists
            },
        }
        for question in questions
    ]


def _titles(data: Dataset, items: set[str]) -> dict[str, str]:
    if "items" not in data.sources:
        return {}
    rows = titles(data).without_casts().frame()
    return dict(rows.where(F.col("item").isin(*items) & (F.col("title") != "")).collect())
