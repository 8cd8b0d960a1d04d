"""The first pass: each input is read once, cleaned, cached as chunks and summed up."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from recspark.distributed.parts import Parts, stacked
from recspark.distributed.table import Table
from recspark.distributed.workspace import Workspace
from recspark.errors import DataError
from recspark.ingest.batch import Batch, Reject
from recspark.ingest.census import Census, Summary
from recspark.ingest.cleaning import Cleaner
from recspark.ingest.source import RawBatch, Source
from recspark.schema import OUTPUTS

# The lanes of the cached pass.
_CENSUS, _REJECTS, _CATALOGUE, _BY_USER = _LANES = range(4)
Patterns = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Reading:
    census: Census
    by_user: Parts[Batch]
    catalogue: Parts[Batch]
    rejects: Parts[tuple[str, list[Reject]]]

    def rejects_table(self) -> Table:
        def batches(found: tuple[str, list[Reject]]) -> list[pa.RecordBatch]:
            rows = [{"input": found[0], **reject._asdict()} for reject in found[1]]
            return [pa.RecordBatch.from_pylist(rows)]

        return Table(self.rejects.flat_map(batches), OUTPUTS["rejects"])


def read(
    space: Workspace, sources: Sequence[Source], as_of: float | None, with_words: bool
) -> Reading:
    reading = _read_once(space, sources, as_of, with_words, {})
    tallies = reading.census.tallies
    for source in sources:
        tallies.setdefault(source.kind, Summary()).check(source)

    patterns = {s.kind: tallies[s.kind].corrected_patterns(s) for s in sources}
    if any(patterns.values()):
        return _read_once(space, sources, as_of, with_words, patterns)
    return reading


def _read_once(
    space: Workspace,
    sources: Sequence[Source],
    as_of: float | None,
    with_words: bool,
    patterns: Patterns,
) -> Reading:
    now = time.time()
    frames = []
    for source in sources:
        kind = source.kind
        cleaner = Cleaner(kind, source.options, patterns.get(kind, {}), now, as_of, with_words)

        def clean(raw: RawBatch, cleaner: Cleaner = cleaner) -> Iterator[tuple[int, Any]]:
            return _lanes(cleaner, raw)

        frames += [Parts(space, f.frame, f.decode, 0).flat_map(clean).cells() for f in source.scans]
    if not frames:
        raise DataError(f"{sources[0].origin} has no rows.")
    censuses, rejects, catalogue, by_user = Parts.lanes(space, stacked(frames), _LANES)
    census = next(iter(censuses.fold(Census.merge).map(Census.in_order).collect()), Census({}, {}))
    return Reading(census, by_user, catalogue, rejects)


def _lanes(cleaner: Cleaner, raw: RawBatch) -> Iterator[tuple[int, Any]]:
    chunk, summary, rejects = cleaner.clean(raw)
    yield _CENSUS, Census.of(chunk, summary)
    if rejects:
        yield _REJECTS, (chunk.kind, rejects)
    if "user" in chunk.ids:
        yield _BY_USER, chunk
    elif chunk.kind == "items":
        yield _CATALOGUE, chunk
