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
from llvmlite import ir
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., object])


@cache
def _kernels_digest() -> str:
    files = [Path(__file__), *sorted(Path(__file__).parent.rglob("*_kernels.py"))]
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


def summing_kernel(function: Function) -> Function:
    """For one whose sums may be regrouped, so that they take vector instructions."""
    return kernel(function, fastmath={"reassoc"})


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """In a kernel, `prefetch(array, at)` starts to load an element, and does not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(first, [arguments[1]]), cgutils.voidptr_t)
        # For reading, to keep in every cache, and as data.
        given = [address, *map(cgutils.int32_t, (0, 3, 1))]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in given])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given
        )

    return numba.void(array, numba.int64), generate
