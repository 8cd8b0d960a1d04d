"""Arrays spread over executors: packing, shuffling and shipping them."""
