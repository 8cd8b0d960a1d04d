"""`recspark similar-tags`, for spark-submit."""

from recspark.app.cli import script

script("similar-tags")
