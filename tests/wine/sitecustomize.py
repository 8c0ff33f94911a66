"""Windows Python runs this at each start. It makes up for what Wine 8 lacks."""

import _winapi
import os
import sys


def _refuse_link(*_, **__):
    """Wine reports success and makes nothing. This is what Windows tells an ordinary user."""
    raise OSError(0, "A required privilege is not held by the client", None, 1314)


os.symlink = _refuse_link
del _winapi.CopyFile2  # `shutil` then copies as it does on other systems.
sys.modules["_wmi"] = None  # `platform` then asks the registry.

# Wine gives a file's modification time as its creation time. So say that the file system records none.
_birth_time = sys.modules["agentvault.core.birth_time"] = type(sys)("agentvault.core.birth_time")
_birth_time.birth_time = lambda path: None

if "hook" in sys.orig_argv:  # On a busy machine, Wine can take all of a hook's time for its imports.
    from agentvault.ipc import hook

    hook.DEADLINE_SECONDS *= 5
