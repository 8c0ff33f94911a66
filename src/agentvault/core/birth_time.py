"""When a file or folder was created. Unlike its other times, this stays the same through a rename."""

import os
import struct
import sys

# From `statx(2)`. The structure has the same layout on every architecture.
_AT_FDCWD = -100
_STATX_BTIME = 0x800
_STATX_BYTES = 256
_BTIME_OFFSET = 80


def birth_time(path: str) -> int | None:
    """In nanoseconds, or None if the system or the file system does not record it."""
    if sys.platform == "linux":
        return _from_statx(path)
    if sys.platform == "win32":
        status = os.stat(path)
        return getattr(status, "st_birthtime_ns", status.st_ctime_ns)  # Python 3.12 has renamed it.
    seconds = getattr(os.stat(path), "st_birthtime", 0)
    return int(seconds * 1e9) if seconds > 0 else None


def _from_statx(path: str) -> int | None:
    """On Linux, `os.stat` does not give the birth time."""
    import ctypes

    statx = getattr(ctypes.CDLL(None), "statx", None)
    result = ctypes.create_string_buffer(_STATX_BYTES)
    if statx is None or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, result) != 0:
        return None
    (filled_fields,) = struct.unpack_from("I", result)
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_OFFSET)
    if not filled_fields & _STATX_BTIME or seconds <= 0:
        return None
    return int(seconds * 10**9 + nanoseconds)
