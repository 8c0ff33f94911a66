"""Kills, full disks and read-only folders: what is left, and whether the next command recovers."""

from benchmarks.faults.report import faults

__all__ = ["faults"]
