"""The shape of the data, and a few users' lists, for a person to look at."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array
from recspark.evaluation.trial import Trial
from recspark.features.catalogue import titles
from recspark.features.likes import item_users, seen_items
from recspark.features.tags import uses_by_code
from recspark.frames import Batches, stacked
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Histories
from recspark.schema import ITEM_REASONS

_SAMPLES = 4
_SHOWN = 10


def data_shape(training: Dataset) -> dict[str, Any]:
    """Each histogram counts how many have 1, 2 to 3, 4 to 7, and so on."""
    size: Column = F.size(seen_items(training))
    doublings = training.histories.where(size > 0).groupBy(F.length(F.bin(size)) - 1).count()
    by_user: Array = np.array(doublings.collect()).reshape(-1, 2)
    of_items, of_tags = item_users(training), uses_by_code(training, "tag")
    histograms = {
        "Items per user": np.bincount(*by_user.T).astype(int),
        "Users per item": np.bincount(np.log2(of_items[of_items > 0]).astype(int)),
        "Uses per tag": np.bincount(np.log2(of_tags[of_tags > 0]).astype(int)),
    }
    return {
        "counts": {
            "users": int(by_user[:, 1].sum()),
            "items": int(np.count_nonzero(of_items)),
            "tags": int(np.count_nonzero(of_tags)),
            "events": int(of_items.sum()),
        },
        "histograms": {
            name: counts.tolist() for name, counts in histograms.items() if counts.any()
        },
    }


def sample_lists(lists: Mapping[str, DataFrame], trial: Trial) -> list[dict[str, Any]]:
    """Return a few questions, each with its user's history, its answers and every model's list."""
    keys, entry = trial.questions.keys, trial.questions.entry
    by_chance = F.col("history") == 0, F.xxhash64(*keys)
    questions = trial.truth.orderBy(*by_chance).limit(_SAMPLES).collect()
    is_chosen = F.col("user").isin(sorted({question.user for question in questions}))

    def shown(model: str, frame: DataFrame) -> DataFrame:
        reasons = F.array().cast("array<struct<because: string, because_kinds: string>>")
        if "because" in frame.columns:
            reasons = F.arrays_zip("because", "because_kinds")
        rows = frame.select(F.lit(model).alias("model"), *keys, entry, "rank", reasons.alias("why"))
        return rows.where(is_chosen & (F.col("rank") <= _SHOWN))

    history = _latest_items(trial.training, is_chosen)
    rows = stacked([shown(*pair) for pair in lists.items()]).collect()
    rows.sort(key=lambda row: row.rank)
    mentioned = {n for q in questions for n in [q[keys[-1]], *q.answers[:_SHOWN], *history[q.user]]}
    mentioned |= {name for row in rows for name in [row.item, *(why[0] for why in row.why)]}
    title_of = _titles(trial.training, mentioned)

    def named(name: str, kind: str) -> str:
        return title_of.get(name, name) if kind in ITEM_REASONS else name

    return [
        {
            "user": question.user,
            "item": named(question.item, "item") if "item" in keys else None,
            "history_size": question.history,
            "history": [named(item, "item") for item in history[question.user]],
            "answers": [named(answer, entry) for answer in question.answers[:_SHOWN]],
            "lists": {
                model: [
                    {
                        "name": named(row[entry], entry),
                        "hit": row[entry] in question.answers,
                        "because": [named(*reason) for reason in row.why],
                    }
                    for row in rows
                    if row.model == model and all(row[key] == question[key] for key in keys)
                ]
                for model in lists
            },
        }
        for question in questions
    ]


def _latest_items(data: Dataset, is_chosen: Column) -> dict[str, list[str]]:
    vocabulary = data.vocabulary

    def latest(users: Histories) -> Batches:
        events = users.latest_events()
        events = events.take(np.argsort(-events["time"], kind="stable"))
        items = [events["item"][events["user"] == n][:_SHOWN] for n in range(len(users))]
        names = [vocabulary["item"].take(codes).to_pylist() for codes in items]
        return [
            pa.record_batch({"user": users.users, "items": pa.array(names, pa.list_(pa.string()))})
        ]

    schema = "user string, items array<string>"
    return dict(data.map_histories(latest, schema, data.histories.where(is_chosen)).collect())


def _titles(data: Dataset, items: set[str]) -> dict[str, str]:
    if "items" not in data.sources:
        return {}
    return dict(titles(data).where(F.col("item").isin(*items) & (F.col("title") != "")).collect())
