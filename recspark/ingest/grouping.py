"""The one shuffle by user: batches of input become `histories`."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from recspark.distributed.workspace import Workspace
from recspark.frames import Batches, described
from recspark.ingest.batch import Batch
from recspark.ingest.events import Events
from recspark.ingest.hashing import stable_hash
from recspark.ingest.histories import Columns, Histories, histories_schema
from recspark.ingest.reading import Reading
from recspark.ingest.summary import Summary
from recspark.ingest.vocabulary import Vocabulary
from recspark.schema import HISTORY_TABLES

# A row counts once, and once more for each of its tags.
_ENTRIES_PER_TASK = 5_000_000
# Below this, another task costs more than it saves.
_ROWS_PER_CORE = 10_000
_ENTRIES_PER_BATCH = 250_000
_BYTES_PER_BATCH = 4 << 20
# Lists with at most one entry for each row, which become columns.
_ROW_LABELS = ("event", "rival", "basket")


def partition_count(workspace: Workspace, summaries: Mapping[str, Summary]) -> int:
    if workspace.resources.partitions:
        return workspace.resources.partitions
    rows = sum(summary.rows for summary in summaries.values())
    entries = rows + sum(summary.list_entries for summary in summaries.values())
    busy = max(min(workspace.cores, rows // _ROWS_PER_CORE), 1)
    return busy * -(-max(entries, 1) // (_ENTRIES_PER_TASK * busy))


def history_columns(summaries: Mapping[str, Summary]) -> dict[str, list[str]]:
    """Return the tables that some inputs fill, and the arrays of each."""
    columns = {}
    for table, (kind, listed) in HISTORY_TABLES.items():
        if (summary := summaries.get(kind)) and "user" in summary.digits:
            arrays = ["item"] * ("item" in summary.digits) + sorted(summary.ranges)
            arrays += [label for label in _ROW_LABELS if label in summary.lists]
            if listed is None or listed in summary.lists:
                columns[table] = [listed, *arrays] if listed else arrays
    return columns


def group_by_user(
    workspace: Workspace,
    reading: Reading,
    vocabulary: Vocabulary,
    columns: Columns,
    divide: Callable[[Histories], Histories] = lambda histories: histories,
) -> DataFrame:
    """Return `histories`, cached. `divide` sees a user's rows before their repeats are merged."""
    read = {t: arrays for t, arrays in history_columns(reading.summaries).items() if t in columns}

    def group(batches: Iterable[Batch]) -> Iterator[pa.RecordBatch]:
        for parts in _some_at_a_time(
            _coded(batch, vocabulary) for batch in batches if "user" in batch.ids
        ):
            yield from _rows(Histories.joined(parts).changed(Events.by_user), read)

    def merge(batches: Batches) -> Iterator[pa.RecordBatch]:
        if parts := [Histories.of(rows, vocabulary.sizes) for rows in batches]:
            yield from _rows(divide(Histories.joined(parts)).merged(), columns)

    with workspace.batches_up_to(_BYTES_PER_BATCH), described(workspace.spark, "grouping by user"):
        inputs = {HISTORY_TABLES[table][0] for table in read}
        pieces = reading.map(inputs, group, histories_schema(read))
        shuffled = pieces.repartition(workspace.partitions, "user")
        histories = workspace.cache(shuffled.mapInArrow(merge, histories_schema(columns)))
        histories.count()
    return histories


def _coded(batch: Batch, vocabulary: Vocabulary) -> Histories:
    """Put the vocabulary's codes in place of the batch's own, and explode its lists."""
    events = Events({"user": batch.ids["user"].codes, **batch.numbers})
    if "item" in batch.ids:
        events = events.replacing(item=vocabulary.codes("item", batch.ids["item"]))
    for label in filter(batch.lists.__contains__, _ROW_LABELS):
        rows, entries = batch.lists[label]
        column = np.zeros(len(events), np.int64)
        # Baskets are too many for a vocabulary, and are only ever compared. No basket is 0.
        is_basket = label == "basket"
        codes = (
            stable_hash(entries.names).view(np.int64)
            if is_basket
            else vocabulary.find(label, entries.names)
        )
        column[rows] = codes[entries.codes]
        events = events.replacing(**{label: column})
    if "item" in batch.ids and batch.kind == "deny_items":
        events = events.take(events["item"] >= 0)
    tables = {}
    for table, (kind, listed) in HISTORY_TABLES.items():
        if kind == batch.kind and listed is None:
            tables[table] = events
        elif kind == batch.kind and listed in batch.lists:
            rows, entries = batch.lists[listed]
            codes = vocabulary.codes(listed, entries)
            known = np.flatnonzero(codes >= 0)
            tables[table] = events.take(rows[known]).replacing(**{listed: codes[known]})
    return Histories(batch.ids["user"].names, tables, vocabulary.sizes)


def _some_at_a_time(parts: Iterable[Histories]) -> Iterator[list[Histories]]:
    """The more that a task groups at once, the fewer rows Spark has to shuffle."""
    held: list[Histories] = []
    for part in filter(len, parts):
        held.append(part)
        if sum(len(table) for one in held for table in one.tables.values()) >= _ENTRIES_PER_TASK:
            yield held
            held = []
    if held:
        yield held


def _rows(histories: Histories, columns: Columns) -> Iterator[pa.RecordBatch]:
    entries = histories.events_by_user(*columns)
    return (some.rows(columns) for some in histories.batches(entries, _ENTRIES_PER_BATCH))
