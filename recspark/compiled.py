"""The one way that loops are compiled.

Modules that use it are imported inside the functions that call them, so that the driver, which
runs no kernel, does not pay for importing Numba.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    compiled = numba.njit(function, nogil=True, error_model="numpy")
    # An executor may have nowhere to write; it then compiles once per worker.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)
