"""Sparse signals propose items, and a ranker that is fitted on the input itself orders them."""
