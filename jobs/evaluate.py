"""`recspark evaluate`, for spark-submit."""

from recspark.app.cli import script

script("evaluate")
