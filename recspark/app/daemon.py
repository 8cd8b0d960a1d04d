"""PySpark's worker daemon, with the slow imports done once, before it forks the workers."""

import gc
import runpy

import pyarrow as pa

from recspark.ingest.hashing import stable_hash

# Numba loads most of itself when the first kernel runs.
stable_hash(pa.array([""]))
# PySpark collects garbage after every task; this spares it the modules' objects.
gc.freeze()
runpy.run_module("pyspark.daemon", run_name="__main__")
