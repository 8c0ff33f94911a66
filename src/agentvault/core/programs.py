"""Finding a program to run."""

import os
import shutil


def find_program(name: str, search_path: str) -> str | None:
    """Relative folders, and the working folder that Windows adds, would find a repository's own files."""
    folders = filter(os.path.isabs, search_path.split(os.pathsep))
    program = shutil.which(name, path=os.pathsep.join(folders))
    return program if program and os.path.isabs(program) else None
