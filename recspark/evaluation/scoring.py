"""Scores several models' lists against the truth, across the cluster."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, pair_keys, spans
from recspark.distributed.blocks import ShippedMatrix
from recspark.distributed.shipping import Shipped
from recspark.evaluation import metrics
from recspark.evaluation.trial import Questions, Trial
from recspark.features.likes import item_users, user_count
from recspark.features.tags import tag_users
from recspark.features.vectors import shipped_vectors
from recspark.frames import Batches, described, stacked
from recspark.ingest.coding import to_numpy
from recspark.ingest.vocabulary import Vocabulary

Measure = dict[str, Any]
Z_95 = 1.959963984540054
_LISTS_AT_ONCE = 500
# A popular item can have 100,000 tags, so diversity is measured on about this many lists a model.
_DIVERSITY_SAMPLE = 5_000


@dataclass(frozen=True)
class _ListMeter:
    """Measures rows of (model, segment, question, entries, answers, sampled) on an executor."""

    vocabulary: Vocabulary
    entry: str
    cutoffs: Sequence[int]
    surprise: Shipped
    vectors: ShippedMatrix | None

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
                    keys = {name: batch[name] for name in ("model", "segment", "question")}
                    yield pa.record_batch(
                        {**keys, "k": np.full(len(batch), k, np.int32), **columns}
                    )

    def _codes(self, lists: pa.Array) -> tuple[Array, Array]:
        rows = to_numpy(pc.list_parent_indices(lists))
        return rows, self.vocabulary.find(self.entry, pc.list_flatten(lists))

    def _padded(self, lists: pa.Array) -> Array:
        rows, codes = self._codes(lists)
        sizes = np.bincount(rows, minlength=len(lists))
        entries = np.full((len(lists), max(self.cutoffs)), -1)
        entries[rows, spans(np.zeros_like(sizes), sizes)] = codes
        return entries

    def _hits(self, entries: Array, answers: pa.Array) -> Array:
        """Mark the answers; one that a list repeats counts where it first stands."""
        rows, codes = self._codes(answers)
        keys = pair_keys(np.arange(len(entries))[:, None], entries)
        hits = np.zeros(entries.size, bool)
        _, firsts, _ = np.intersect1d(keys, pair_keys(rows, codes), return_indices=True)
        hits[firsts] = True
        return hits.reshape(entries.shape)

    def _beyond_accuracy(self, entries: Array, sampled: Array) -> dict[str, Array]:
        diversity = np.full(len(entries), np.nan)
        if self.vectors:
            diversity[sampled] = metrics.diversity(entries[sampled], self.vectors.take)
        return {
            "novelty": metrics.novelty(entries, self.surprise["values"]),
            "diversity": diversity,
        }


def _in_order(lists: DataFrame, questions: Questions, depth: int) -> DataFrame:
    """Gather each list's rows into one."""
    ranked = F.sort_array(F.collect_list(F.struct("rank", questions.entry)))
    entries = F.slice(ranked.getField(questions.entry), 1, depth)
    return lists.groupBy(*questions.keys).agg(entries.alias("entries"))


def score(
    lists: Mapping[str, DataFrame], trial: Trial, cutoffs: Sequence[int], thin_below: int
) -> tuple[list[Measure], DataFrame]:
    """Return a row for each model, segment, metric and cut, and the measures of each list.

    A question with no list scores 0.
    """
    training, questions = trial.training, trial.questions
    workspace, keys = training.workspace, questions.keys
    segment = F.when(F.col("is_new"), "new").when(F.col("history") < thin_below, "thin")
    truth = trial.truth.withColumn("segment", segment.otherwise("heavy"))
    joined = [
        truth.join(_in_order(found, questions, max(cutoffs)), keys, "left").select(
            F.lit(model).alias("model"),
            "segment",
            "entries",
            "answers",
            F.xxhash64(*keys).alias("question"),
        )
        for model, found in lists.items()
    ]
    answered = workspace.cache(stacked(joined))

    is_tags = questions.task == "tags"
    users = tag_users(training) if is_tags else item_users(training)
    meter = _ListMeter(
        training.vocabulary,
        questions.entry,
        cutoffs,
        workspace.ship(values=-np.log2((users + 1) / (user_count(training) + 1))),
        shipped_vectors(training) if not is_tags and training.size("feature") else None,
    )
    schema = ", ".join(f"{name} double" for name in metrics.OF_EACH_LIST)
    listable = int(np.count_nonzero(users if is_tags else training.eligible()))
    with described(workspace.spark, "scoring the lists"):
        share = _DIVERSITY_SAMPLE * len(lists) / answered.count()
        marked = answered.withColumn("sampled", F.pmod("question", F.lit(2**32)) < share * 2**32)
        schema = f"model string, segment string, question long, k int, {schema}"
        measured = workspace.cache(marked.mapInArrow(meter, schema))
        found = [*_means(measured), *_coverage(answered, cutoffs, listable)]
    order = list(lists)
    found.sort(key=lambda m: (order.index(m["model"]), m["segment"], m["metric"], m["k"]))
    return found, measured


def _with_all(frame: DataFrame) -> DataFrame:
    """Count each row under `all` too, unless it is of a user whom a job would give no list."""
    own = F.col("segment")
    segments = F.when(own == "new", F.array(own)).otherwise(F.array(own, F.lit("all")))
    return frame.withColumn("segment", F.explode(segments))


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
                margin = Z_95 * deviation / count**0.5 if count > 1 else None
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
