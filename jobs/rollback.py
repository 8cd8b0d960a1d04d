"""`recspark rollback`, for spark-submit."""

from recspark.app.cli import script

script("rollback")
