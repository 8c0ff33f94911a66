"""A script that prints a stamp of a folder, which changes when a file in it comes, goes or grows.

`remote/arrivals.py` runs it without the site's packages, so it imports nothing of ours and starts at once.
"""

import os
import sys
import zlib


def stamp(folder: str) -> int:
    """The folder's own time would not do: some shares never update it, and a file may arrive in parts."""
    total = 0
    try:
        for entry in os.scandir(folder):
            status = os.lstat(entry)
            total += zlib.crc32(os.fsencode(f"{entry.name} {status.st_size} {status.st_mtime_ns}"))
    except OSError:
        return -total  # The exchange says what is wrong.
    return total


if __name__ == "__main__":
    sys.stdout.write(str(stamp(sys.argv[1])))
