"""Keeps a server process's memory small, and its pauses for garbage collection short."""

import ctypes
import gc
import platform
import sys

YOUNG_OBJECTS = 20_000
"""The garbage collector runs after this many allocations. Foldline makes many objects but few cycles."""


def freeze_loaded_objects() -> None:
    """Call this once a process has started, so that the garbage collector skips the code and data loaded so far.

    A full collection would otherwise pause a request, and write to pages that forked processes could share.
    """
    gc.collect()
    release_free_memory()
    gc.freeze()
    gc.set_threshold(YOUNG_OBJECTS)


def release_free_memory() -> None:
    """Return freed memory to the system. After a vocabulary is loaded, glibc would keep tens of megabytes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def skip_terminal_libraries() -> None:
    """Call this first in a server process. structlog and httpx load Rich if they can, and no server draws with it."""
    sys.modules.setdefault("rich", None)  # type: ignore[arg-type]
