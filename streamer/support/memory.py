"""Telling glibc's allocator what to keep. Elsewhere these do nothing."""

import ctypes
import os
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_KEPT_BYTES = 16 << 20


def release_freed_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def keep_work_arrays() -> None:
    """Here and in child processes. Fetching their pages anew would cost a fifth of the time."""
    for option, name in ((-1, "MALLOC_TRIM_THRESHOLD_"), (-3, "MALLOC_MMAP_THRESHOLD_")):
        if _GLIBC and name not in os.environ:
            os.environ[name] = str(_KEPT_BYTES)
            _GLIBC.mallopt(option, _KEPT_BYTES)
