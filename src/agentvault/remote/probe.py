"""A script that prints a stamp of a folder, which changes when a file in it comes, goes or is renamed.

`remote/arrivals.py` runs it without the site's packages, so it imports nothing of ours and starts at once.
"""

import os
import sys
import zlib

_MOST_FOLDERS = 1000


def stamp(root: str) -> int:
    """Names count as well as times, since some shares never update the time of a folder."""
    total = 0
    folders = [root]
    for folder in folders:  # The list grows as subfolders are found.
        try:
            total += os.stat(folder).st_mtime_ns
            for entry in os.scandir(folder):
                total += zlib.crc32(os.fsencode(entry.name))
                if len(folders) < _MOST_FOLDERS and entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
        except OSError:
            continue  # The exchange says what is wrong.
    return total


if __name__ == "__main__":
    sys.stdout.write(str(stamp(sys.argv[1])))
