"""Array code that orders candidates and keeps the best. Nothing here imports Spark."""
