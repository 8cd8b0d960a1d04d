"""Copies a folder's current tables into a database or a catalog."""
