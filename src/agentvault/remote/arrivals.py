"""Noticing that files have arrived in a folder, which may be on a share that hangs."""

import subprocess
import sys
from pathlib import Path

from agentvault.core.remotes import Remote

_PROBE = Path(__file__).with_name("probe.py")
_stuck: dict[str, "subprocess.Popen[bytes]"] = {}  # By address, so that they do not pile up.


def folder_stamp(remote: Remote, seconds: float) -> str | None:
    """A text that changes when a file comes, goes or grows, or None if the folder has not answered in time.

    Another process looks, because a thread that is stuck in a file system can keep its own from ending.
    """
    earlier = _stuck.pop(remote.address, None)
    if earlier and not _ends_within(earlier, seconds):
        _stuck[remote.address] = earlier
        return None
    probe = subprocess.Popen(
        [sys.executable, "-I", "-S", str(_PROBE), remote.address],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    try:
        return probe.communicate(timeout=seconds)[0].decode()
    except subprocess.TimeoutExpired:
        probe.kill()
        _stuck[remote.address] = probe
        return None


def _ends_within(probe: "subprocess.Popen[bytes]", seconds: float) -> bool:
    try:
        probe.communicate(timeout=seconds)
    except subprocess.TimeoutExpired:
        return False
    return True
