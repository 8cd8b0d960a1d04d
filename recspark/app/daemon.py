"""PySpark's worker daemon, with the slow imports done once, before it forks the workers."""

import gc
import runpy
import sys
from importlib import import_module
from importlib.machinery import PathFinder


def _prefer_installed_pyspark() -> None:
    """Spark puts a zipped copy first, which is compiled at each start and reread for each task."""
    unzipped = [path for path in sys.path if not path.endswith((".zip", ".jar"))]
    if (found := PathFinder.find_spec("pyspark", unzipped)) and found.origin:
        folder = found.origin.removesuffix("__init__.py")
        sys.path[:] = [path for path in sys.path if not path.startswith(folder)]
        sys.path_importer_cache.clear()


def _load_modules() -> None:
    import pyarrow as pa

    from recspark.ingest.hashing import stable_hash

    import_module("recspark.models.registry")
    # Numba loads most of itself when the first kernel runs.
    stable_hash(pa.array([""]))


_prefer_installed_pyspark()
_load_modules()
# PySpark collects garbage after every task; this spares it the modules' objects.
gc.freeze()
runpy.run_module("pyspark.daemon", run_name="__main__")
