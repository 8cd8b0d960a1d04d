"""DataFrames to a published folder, and back."""
