"""`recspark suggest-tags`, for spark-submit."""

from recspark.app.cli import script

script("suggest-tags")
