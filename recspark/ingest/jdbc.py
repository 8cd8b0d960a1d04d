"""Reads a JDBC source so that a time with no zone is UTC, as it is in a file."""

from pyspark.sql import DataFrame, DataFrameReader
from pyspark.sql import functions as F
from pyspark.sql import types as T

from recspark.frames import column_named

_UTC = ("UTC", "Etc/UTC", "GMT", "Z")


def load_jdbc(reader: DataFrameReader) -> DataFrame:
    """Drivers read such a time in the JVM's zone, and most of Spark's dialects do not undo that."""
    typed = reader.load(format="jdbc", preferTimestampNTZ=True)
    zoneless = [f.name for f in typed.schema if isinstance(f.dataType, T.TimestampNTZType)]
    if not zoneless:
        return typed
    jvm_zone = F.expr("reflect('java.time.ZoneId', 'systemDefault')")
    [[zone]] = typed.sparkSession.range(0, 1, 1, 1).select(jvm_zone).collect()
    if zone in _UTC:
        return typed
    shifted = {name: F.from_utc_timestamp(column_named(name), zone) for name in zoneless}
    return reader.load(format="jdbc", preferTimestampNTZ=False).withColumns(shifted)
