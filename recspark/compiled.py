"""The one way that loops are compiled.

They live in files named `*_kernels.py`. Those are imported inside the functions that call them, so
that the driver, which runs no kernel, does not pay for importing Numba.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., object])


@cache
def _kernels_digest() -> str:
    files = sorted(Path(__file__).parent.rglob("*_kernels.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba looks only at a kernel's own file, though it compiles in the kernels that it calls."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return *super()._index_key(signature, codegen), _kernels_digest()


def kernel(function: Function, **options: Any) -> Function:
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    # An executor may have nowhere to write; it then compiles once per worker.
    with suppress(RuntimeError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def small_kernel(function: Function) -> Function:
    """For one that makes no arrays and is called in inner loops: it skips counting references."""
    return kernel(function, _nrt=False)
