"""Tag-based and content-based recommendation as PySpark jobs."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from recspark.api import *  # noqa: F403
else:
    # Imported at first use, so that `app/daemon.py` runs before PySpark is imported.
    def __getattr__(name: str) -> object:
        api = import_module("recspark.api")
        if name not in ("__all__", *api.__all__):
            raise AttributeError(f"module 'recspark' has no attribute {name!r}")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return ["__version__", *import_module("recspark.api").__all__]
