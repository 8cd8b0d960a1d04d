"""Product-then-top-k and the list rules. Nothing here imports Spark."""
