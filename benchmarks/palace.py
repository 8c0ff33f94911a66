"""MemPalace 3.11, which runs from an environment of its own."""

import os
import subprocess
import time
from pathlib import Path

from benchmarks import datasets
from benchmarks.peer import provide_model
from benchmarks.scratch import scratch_home

PATIENCE = 300


def mining_seconds(command: str, data: Path) -> float | None:
    """For the Claude Code and Codex transcripts of `real-home`. None if it takes longer than we wait."""
    with scratch_home() as home:
        provide_model(home)
        datasets.unpack_real_home(data, home)
        started = time.perf_counter()
        try:
            for folder in (".claude/projects", ".codex/sessions"):
                subprocess.run(
                    [command, "mine", "--mode", "convos", "--direct", home / folder],
                    cwd=home,
                    env=os.environ | {"ANONYMIZED_TELEMETRY": "False"},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    check=True,
                    timeout=started + PATIENCE - time.perf_counter(),
                )
        except subprocess.TimeoutExpired:
            return None
        return time.perf_counter() - started
