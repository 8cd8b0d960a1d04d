"""Co-occurrence, tags, genres and text in one model that fits itself."""
