"""A user's program: a default session, Spark's own readers, the Python API, then Parquet.

Usage: through_api.py COMMAND OUT KIND=PATH...
"""

import sys

from pyspark.sql import SparkSession

from recspark.app.config import COMMANDS

SCHEMAS = {
    "taggings": "user long, item long, tags string",
    "ratings": "user long, item long, rating double, time long",
    "events": "user long, item long, event string, time long",
    "baskets": "user long, item long, event string, time long, basket long",
    "items": "item long, title string, genres string",
    "pairs": "user long, item long",
}
METHODS = ("recommend", "similar", "together", "suggest", "user_tags", "metrics")


def read(spark, command, kind, path):
    if path.endswith(".parquet"):
        return spark.read.parquet(path)
    schema = SCHEMAS["baskets" if (command, kind) == ("bought-together", "events") else kind]
    is_tsv = kind == "taggings"
    return spark.read.csv(path, schema, sep="\t" if is_tsv else ",", header=not is_tsv)


if __name__ == "__main__":
    command, out, *given = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    paths = dict(pair.split("=", 1) for pair in given)
    frames = {kind: read(spark, command, kind, path) for kind, path in paths.items()}
    weights = {"event_weights": {"view": 1, "cart": 3, "buy": 5}} if "events" in frames else {}
    model = COMMANDS[command](**weights)
    method = next(name for name in METHODS if hasattr(model, name))
    getattr(model, method)(**frames).write.parquet(out)
