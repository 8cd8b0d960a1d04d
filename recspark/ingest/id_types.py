"""The types that ids are given back in."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.ingest.casts import id_from_text
from recspark.ingest.columns import ID_ROLES
from recspark.ingest.dataset import Dataset
from recspark.inputs import INPUTS, ITEM_FILTERS

# The most digits that always fit.
_DIGITS: dict[T.DataType, int] = {
    T.ByteType(): 2,
    T.ShortType(): 4,
    T.IntegerType(): 9,
    T.LongType(): 18,
    T.FloatType(): 6,
    T.DoubleType(): 15,
}


def with_id_types(data: Dataset, table: DataFrame) -> DataFrame:
    """Give a finished table's users and items the types that they came in."""
    types = {role: _id_type(data, role) for role in ID_ROLES}
    if "item" in table.columns:
        types["similar"] = types["item"]
    casts = {
        column: id_from_text(F.col(column), kind)
        for column, kind in types.items()
        if kind != T.StringType() and column in table.columns
    }
    return table.withColumns(casts) if casts else table


def _id_type(data: Dataset, role: str) -> T.DataType:
    """Keep the type of the main input, unless another input has ids that it cannot hold."""
    summaries = data.reading.summaries
    found = [
        (data.sources[kind].id_types.get(role, T.StringType()), summaries[kind].digits.get(role, 0))
        for kind, contract in INPUTS.items()
        if kind in data.sources
        and kind in summaries
        and role in contract.roles
        and kind not in ITEM_FILTERS
    ]
    main = found[0][0] if found else T.StringType()
    fitting = (
        choice
        for choice in ([main, T.LongType()] if main in _DIGITS else [main])
        if all(
            kind == choice or (digits is not None and digits <= _DIGITS.get(choice, 0))
            for kind, digits in found
        )
    )
    return next(fitting, T.StringType())
