"""Casts a typed column to one of the few types that the cleaning step knows, and ids back."""

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.errors import DataError
from recspark.ingest.columns import ATTRIBUTE, ID_ROLES, LIST_ROLES, TEXT, UNNAMED_TEXT
from recspark.ingest.lists import NAME_KEYS
from recspark.ingest.values import NULL_MARK

_NUMBER_ROLES = ("time", "rating", "weight", "rank")
_AS_ARROW_HAS_THEM = (T.IntegralType, T.DoubleType)
TIME_TYPES = (T.TimestampType, T.TimestampNTZType, T.DateType)


def portable(origin: str, key: str, name: str, kind: T.DataType) -> Column:
    """`key` is the column's role, as it was matched, and `name` its name in the DataFrame."""
    role, _, detail = key.partition(":")
    column = F.col(name)
    takes_lists = role in (TEXT, UNNAMED_TEXT, ATTRIBUTE) or (role in LIST_ROLES and not detail)
    if isinstance(kind, T.ArrayType) and takes_lists:
        names = _names(origin, role, column, kind)
        return F.array_join(names, " ") if role in (TEXT, UNNAMED_TEXT) else names
    if not isinstance(kind, T.AtomicType | T.NullType):
        raise DataError(f"{origin}: its {role} column is {kind.simpleString()}, not single values.")
    if role in ID_ROLES and isinstance(kind, T.IntegralType):
        # Integers become text after they are made distinct, which is far cheaper.
        return column
    if role == "time" and isinstance(kind, TIME_TYPES):
        return column
    if role in _NUMBER_ROLES and isinstance(kind, T.NumericType):
        return column if isinstance(kind, _AS_ARROW_HAS_THEM) else column.cast("string")
    return _as_text(name, kind)


def _as_text(name: str, kind: T.DataType) -> Column:
    """Spell a number by its value, so that 4, 4.0 and 4.00 are one id. NaN is no value."""
    if isinstance(kind, T.BinaryType):
        return F.hex(name)
    if isinstance(kind, T.StringType):
        return F.when(F.col(name) != NULL_MARK, F.col(name))
    text = F.col(name).cast("string")
    if not isinstance(kind, T.FractionalType):
        return text
    whole = F.expr(f"try_cast({name} AS DECIMAL(38, 0))").cast("string")
    fraction = F.when(text != "NaN", F.regexp_replace(text, r"(\.\d*[1-9])0+$", "$1"))
    return F.when(F.col(name) % 1 == 0, F.coalesce(whole, text)).otherwise(fraction)


def lost_digits(name: str, kind: T.DataType) -> Column:
    """Tell whether a floating-point id is past the whole numbers that its type holds exactly."""
    bits = 24 if isinstance(kind, T.FloatType) else 53
    return ~F.isnan(name) & (F.abs(name) >= 2.0**bits)


def id_from_text(column: Column, kind: T.DataType) -> Column:
    return F.unhex(column) if isinstance(kind, T.BinaryType) else column.cast(kind)


def _names(origin: str, role: str, column: Column, kind: T.ArrayType) -> Column:
    entry = kind.elementType
    if isinstance(entry, T.ArrayType):
        return _names(origin, role, F.flatten(F.array_compact(column)), entry)
    if isinstance(entry, T.StructType):
        fields = {name.lower(): name for name in entry.names}
        if name := next((fields[key] for key in NAME_KEYS if key in fields), None):
            return _names(origin, role, column.getField(name), T.ArrayType(entry[name].dataType))
    if not isinstance(entry, T.AtomicType | T.NullType):
        raise DataError(
            f"{origin}: its {role} column is {kind.simpleString()}, whose entries have no name."
        )
    return column.cast("array<string>")
