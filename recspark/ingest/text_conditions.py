"""Lets Spark try conditions on delimited text, by making a DataFrame of the parsed rows.

This costs a trip through the JVM for each row, so only an input with a condition takes it.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial

import pyarrow as pa
from pydantic import TypeAdapter
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema

from recspark.frames import Batches, stacked
from recspark.ingest.batch import FILE, RawBatch
from recspark.ingest.columns import UNNAMED_TEXT, ColumnMatcher
from recspark.ingest.conditions import Conditions
from recspark.ingest.headers import mentioned
from recspark.ingest.layout import Layout
from recspark.ingest.refusals import parts_differ
from recspark.ingest.source import Scan, rebatched
from recspark.ingest.summary import Reject, Summary
from recspark.ingest.text_reader import TextReader

# After each batch's rows comes one that holds only the parser's summary and rejects, as JSON.
_REPORT = "_report"


def condition_columns(matcher: ColumnMatcher, layout: Layout) -> dict[str, str]:
    """Return the headers that the conditions name, by the names that `Conditions` gives them."""
    headers = [*layout.headers, *layout.keys]
    return {f"_{at}": headers[at] for c in matcher.conditions for at in mentioned(c, headers)}


def with_conditions(scans: list[Scan], reader: TextReader, first: Layout, origin: str) -> Scan:
    parsed = reader.no_rows(Summary()).table.schema
    types = dict(zip(parsed.names, parsed.types, strict=True))
    types |= dict.fromkeys([FILE, _REPORT], pa.string())
    if reader.matcher.kind == "items":
        types[UNNAMED_TEXT] = pa.string()
    # Spark needs plain names, which those of attributes are not.
    names = {name: name if name in reader.extra else f"_role{at}" for at, name in enumerate(types)}
    schema = pa.schema({names[name]: kind for name, kind in types.items()})
    frame = stacked(
        [
            scan.frame.mapInArrow(
                partial(_rows, scan.decode, names, schema), from_arrow_schema(schema)
            )
            for scan in scans
        ]
    )
    headers = [*first.headers, *first.keys]
    time_format, texts = reader.options.time_format, range(len(headers))
    conditions = Conditions(origin, reader.matcher, time_format, headers, first.roles, texts)
    judged, verdicts = conditions.applied(frame, counts_rows=True)
    columns = {name: F.col(names[name]) for name in types if name not in reader.extra} | verdicts
    selected = judged.select(
        *(column.alias(f"_{at}") for at, column in enumerate(columns.values()))
    )
    return Scan(selected, partial(_batches, origin, first.separator, list(columns)))


def _rows(
    decode: Callable[[Batches], Iterable[RawBatch]],
    names: dict[str, str],
    schema: pa.Schema,
    batches: Batches,
) -> Iterator[pa.RecordBatch]:
    for raw in decode(batches):
        table = raw.table
        if len(table) and not set(table.column_names) <= set(names):
            ours, theirs = (
                [n for n in all_ if n[0] != "_"] for all_ in (names, table.column_names)
            )
            raw.summary.fatal.add(parts_differ("the first", ours, raw.origin, theirs))
        columns = [
            table[name].cast(kind) if name in table.column_names else pa.nulls(len(table), kind)
            for name, kind in zip(names, schema.types, strict=True)
        ]
        yield from pa.table(columns, schema=schema).to_batches(max_chunksize=65_536)
        report = _report_json().dump_json((raw.summary, raw.rejects)).decode()
        yield pa.RecordBatch.from_pylist([{names[_REPORT]: report}], schema)


def _batches(origin: str, separator: str, names: list[str], rows: Batches) -> Iterator[RawBatch]:
    for found in rebatched(rows):
        table, summary, rejects = found.rename_columns(names), Summary(), []
        for report in table[_REPORT].drop_null().to_pylist():
            its_summary, its_rejects = _report_json().validate_json(report)
            summary.add(its_summary)
            rejects += its_rejects
        table = table.filter(table[_REPORT].is_null()).drop_columns(_REPORT)
        yield RawBatch(origin, table, summary, rejects, separator, from_text=True)


@cache
def _report_json() -> TypeAdapter[tuple[Summary, list[Reject]]]:
    return TypeAdapter(tuple[Summary, list[Reject]])
