"""The first pass: each input is read once, checked, and cached as the `batches` DataFrame."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import cache

import pyarrow as pa
from pydantic import TypeAdapter
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.distributed.workspace import Workspace
from recspark.errors import DataError
from recspark.frames import Batches, described, stacked
from recspark.ingest.batch import Batch
from recspark.ingest.batch_rows import from_rows, to_row
from recspark.ingest.cleaning import Cleaner
from recspark.ingest.rule_values import with_one_value_list
from recspark.ingest.source import Scan, Source
from recspark.ingest.summary import Summary
from recspark.schema import BATCHES

_BATCHES_PER_TASK = 12


@dataclass(frozen=True)
class Reading:
    """`digests` identify the batches, in case Spark loses some and reads a changed input again."""

    batches: DataFrame
    summaries: Mapping[str, Summary]
    digests: frozenset[int]

    def map(
        self,
        inputs: Collection[str],
        function: Callable[[Iterable[Batch]], Iterable[pa.RecordBatch]],
        schema: str,
    ) -> DataFrame:
        """Run array code on each task's batches of some inputs."""
        digests = self.digests
        wanted = self.batches.where(F.col("input").isin(*inputs)).drop("summary", "rejects")
        return wanted.mapInArrow(lambda rows: iter(function(from_rows(rows, digests))), schema)

    def joined(self, other: "Reading", replaced: Collection[str]) -> "Reading":
        """Add the batches of more inputs, in place of those of some."""
        summaries = {k: deepcopy(s) for k, s in self.summaries.items() if k not in replaced}
        for kind, summary in other.summaries.items():
            summaries.setdefault(kind, Summary()).add(summary)
        batches = self.batches.where(~F.col("input").isin(*replaced)) if replaced else self.batches
        return Reading(batches.union(other.batches), summaries, self.digests | other.digests)

    def rejects(self) -> DataFrame:
        return self.batches.select("input", F.inline("rejects"))


def read(
    workspace: Workspace, sources: Sequence[Source], as_of: float | None, with_words: bool
) -> Reading:
    now = time.time()

    def attempt(patterns: Mapping[str, Mapping[str, str]]) -> Reading:
        frames = [
            _checked(scan, Cleaner(s.kind, s.options, patterns[s.kind], now, as_of, with_words))
            for s in sources
            for scan in s.scans
        ]
        if not frames:
            raise DataError(f"{sources[0].origin} has no rows.")
        return _summarised(workspace, workspace.cache(stacked(frames)), sources)

    reading = attempt({source.kind: {} for source in sources})
    # Each batch chose its list separators by itself; seldom does one differ from the whole.
    patterns = {s.kind: reading.summaries[s.kind].corrected_patterns(s) for s in sources}
    return attempt(patterns) if any(patterns.values()) else reading


def _checked(scan: Scan, cleaner: Cleaner) -> DataFrame:
    decode = scan.decode

    def check(rows: Batches) -> Iterator[pa.RecordBatch]:
        for batch, summary, rejects in map(cleaner.clean, decode(rows)):
            batch = with_one_value_list(batch)
            summary.lists |= set(batch.lists)
            yield to_row(batch, _summary_json().dump_json(summary).decode(), rejects)

    return scan.frame.mapInArrow(check, BATCHES)


def _summarised(workspace: Workspace, batches: DataFrame, sources: Sequence[Source]) -> Reading:
    with described(workspace.spark, "reading and checking the inputs"):
        task = F.spark_partition_id().alias("task")
        rows = batches.select("input", "summary", "digest", task).collect()
    summaries = {source.kind: Summary() for source in sources}
    for row in rows:
        summaries[row.input].add(_summary_json().validate_json(row.summary))
    for source in sources:
        summaries[source.kind].check(source)
    if max(Counter(row.task for row in rows).values(), default=0) > _BATCHES_PER_TASK:
        # One task read a lot, as from a gzip file. Spark 3.5 would hand it to Python all at once.
        batches = workspace.cache(batches.repartition(2 * len(rows) // _BATCHES_PER_TASK, "digest"))
    return Reading(batches, summaries, frozenset(row.digest for row in rows))


@cache
def _summary_json() -> TypeAdapter[Summary]:
    return TypeAdapter(Summary)
