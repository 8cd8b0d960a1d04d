"""What a table's files really hold."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def count(table: DataFrame) -> dict[str, int]:
    """Count a table's rows, its lists, and the rows that are only there to fill a list."""
    counts = {"rows": F.count("*"), "lists": F.count("*")}
    if "rank" in table.columns:
        counts["lists"] = F.count_if(F.col("rank") == 1)
    if "source" in table.columns:
        counts["fill_rows"] = F.count_if((F.col("source") == "popular") & (F.col("score") == 0))
    (found,) = table.agg(*(column.alias(name) for name, column in counts.items())).collect()
    return found.asDict()
