"""`recspark show`, for spark-submit."""

from recspark.app.cli import script

script("show")
