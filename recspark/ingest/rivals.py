"""Several systems' lists become one input, with a `rival` column that says whose each row is."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from recspark.frames import Batches
from recspark.ingest.batch import RawBatch
from recspark.ingest.given_frames import Frame, spark_frames
from recspark.ingest.options import Input
from recspark.ingest.source import Scan, Source

_NAMED_PATH = re.compile(r"([\w.-]+)=(.+)")


def with_rival_names(lists: Mapping[str, Frame]) -> DataFrame:
    _, frames = spark_frames(lists)
    first, *others = (frame.withColumn("rival", F.lit(name)) for name, frame in frames.items())
    for other in others:
        first = first.unionByName(other, allowMissingColumns=True)
    return first


def open_rivals(options: Input, open_input: Callable[[Input], Source]) -> Source:
    """Open paths that are written NAME=PATH. Paths with no name are the parts of one input."""
    found = [not os.path.exists(path) and _NAMED_PATH.fullmatch(path) for path in options.path]
    if not any(found):
        return open_input(options)
    named = [m.groups() if m else (path, path) for m, path in zip(found, options.path, strict=True)]
    sources = [(name, open_input(replace(options, path=(path,)))) for name, path in named]
    return replace(
        sources[0][1],
        origin=", ".join(source.origin for _, source in sources),
        scans=[_labelled(scan, name) for name, source in sources for scan in source.scans],
        checks=[check for _, source in sources for check in source.checks],
    )


def _labelled(scan: Scan, name: str) -> Scan:
    decode = scan.decode

    def labelled(rows: Batches) -> Iterator[RawBatch]:
        for raw in decode(rows):
            yield replace(
                raw, table=raw.table.append_column("rival", pa.repeat(name, len(raw.table)))
            )

    return Scan(scan.frame, labelled)
