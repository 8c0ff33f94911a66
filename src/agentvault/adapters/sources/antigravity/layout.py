"""Where a conversation's files are."""

from pathlib import Path

LOGS = ".system_generated/logs"
SHORT = "transcript.jsonl"  # Its long fields are cut.
FULL = "transcript_full.jsonl"  # Only newer versions write it.


def conversation_folder(transcript: Path) -> Path | None:
    """None for a transcript that was copied somewhere else."""
    return transcript.parents[2] if transcript.parent.match(LOGS) else None
