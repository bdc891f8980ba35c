"""The one way that Python functions are compiled into kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

from pilah.arrays import Array
from pilah.errors import PilahError
from pilah.notices import progress

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels release the lock so that threads overlap, and divide without a check for zero.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_LEAN: dict[str, Any] = {"_nrt": False}
_PART: dict[str, Any] = {**_LEAN, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the result on disk for later processes."""
    return _cached(function, _OPTIONS)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so keeps no reference counts for its many slices."""
    return _cached(function, _LEAN | _OPTIONS)


def _cached(function: Function, options: dict[str, Any]) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError as error:
        raise PilahError(
            "There is nowhere to keep compiled kernels: neither Pilah's folder nor the home "
            "folder can be written. Set NUMBA_CACHE_DIR to one that can."
        ) from error


def routine(function: Function) -> Function:
    """Compile a part of kernels, which is lean and cannot be called from Python."""
    return cast(Function, numba.njit(**_PART, **_OPTIONS)(function))


def step(function: Function) -> Function:
    """A routine that is inlined wherever it is called."""
    return cast(Function, numba.njit(forceinline=True, **_PART, **_OPTIONS)(function))


def summing_step(function: Function) -> Function:
    """A step whose additions may be reordered, so that a loop over it is vectorised."""
    reordering = numba.njit(forceinline=True, fastmath={"reassoc"}, **_PART, **_OPTIONS)
    return cast(Function, reordering(function))


def frozen(array: Array, dtype: type[np.generic] | None = None) -> Array:
    """The array, contiguous and read-only, so that a kernel is compiled for one layout only."""
    view = np.ascontiguousarray(array, dtype).view()
    view.flags.writeable = False
    return view


class _Announcer(event.Listener):
    """Explains the wait the first time that one of our kernels is not in the cache."""

    announced = False

    def on_start(self, event: Any) -> None:
        if not self.announced and event.data["dispatcher"].__module__.startswith("pilah."):
            self.announced = True
            progress("Compiling kernels for this machine; later runs skip this")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
