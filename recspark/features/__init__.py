"""Histories to counts, statistics and vectors."""
