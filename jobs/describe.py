"""`recspark describe`, for spark-submit."""

from recspark.app.cli import script

script("describe")
