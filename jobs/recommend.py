"""`recspark recommend`, for spark-submit."""

from recspark.app.cli import script

script("recommend")
