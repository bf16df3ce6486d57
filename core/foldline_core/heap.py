"""Keeps a server process's memory small, and its pauses for garbage collection short."""

import ctypes
import gc
import platform

YOUNG_OBJECTS = 20_000
"""The garbage collector runs after this many allocations. Foldline makes many objects but few cycles."""


def freeze_loaded_objects() -> None:
    """Call this once a process has started, so that the garbage collector skips the code and data loaded so far.

    A full collection would otherwise pause a request, and write to pages that forked processes could share.
    """
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)


def release_free_memory() -> None:
    """Call this after loading a vocabulary, which frees tens of megabytes that glibc would otherwise keep."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
