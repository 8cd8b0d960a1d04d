"""Executors read plain files on a mounted file system by themselves, in splits of whole lines.

Spark's reader would make a row of every line, which costs more than parsing it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import BinaryIO

from pyspark.sql import SparkSession

from recspark.frames import spread_over
from recspark.ingest.delimited import Parser
from recspark.ingest.source import BATCH_BYTES, RawBatch, Scan

# Spark's own default for a split.
_TASK_BYTES = 128 << 20
_LINE_BREAK = re.compile(b"[\r\n]")
_SEARCH_BYTES = 64 << 10


@dataclass(frozen=True)
class Split:
    """Both ends move on to the start of a line, so neighbours share none and miss none."""

    parser: Parser
    path: str
    start: int
    end: int

    def read(self) -> RawBatch:
        try:
            with open(self.path, "rb") as file:
                start, end = (_line_start(file, offset) for offset in (self.start, self.end))
                file.seek(start)
                return self.parser.parse(self.path, file.read(end - start))
        except FileNotFoundError:
            problem = f"{self.path} is gone, or is not on a file system that the executors share."
            return replace(self.parser.parse(self.path, b""), fatal=problem)


def _line_start(file: BinaryIO, offset: int) -> int:
    file.seek(offset)
    while offset and (block := file.read(_SEARCH_BYTES)):
        if found := _LINE_BREAK.search(block):
            return offset + found.end()
        offset += len(block)
    return offset


def cut(parser: Parser, path: str, size: int, cores: int) -> list[Split]:
    """Cut a file into equal splits; if there are few, as many for each core."""
    count = -(-size // BATCH_BYTES)
    count += -count % min(cores, 2 * count)
    return [Split(parser, path, size * n // count, size * (n + 1) // count) for n in range(count)]


def scan_of(spark: SparkSession, splits: Sequence[Split], cores: int) -> Scan:
    size = sum(split.end - split.start for split in splits)
    tasks = min(len(splits), cores * -(-size // (_TASK_BYTES * cores)))
    frame, own = spread_over(spark, splits, tasks)
    return Scan(frame, lambda batches: map(Split.read, own(batches)))
