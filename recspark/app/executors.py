"""Checks the executors' Python before any work."""

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

from recspark.errors import SetupError

_PACKAGES = ("recspark", "numpy", "scipy", "pyarrow", "pandas", "numba", "lightgbm", "pydantic")


def check_executors(spark: SparkSession, tasks: int) -> None:
    """Fail now, and not an hour in, if the executors cannot import what the jobs need."""
    packages = _PACKAGES

    # Defined here so that it travels by value: the executors may lack this very module.
    def missing(_: int) -> list[str]:
        from importlib.util import find_spec

        return [name for name in packages if find_spec(name) is None]

    lacking = F.udf(missing, "array<string>", useArrow=False)
    rows = spark.range(0, tasks, 1, tasks).select(lacking("id")).collect()
    if names := sorted({name for row in rows for name in row[0]}):
        raise SetupError(
            f"the executors' Python lacks {', '.join(names)}.\n"
            "Install recspark there, or run `recspark bundle DIR` and use the line it prints."
        )
