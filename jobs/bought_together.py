"""`recspark bought-together`, for spark-submit."""

from recspark.app.cli import script

script("bought-together")
