"""Tags for a user who is about to save an item."""
