"""What a job keeps in Spark: cached frames, and the item side that every executor maps."""
