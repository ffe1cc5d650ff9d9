"""Settings of the interpreter and the allocator that the limits rely on."""

import ctypes
import gc
import platform
import sys

from webhook.server import limits

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def tune() -> None:
    """Call it once, when everything has been imported."""
    sys.setrecursionlimit(limits.MAX_DEPTH + 1_000)  # msgspec counts JSON's nesting against it.
    gc.freeze()  # The collector need not walk the modules again.
    if _GLIBC:
        # Left alone, glibc moves ever larger blocks into its heap and never returns the holes:
        # bodies that came to 40 MiB at any one time left the process 110 MB larger.
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, limits.MIB // 2)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 4 * limits.MIB)


def return_free_memory() -> None:
    """What closed connections and large reviews leave would stay on the container's bill."""
    gc.collect()  # By itself it counts objects, not bytes, and one cycle may hold a whole pod.
    if _GLIBC:
        _GLIBC.malloc_trim(0)
