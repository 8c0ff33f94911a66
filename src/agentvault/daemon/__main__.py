"""`python -m agentvault.daemon FOLDER` runs the daemon, or with a flag one of its helper processes.

`--private` serves one MCP client when no daemon can start. `--embed PID` makes the pending vectors, for as
long as that daemon lives.
"""

import os
import sys
from pathlib import Path

from agentvault.core.errors import Busy
from agentvault.core.locks import locked

# Longer than a daemon takes to stop, so that the next one can be started at once.
_LOCK_WAIT_SECONDS = 8.0


def main() -> None:
    folder = Path(sys.argv[1])
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if "--private" in sys.argv:
        from agentvault.daemon.connections import serve_privately

        serve_privately(folder)
        return
    if "--embed" in sys.argv:
        from agentvault.daemon.background import embed_quietly

        embed_quietly(folder, int(sys.argv[-1]))
        return
    from agentvault.ipc.address import ask

    # The lock comes before the heavy imports: thirty clients may each have started a daemon.
    for _ in range(int(_LOCK_WAIT_SECONDS / 0.1)):
        try:
            with locked(folder / "daemon.lock", wait=0.1):
                from agentvault.daemon.server import run

                run(folder)
        except Busy:
            if "pid" in (ask(str(folder), "status") or ()):
                return


main()
