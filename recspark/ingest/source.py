"""An input before it is read: DataFrames, and how their batches become named columns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import DataError
from recspark.ingest.columns import ColumnMatcher
from recspark.ingest.options import ReadOptions

# A batch this large keeps per-batch costs small and still fits a 1 GB heap.
BATCH_BYTES = 40 << 20
ID_ROLES = ("user", "item")
# The column in which Spark's JSON reader puts a line that it cannot parse.
UNPARSED = "_unparsed"


@dataclass(frozen=True)
class RawBatch:
    """Unchecked rows. `broken` holds (text, reason) for those that could not even be parsed."""

    origin: str
    table: pa.Table
    roles: Mapping[str, int]
    separator: str = ","
    broken: list[tuple[str, str]] = field(default_factory=list)
    fatal: str | None = None
    # Text from a file is trimmed; a typed id never is.
    from_text: bool = False


@dataclass(frozen=True)
class Scan:
    frame: DataFrame
    decode: Callable[[Iterable[pa.RecordBatch]], Iterable[RawBatch]]


@dataclass(frozen=True)
class Source:
    kind: str
    origin: str
    scans: list[Scan]
    options: ReadOptions = field(default_factory=ReadOptions)
    id_types: Mapping[str, T.DataType] = field(default_factory=dict)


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


def _id_as_text(column: Column, kind: T.DataType) -> Column:
    return F.hex(column) if isinstance(kind, T.BinaryType) else column.cast("string")


def id_from_text(column: Column, kind: T.DataType) -> Column:
    return F.unhex(column) if isinstance(kind, T.BinaryType) else column.cast(kind)


def _portable(origin: str, role: str, column: Column, kind: T.DataType) -> Column:
    """Cast a column to one of the few types that the cleaning step knows."""
    is_list = isinstance(kind, T.ArrayType)
    if is_list and (role in ("tags", "genres") or role.startswith("text")):
        words = column.cast("array<string>")
        return F.array_join(words, " ") if role.startswith("text") else words
    if not isinstance(kind, T.AtomicType | T.NullType):
        raise DataError(f"{origin}: its {role} column is {kind.simpleString()}, not single values.")
    if role in ID_ROLES:
        # Integers become text after they are made distinct, which is far cheaper.
        return column if isinstance(kind, T.IntegralType) else _id_as_text(column, kind)
    if role == "time" and isinstance(kind, T.TimestampType | T.TimestampNTZType | T.DateType):
        return column
    if role in ("time", "rating", "weight", "rank") and isinstance(
        kind, T.IntegralType | T.DoubleType
    ):
        return column
    return column.cast("string")


def _raw(origin: str, table: pa.Table, from_text: bool) -> RawBatch:
    broken = []
    if UNPARSED in table.column_names:
        reason = "the line is not a JSON object in the expected --encoding"
        broken = [(line, reason) for line in table[UNPARSED].drop_null().to_pylist()]
        table = table.filter(table[UNPARSED].is_null()).drop_columns(UNPARSED)
    roles = {role: at for at, role in enumerate(table.column_names)}
    return RawBatch(origin, table, roles, ",", broken, from_text=from_text)


def frame_source(
    kind: str, frame: DataFrame, options: ReadOptions | None = None, uses_time: bool = False
) -> Source:
    """Describe a DataFrame that was given to the Python API."""
    options = options or ReadOptions()
    return typed_source(
        frame, ColumnMatcher(kind, options.column or None, uses_time), kind, options
    )


def typed_source(
    frame: DataFrame,
    matcher: ColumnMatcher,
    origin: str,
    options: ReadOptions,
    from_text: bool = False,
) -> Source:
    """Describe an input whose columns already have names and types."""
    fields = frame.schema.fields
    positions = matcher.match(origin, ["" if f.name == UNPARSED else f.name for f in fields])
    if UNPARSED in frame.columns:
        positions[UNPARSED] = frame.columns.index(UNPARSED)
    kinds = {role: fields[position].dataType for role, position in positions.items()}
    if "text" not in (matcher.named or {}):
        # Of the columns that nothing claimed, only those with words in them are text.
        wordy = (T.StringType, T.ArrayType)
        kinds = {r: k for r, k in kinds.items() if isinstance(k, wordy) or not r.startswith("text")}
    numbered = frame.toDF(*(f"c{position}" for position in range(len(fields))))
    selected = numbered.select(
        *(
            _portable(origin, role, F.col(f"c{positions[role]}"), kind).alias(role)
            for role, kind in kinds.items()
        )
    )
    scan = Scan(
        selected, lambda batches: (_raw(origin, table, from_text) for table in rebatched(batches))
    )
    id_types = {role: kinds[role] for role in ID_ROLES if role in kinds}
    return Source(matcher.kind, origin, [scan], options, id_types)
