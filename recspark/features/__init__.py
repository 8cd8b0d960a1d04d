"""Raw tables to checked events, counts and weights."""
