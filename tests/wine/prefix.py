"""A Wine prefix that sees nothing of this machine but the folders that it is given."""

import os
import select
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PYTHON = r"C:\venv\Scripts\python.exe"
CHECKOUT = "R:\\"
_PATH = r"C:\venv\Scripts;C:\python;C:\python\Library\bin;C:\git\Library\bin"
# Python needs the C runtime that it comes with. The mount manager would make each `stat` four times as slow,
# and the others would wait for a click or add to the user's menus.
_LIBRARIES = "ucrtbase=n,b;mscoree,mshtml,winemenubuilder.exe,winedbg.exe,mountmgr.sys="


@dataclass(frozen=True)
class Prefix:
    folder: Path

    @property
    def drive_c(self):
        return self.folder / "prefix" / "drive_c"

    @property
    def env(self):
        """Wine links a prefix's Documents and Desktop to HOME, and passes every variable on to Windows."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder / "home"),
            "LANG": "C.UTF-8",  # For the names of files. Windows still has code page 1252.
            "WINEPREFIX": str(self.folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": _LIBRARIES,
            "WINEPATH": _PATH,
            "PYTHONPYCACHEPREFIX": r"C:\bytecode",
        }

    def create(self):
        (self.folder / "home").mkdir(parents=True, exist_ok=True)
        self.drive_c.mkdir(parents=True, exist_ok=True)
        self.check("winecfg", "-v", "win10")
        self.stop()
        # Drive Z: is the whole machine. With it, Wine would also take `/work` for a path of this machine.
        (self.folder / "prefix" / "dosdevices" / "z:").unlink(missing_ok=True)

    def mount(self, drive, folder):
        link = self.folder / "prefix" / "dosdevices" / drive[:2].lower()
        link.unlink(missing_ok=True)
        link.symlink_to(folder)

    def run(self, *command, env=None):
        """Python under Wine can only use standard streams that are pipes."""
        with subprocess.Popen(
            ["wine", *command],
            cwd=self.drive_c,
            env=self.env | (env or {}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
        ) as process:
            process.stdin.close()
            # Wine's own processes, and any that a test has left, keep the pipe open after this one ends.
            while select.select([process.stdout], [], [], 0.2)[0] or process.poll() is None:
                if select.select([process.stdout], [], [], 0)[0]:
                    if not (chunk := process.stdout.read(1 << 16)):
                        break
                    sys.stdout.buffer.write(chunk)
                    sys.stdout.buffer.flush()
        return process.returncode

    def check(self, *command):
        if code := self.run(*command):
            raise subprocess.CalledProcessError(code, command)

    def stop(self):
        """End every process of this prefix, and no other."""
        subprocess.run(["wineserver", "--kill"], env=self.env)
        subprocess.run(["wineserver", "--wait"], env=self.env)
