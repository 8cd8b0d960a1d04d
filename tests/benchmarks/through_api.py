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
    "items": "item long, title string, genres string",
    "pairs": "user long, item long",
}

if __name__ == "__main__":
    command, out, *given = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    frames = {
        kind: spark.read.csv(
            path, SCHEMAS[kind], sep="\t" if kind == "taggings" else ",", header=kind != "taggings"
        )
        for kind, path in (pair.split("=", 1) for pair in given)
    }
    weights = {"event_weights": {"view": 1, "cart": 3, "buy": 5}} if "events" in frames else {}
    model = COMMANDS[command](**weights)
    method = next(
        m for m in ("recommend", "similar", "suggest", "user_tags", "metrics") if hasattr(model, m)
    )
    getattr(model, method)(**frames).write.parquet(out)
