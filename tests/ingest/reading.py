"""Reads an input as a job would, and gives its clean rows as tuples."""

import time
from dataclasses import dataclass

import pyarrow as pa
import pytest

from recspark.distributed.workspace import Workspace
from recspark.errors import Interface, RecsparkError, spelt
from recspark.ingest import reading
from recspark.ingest.batch_rows import from_rows
from recspark.ingest.cleaning import Cleaner
from recspark.ingest.columns import NO_RULES, ColumnMatcher
from recspark.ingest.listing import InputFile
from recspark.ingest.options import Input
from recspark.ingest.readers import Reader
from recspark.ingest.source import Source
from recspark.ingest.summary import Summary
from recspark.ingest.text_reader import TextReader
from recspark.settings import Resources

FILE = InputFile("file", 0, 0, False, {})


@dataclass
class Read:
    source: Source
    summary: Summary
    batches: list
    rejects: list

    @property
    def rows(self):
        """Each row's ids, numbers, title and lists."""
        return sorted(tuple(row.values()) for batch in self.batches for row in _rows(batch))

    def column(self, name, key="item"):
        return {row[key]: row[name] for batch in self.batches for row in _rows(batch)}


def _rows(batch):
    def texts(coded):
        return coded.names.take(coded.codes).to_pylist()

    columns = {role: texts(batch.ids[role]) for role in ("user", "item") if role in batch.ids}
    count = len(next(iter(columns.values())))
    columns |= {role: values.tolist() for role, values in batch.numbers.items()}
    if batch.titles is not None:
        columns["title"] = batch.titles.to_pylist()
    for name, (rows, entries) in batch.lists.items():
        if name != "value":
            columns[name] = [[] for _ in range(count)]
        for row, entry in zip(rows, texts(entries), strict=True):
            # The values that rules need are in one list, each led by its column's name.
            column, value = entry.split("\0") if name == "value" else (name, entry)
            columns.setdefault(column, [[] for _ in range(count)])[row].append(value)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def parse(kind, text, as_of=None, rules=NO_RULES, with_words=False, **given):
    """Read one file of delimited text, without Spark."""
    options, content = Input(path="file", **given), text.encode() if isinstance(text, str) else text
    reader = TextReader(ColumnMatcher(kind, options.column, rules=rules), options)
    reader.layout(FILE, content)
    [raw] = reader.read(FILE, iter([content]))
    batch, summary, rejects = Cleaner(kind, options, {}, time.time(), as_of, with_words).clean(raw)
    summary.check(source := Source(kind, "file", [], options))
    return Read(source, summary, [batch], rejects)


def opened(spark, kind, path=(), rules=NO_RULES, **given):
    paths = tuple(map(str, path if isinstance(path, list | tuple) else [path]))
    return Reader(spark).open(kind, Input(path=paths, **given), False, rules)


def scanned(spark, source, as_of=None):
    with Workspace(spark, Resources()) as workspace:
        found = reading.read(workspace, [source], as_of, with_words=False)
        table = _collected(found.batches)
    batches = list(from_rows(table.to_batches(), found.digests))
    rejects = [reject for rejects in table["rejects"].to_pylist() for reject in rejects]
    return Read(source, found.summaries[source.kind], batches, rejects)


def _collected(frame):
    if hasattr(frame, "toArrow"):
        return frame.toArrow()
    return pa.Table.from_batches(frame._collect_as_arrow())


def load(spark, kind, path=(), as_of=None, **given):
    """Read files or a table through Spark."""
    return scanned(spark, opened(spark, kind, path, **given), as_of)


def refusal(function, *arguments, **given):
    """Return the error that a call raises, as the command line words it."""
    with pytest.raises(RecsparkError) as caught:
        function(*arguments, **given)
    return spelt("\n".join(caught.value.args), Interface.FLAGS)
