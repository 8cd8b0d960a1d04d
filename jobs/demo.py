"""`recspark demo`, for spark-submit."""

from recspark.app.cli import script

script("demo")
