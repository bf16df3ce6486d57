"""Returning freed memory to the system."""

import ctypes
import platform


def release_free_memory() -> None:
    """Call this after loading a vocabulary, which frees tens of megabytes that glibc would otherwise keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
