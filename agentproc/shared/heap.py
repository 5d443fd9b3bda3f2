"""glibc keeps freed memory for later, in a heap for each thread. Other C libraries have neither of these calls."""

import ctypes

_M_ARENA_MAX = -8
_libc = ctypes.CDLL(None)


def use_one_heap() -> None:
    """Python's threads take turns anyway. Call before any has started."""
    if hasattr(_libc, "mallopt"):
        _libc.mallopt(_M_ARENA_MAX, 1)


def return_freed_memory() -> None:
    if hasattr(_libc, "malloc_trim"):
        _libc.malloc_trim(ctypes.c_size_t(0))
