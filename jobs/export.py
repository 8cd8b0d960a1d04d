"""`recspark export`, for spark-submit."""

from recspark.app.cli import script

script("export")
