"""Scores several models' lists against the truth, across the cluster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, spans
from recspark.distributed.matrix import Rows
from recspark.distributed.parts import Batches, stacked
from recspark.distributed.workspace import Shipped
from recspark.evaluation import metrics
from recspark.evaluation.splits import Trial
from recspark.features.vectors import ItemVectors
from recspark.ingest.coding import to_numpy
from recspark.ingest.dataset import Dataset
from recspark.ingest.vocabulary import Vocabulary

Measure = dict[str, Any]
_Z_95 = 1.959963984540054
_LISTS_AT_ONCE = 500
# A popular item can have 100,000 tags, so diversity is measured on about this many lists a model.
_DIVERSITY_SAMPLE = 5_000


@dataclass(frozen=True)
class _ListMeter:
    """Measures rows of (model, segment, entries, answers, sampled) on an executor."""

    names: Shipped[Vocabulary]
    entry: str
    cutoffs: Sequence[int]
    surprise: Shipped[Array]
    vectors: Rows | None

    def __call__(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        for table in (pa.Table.from_batches([batch]) for batch in batches):
            for batch in table.to_batches(_LISTS_AT_ONCE):
                entries, answers = self._padded(batch["entries"]), batch["answers"]
                hits = self._hits(entries, answers)
                sizes = to_numpy(pc.list_value_length(answers))
                for k in self.cutoffs:
                    found = metrics.accuracy(hits[:, :k], sizes)
                    found |= self._beyond_accuracy(entries[:, :k], to_numpy(batch["sampled"]))
                    columns = {name: pa.array(v, mask=np.isnan(v)) for name, v in found.items()}
                    keys = {name: batch[name] for name in ("model", "segment")}
                    yield pa.record_batch(
                        {**keys, "k": np.full(len(batch), k, np.int32), **columns}
                    )

    def _codes(self, lists: pa.Array) -> tuple[Array, Array]:
        rows = to_numpy(pc.list_parent_indices(lists))
        return rows, self.names.get().find(self.entry, pc.list_flatten(lists))

    def _padded(self, lists: pa.Array) -> Array:
        rows, codes = self._codes(lists)
        sizes = np.bincount(rows, minlength=len(lists))
        entries = np.full((len(lists), max(self.cutoffs)), -1)
        entries[rows, spans(np.zeros_like(sizes), sizes)] = codes
        return entries

    def _hits(self, entries: Array, answers: pa.Array) -> Array:
        """Mark the answers; one that a list repeats counts where it first stands."""
        rows, codes = self._codes(answers)
        keys = (np.arange(len(entries))[:, None] << 32) + entries
        hits = np.zeros(entries.size, bool)
        _, firsts, _ = np.intersect1d(keys, (rows << 32) + codes, return_indices=True)
        hits[firsts] = True
        return hits.reshape(entries.shape)

    def _beyond_accuracy(self, entries: Array, sampled: Array) -> dict[str, Array]:
        diversity = np.full(len(entries), np.nan)
        if self.vectors:
            diversity[sampled] = metrics.diversity(entries[sampled], self.vectors.take)
        return {"novelty": metrics.novelty(entries, self.surprise.get()), "diversity": diversity}


def in_order(lists: DataFrame, trial: Trial, depth: int) -> DataFrame:
    """Gather each list's rows into one."""
    ranked = F.sort_array(F.collect_list(F.struct("rank", trial.entry)))
    entries = F.slice(ranked.getField(trial.entry), 1, depth)
    return lists.groupBy(*trial.keys).agg(entries.alias("entries"))


def score(
    lists: Mapping[str, DataFrame],
    trial: Trial,
    training: Dataset,
    cutoffs: Sequence[int],
    thin_below: int,
) -> list[Measure]:
    """Return a row for each model, segment, metric and cut. A question with no list scores 0."""
    space, totals = training.space, training.totals(trial.min_rating)
    truth = trial.truth().withColumn(
        "segment", F.when(F.col("history") < thin_below, "thin").otherwise("heavy")
    )
    draw = F.pmod(F.xxhash64(*trial.keys), F.lit(2**32)).alias("draw")
    joined = [
        truth.join(in_order(found, trial, max(cutoffs)), trial.keys, "left").select(
            F.lit(model).alias("model"), "segment", "entries", "answers", draw
        )
        for model, found in lists.items()
    ]
    # Or each model would bring Spark's default of 200 partitions, and each a Python task.
    answered = space.cache(stacked([frame.coalesce(training.shards.width) for frame in joined]))

    is_tags = trial.task == "tags"
    users = totals.tag_users if is_tags else totals.item_users
    has_content = not is_tags and any(map(training.size, ("tag", "genre", "word")))
    meter = _ListMeter(
        training.names,
        trial.entry,
        cutoffs,
        space.ship(-np.log2((users + 1) / (totals.users + 1))),
        ItemVectors.of(training, totals).rows(training) if has_content else None,
    )
    schema = ", ".join(f"{name} double" for name in metrics.OF_EACH_LIST)
    share = _DIVERSITY_SAMPLE * len(lists) / answered.count()
    marked = answered.withColumn("sampled", F.col("draw") < share * 2**32)
    measured = marked.mapInArrow(meter, f"model string, segment string, k int, {schema}")
    listable = np.count_nonzero(users if is_tags else training.eligible(totals))
    found = [*_means(measured), *_coverage(answered, cutoffs, int(listable))]
    order = list(lists)
    return sorted(found, key=lambda m: (order.index(m["model"]), m["segment"], m["metric"], m["k"]))


def _with_all(frame: DataFrame) -> DataFrame:
    return frame.withColumn("segment", F.explode(F.array(F.col("segment"), F.lit("all"))))


def _measure(
    row: Any, metric: str, k: int, value: float, count: int, margin: float | None
) -> Measure:
    # Spark adds in no fixed order, so the last digits are noise.
    low, high = (None, None) if margin is None else (round(value + s * margin, 12) for s in (-1, 1))
    return {
        "model": row.model,
        "segment": row.segment,
        "metric": metric,
        "k": k,
        "value": round(value, 12),
        "low": low and max(low, 0.0),
        "high": high,
        "count": count,
    }


def _means(measured: DataFrame) -> Iterator[Measure]:
    summaries = [
        F.array(F.avg(m), F.stddev_samp(m), F.count(m)).alias(m) for m in metrics.OF_EACH_LIST
    ]
    for row in _with_all(measured).groupBy("model", "segment", "k").agg(*summaries).collect():
        for metric in metrics.OF_EACH_LIST:
            mean, deviation, count = row[metric]
            if count:
                margin = _Z_95 * deviation / count**0.5 if count > 1 else None
                yield _measure(row, metric, row.k, mean, int(count), margin)
        precision, recall = row["precision"][0], row["recall"][0]
        harmonic = 2 * precision * recall / (precision + recall) if precision else 0.0
        yield _measure(row, "f1_of_means", row.k, harmonic, int(row["recall"][2]), None)


def _coverage(answered: DataFrame, cutoffs: Sequence[int], listable: int) -> Iterator[Measure]:
    places = _with_all(answered).select("model", "segment", F.posexplode("entries"))
    best = places.groupBy("model", "segment", "col").agg(F.min("pos").alias("pos"))
    counts = F.array(*(F.count_if(F.col("pos") < k) for k in cutoffs)).alias("counts")
    for row in best.groupBy("model", "segment").agg(counts).collect():
        for k, count in zip(cutoffs, row.counts, strict=True):
            yield _measure(row, "coverage", k, min(count / max(listable, 1), 1.0), listable, None)
