"""The Spark jobs that learn: count in groups of users, add the counts up, and fit the ranker."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.arrays import Array, Sparse, sparse
from recspark.distributed.encoding import Arrays, decode
from recspark.distributed.fetching import in_pieces
from recspark.distributed.shipping import Shipped
from recspark.features.holding_out import EVENT_TABLES, with_held
from recspark.features.sampling import as_one, sample_users
from recspark.features.vectors import item_vectors
from recspark.frames import Batches, arrow_schema, stacked
from recspark.ingest.dataset import Dataset
from recspark.ingest.histories import Columns, Histories
from recspark.ingest.vocabulary import FEATURES, Vocabulary
from recspark.inputs import EVENT_INPUTS
from recspark.models.hybrid import counting, folds, item_side
from recspark.models.hybrid.factors import factor_count
from recspark.models.hybrid.fitting import Lessons, fit
from recspark.models.hybrid.folds import Fold
from recspark.models.hybrid.signals import Task
from recspark.models.likes import Scale

# A task counts about this many rows. The groups depend on the ids and on nothing else.
_ROWS_PER_GROUP = 6_000_000
_ROWS_PLANNED_ON = 1_000_000


@dataclass(frozen=True)
class Learnt:
    """`arrays` has the item side as its last block. `settings` is all the rest, as JSON has it."""

    arrays: Shipped
    fans: Array
    settings: Mapping[str, Any]


def opened(arrays: Shipped) -> Arrays:
    """Return the item side, on an executor."""
    return arrays.blocks()[-1]


def learn(data: Dataset, scale: Scale, repeats: str, head_items: int) -> Learnt:
    workspace, events = data.workspace, data.having(*EVENT_TABLES)
    rows = sum(data.reading.summaries[kind].rows for kind in EVENT_INPUTS if kind in data.sources)
    *validating, whole = _plan(events, rows, scale, repeats, head_items)
    task, groups = Task(whole.now is not None, repeats), -(-max(rows, 1) // _ROWS_PER_GROUP)
    most = counting.neighbours_kept(data.size("item"), task.is_timed)
    columns = dict(with_held(events.columns()))
    factors = factor_count(rows, data.size("item"))
    sizes = most, factors, len(validating)
    work = _Work(task, scale, data.vocabulary, columns, _catalogue(data), *sizes)
    grouped = events.histories.repartition(groups, "user")

    def pieces(fold: Fold) -> DataFrame:
        if groups == 1:
            return in_pieces(grouped, lambda rows: work.finish(fold, work.count(fold, rows)))
        counts = _gathered([in_pieces(grouped, lambda rows: work.count(fold, rows))])
        return in_pieces(counts, lambda rows: work.finish(fold, _blocks(rows)))

    one_task = workspace.spark.range(0, 1, 1, 1)
    lessons = _gathered(list(map(pieces, validating)) or [in_pieces(one_task, lambda _: [])])
    # The ranker is fitted while the whole input is counted.
    arrays = workspace.ship_from("learning the hybrid", lessons, work.fit, pieces(whole))

    def summary(_: Batches) -> Iterator[Arrays]:
        fitted, index = arrays.blocks()
        yield {"text": fitted["text"], "long": index["long_histories"], "fans": index["fans"]}

    (found,) = workspace.collect_from("reading the fit", one_task, summary)
    settings = json.loads(found["text"][0].as_py())
    settings["findings"] |= {
        "predicts": "what comes next" if task.is_timed else "held-out pairs",
        "folds": len(validating),
        "user_groups": groups,
        "neighbours_kept": most,
        "factors": factors,
        "long_histories": int(found["long"][0]),
    }
    return Learnt(
        arrays, found["fans"], settings | {"task": asdict(task), "scale": scale, "now": whole.now}
    )


def _plan(events: Dataset, rows: int, scale: Scale, repeats: str, head_items: int) -> list[Fold]:
    share, vocabulary = min(_ROWS_PLANNED_ON / max(rows, 1), 1), events.vocabulary
    task, now = Task(events.newest_event() is not None, repeats), events.as_of()

    def plan(batches: Batches) -> Iterator[Arrays]:
        sample = _together(as_one(batches, vocabulary.sizes), vocabulary)
        found = folds.plan(sample, share, vocabulary, scale, task, now, head_items)
        yield _as_text(list(map(asdict, found)))

    (found,) = events.workspace.collect_from("choosing folds", sample_users(events, share), plan)
    return [Fold(**fold) for fold in json.loads(found["text"][0].as_py())]


def _catalogue(data: Dataset) -> Shipped | None:
    """Ship the items' vectors as the catalogue alone gives them, so that no event shows in them."""
    if data.catalogue is None:
        return None
    entries = item_vectors(data.view(["items"]), full_text=1).repartition(1)
    shape, schema = (data.size("item"), data.size("feature")), arrow_schema(entries)

    def matrices(batches: Batches) -> Iterator[Arrays]:
        table = pa.Table.from_batches((batch.cast(schema) for batch in batches), schema)
        item, feature, weight, is_reason = (column.to_numpy() for column in table.columns)
        unspoken = sparse(item[~is_reason], feature[~is_reason], shape)
        yield {"vectors": sparse(item, feature, shape, weight), "unspoken": unspoken}

    return data.workspace.ship_from("shipping the catalogue", entries, matrices)


@dataclass(frozen=True)
class _Work:
    """What the tasks do, on executors. Each step yields blocks of arrays for the next."""

    task: Task
    scale: Scale
    vocabulary: Vocabulary
    columns: Columns
    catalogue: Shipped | None
    most: int
    factors: int
    folds: int

    def count(self, fold: Fold, batches: Batches) -> Iterator[Arrays]:
        """Yield one group's counts, and the histories of those of its users who are asked."""
        users = _together(as_one(batches, self.vocabulary.sizes), self.vocabulary)
        users = fold.split(users, self.vocabulary)
        asked = users.only_users(fold.is_asked(users))
        head = np.array(fold.head, np.int32)
        yield counting.count(users, self.scale, fold.now, head, self.most, self.factors)
        if len(asked):
            yield {"asked": asked.rows(self.columns).to_struct_array()}

    def finish(self, fold: Fold, blocks: Iterable[Arrays]) -> Iterator[Arrays]:
        """Add up the groups. Yield a fold's lessons or, for the whole input, the item side."""
        counts: Arrays = {}
        asked, sizes = [], self.vocabulary.sizes
        for block in blocks:
            if "asked" in block:
                asked.append(pa.RecordBatch.from_struct_array(block["asked"]))
            else:
                counts = counting.added(counts, block, self.most) if counts else block
        empty = dict.fromkeys(("vectors", "unspoken"), Sparse((sizes["item"], sizes["feature"])))
        catalogue = self.catalogue.blocks()[0] if self.catalogue else empty
        learnt = item_side.learn(counts, catalogue, np.array(fold.head, np.int32), self.most)
        index = item_side.indexed(learnt)
        if not fold.share:
            names = {kind: self.vocabulary[kind] for kind in FEATURES}
            more = {"feature_map": sp.eye_array(sizes["feature"], format="csr"), **names}
            yield {**index, **more, "long_histories": counts["long_histories"]}
        for users in as_one(asked, sizes):
            yield from folds.lessons(fold, self.folds, self.task, index, users, self.scale)

    def fit(self, batches: Batches) -> Iterator[Arrays]:
        parts = [dict(block) for block in _blocks(batches)]
        asked = sum(int(part.pop("asked")[0]) for part in parts)
        ranker, findings = fit(self.task, Lessons.joined(parts) if parts else None, asked)
        yield _as_text({"ranker": asdict(ranker), "findings": findings})


def _together(users: Iterable[Histories], vocabulary: Vocabulary) -> Histories:
    return next(iter(users), Histories(pa.array([], pa.string()), {}, vocabulary.sizes))


def _as_text(value: Any) -> Arrays:
    return {"text": pa.array([json.dumps(value)])}


def _gathered(frames: list[DataFrame]) -> DataFrame:
    """Bring the pieces that some tasks made to one task, in a fixed order."""
    places = (frame.withColumn("frame", F.lit(n)) for n, frame in enumerate(frames))
    numbered = stacked([frame.withColumn("task", F.spark_partition_id()) for frame in places])
    return numbered.repartition(1).sortWithinPartitions("frame", "task", "sent")


def _blocks(batches: Batches) -> Iterator[Arrays]:
    """Open what `_gathered` brought, holding one task's pieces at a time."""
    rows = (row for batch in batches for row in batch.to_pylist())
    for _, pieces in groupby(rows, itemgetter("frame", "task")):
        yield from decode(bytearray().join(map(itemgetter("piece"), pieces)))
