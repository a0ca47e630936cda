"""Compiled loops."""

from collections.abc import Callable
from typing import TypeVar

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile on first use, without the GIL, and keep the result on disk for later runs."""
    try:
        return njit(cache=True, fastmath=True, nogil=True)(function)
    except RuntimeError:  # neither the package nor the user's cache can be written
        return njit(fastmath=True, nogil=True)(function)
