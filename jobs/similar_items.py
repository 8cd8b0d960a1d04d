"""`recspark similar-items`, for spark-submit."""

from recspark.app.cli import script

script("similar-items")
