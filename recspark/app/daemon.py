"""PySpark's worker daemon, with the slow imports done once, before it forks the workers."""

import gc
import runpy

import recspark.features.hashing  # noqa: F401

# PySpark collects garbage after every task; this spares it the modules' objects.
gc.freeze()
runpy.run_module("pyspark.daemon", run_name="__main__")
