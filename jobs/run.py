"""`recspark run`, for spark-submit."""

from recspark.app.cli import script

script("run")
