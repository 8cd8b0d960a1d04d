"""An input before it is read: DataFrames, and how their batches become named columns."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.ingest.batch import FAULT, FILE, RawBatch
from recspark.ingest.casts import TIME_TYPES, lost_digits, portable
from recspark.ingest.columns import ID_ROLES, NO_RULES, UNNAMED_TEXT, ColumnMatcher, RuleColumns
from recspark.ingest.conditions import Conditions
from recspark.ingest.listing import file_name
from recspark.ingest.options import ReadOptions
from recspark.ingest.refusals import LOST_DIGITS, NOT_JSON
from recspark.ingest.roles import by_role
from recspark.ingest.summary import Part, Reject, Summary

# A batch this large keeps per-batch costs small and is not too much for one row of Spark.
BATCH_BYTES = 16 << 20
# The column in which Spark's JSON reader puts a line that it cannot parse.
UNPARSED = "_unparsed"


@dataclass(frozen=True)
class Scan:
    frame: DataFrame
    decode: Callable[[Iterable[pa.RecordBatch]], Iterable[RawBatch]]


@dataclass(frozen=True)
class Source:
    """`checks` run on the driver once the input has been read, and raise what they find."""

    kind: str
    origin: str
    scans: list[Scan]
    options: ReadOptions = field(default_factory=ReadOptions)
    id_types: Mapping[str, T.DataType] = field(default_factory=dict)
    checks: list[Callable[[Summary], None]] = field(default_factory=list)


def rebatched(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        held.append(batch)
        size += batch.get_total_buffer_size()
        if size >= BATCH_BYTES:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def frame_source(
    kind: str,
    frame: DataFrame,
    options: ReadOptions | None = None,
    uses_time: bool = False,
    rules: RuleColumns = NO_RULES,
) -> Source:
    """Describe a DataFrame that was given to the Python API."""
    options = options or ReadOptions()
    matcher = ColumnMatcher(kind, options.column, uses_time, rules, options.where)
    return typed_source(frame, matcher, kind, options)


def typed_source(
    frame: DataFrame,
    matcher: ColumnMatcher,
    origin: str,
    options: ReadOptions,
    text_columns: Collection[str] = (),
) -> Source:
    """Describe an input that has a schema. `text_columns` are those that are text in the files."""
    names, types = frame.columns, [field.dataType for field in frame.schema.fields]
    headers = [name for name in names if name not in (UNPARSED, FILE)]
    times = [at for at, kind in enumerate(types) if isinstance(kind, TIME_TYPES)]
    roles = {
        role: at
        for role, at in matcher.match(origin, headers, times).items()
        # Of the columns that nothing claimed, only those with words in them are text.
        if not role.startswith(UNNAMED_TEXT) or _has_words(types[at])
    }
    is_json = UNPARSED in names
    texts = [at for at, name in enumerate(headers) if name in text_columns]
    conditions = Conditions(origin, matcher, options.time_format, headers, roles, texts)
    numbered, verdicts = conditions.applied(
        frame.toDF(*map("_{}".format, range(len(names)))), is_json
    )
    columns = {role: portable(origin, role, f"_{at}", types[at]) for role, at in roles.items()}
    id_types = {role: types[roles[role]] for role in ID_ROLES if role in roles}
    if inexact := [
        F.when(lost_digits(f"_{roles[role]}", kind), LOST_DIGITS.format(role))
        for role, kind in id_types.items()
        if isinstance(kind, T.FloatType | T.DoubleType)
    ]:
        verdicts[FAULT] = F.coalesce(*inexact, verdicts.get(FAULT, F.lit(None)))
    columns |= verdicts | {n: F.col(f"_{names.index(n)}") for n in (UNPARSED, FILE) if n in names}
    selected = numbered.select(*(c.alias(f"_{at}") for at, c in enumerate(columns.values())))

    part = Part.of(origin, headers, roles)
    scan = Scan(selected, partial(_decoded, part, list(columns), is_json))
    return Source(matcher.kind, origin, [scan], options, id_types)


def _has_words(kind: T.DataType) -> bool:
    return isinstance(kind.elementType if isinstance(kind, T.ArrayType) else kind, T.StringType)


def _decoded(
    part: Part, roles: list[str], is_json: bool, batches: Iterable[pa.RecordBatch]
) -> Iterator[RawBatch]:
    for found in rebatched(batches):
        table, rejects = by_role(found, {role: at for at, role in enumerate(roles)}), []
        if is_json:
            unparsed = table.filter(table[UNPARSED].is_valid()).select([FILE, UNPARSED]).to_pylist()
            rejects = [
                Reject(file_name(r[FILE]), _used_keys(r[UNPARSED], part), NOT_JSON)
                for r in unparsed
            ]
            table = table.filter(table[UNPARSED].is_null()).drop_columns(UNPARSED)
        read = (at for at, role in enumerate(roles) if not role.startswith(("_", UNNAMED_TEXT)))
        summary = Summary(
            parts=[part.with_ids_of(table)], has_nulls=any(found[at].null_count for at in read)
        )
        yield RawBatch(part.file, table, summary, rejects, from_text=is_json)


def _used_keys(line: str, part: Part) -> str:
    """Show only the entries that would be read, since the others may be private."""
    keys = "|".join(map(re.escape, part.columns.values()))
    return " … ".join(re.findall(rf'"(?:{keys})"\s*:\s*(?:"[^"]*"|[^,}}"]*)', line)) or "…"
