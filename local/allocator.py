import ctypes
import os
import platform

_M_ARENA_MAX = -8


def share_heaps() -> None:
    """Call before any thread starts.

    glibc gives threads eight heaps a core, and each keeps what was freed in it. A search index is built again by
    whichever thread needs it, so every heap would grow to its size. Under the GIL, threads seldom allocate at once.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
