"""The types that ids are given back in."""

from collections.abc import Mapping

from pyspark.sql import types as T

from recspark.ingest.census import Census
from recspark.ingest.source import ID_ROLES, Source
from recspark.inputs import INPUTS, ITEM_FILTERS

# The most digits that always fit.
_DIGITS: dict[T.DataType, int] = {
    T.ByteType(): 2,
    T.ShortType(): 4,
    T.IntegerType(): 9,
    T.LongType(): 18,
}


def output_id_types(sources: Mapping[str, Source], census: Census) -> dict[str, T.DataType]:
    """Keep the type of the main input, unless another input has ids that it cannot hold."""
    types: dict[str, T.DataType] = {}
    for role in ID_ROLES:
        found = [
            (
                sources[kind].id_types.get(role, T.StringType()),
                census.tallies[kind].digits.get(role, 0),
            )
            for kind, contract in INPUTS.items()
            if kind in sources
            and kind in census.tallies
            and role in contract.roles
            and kind not in ITEM_FILTERS
        ]
        main = found[0][0] if found else T.StringType()
        choices = [main, T.LongType()] if main in _DIGITS else [main]
        fitting = (
            choice
            for choice in choices
            if all(
                kind == choice or (digits is not None and digits <= _DIGITS.get(choice, 0))
                for kind, digits in found
            )
        )
        types[role] = next(fitting, T.StringType())
    return types
