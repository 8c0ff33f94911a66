"""Fuzzes the readers of untrusted text with atheris, and checks that their time grows with the input."""

from benchmarks.fuzzing.report import fuzz

__all__ = ["fuzz"]
