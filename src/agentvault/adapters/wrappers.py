"""The programs that are known to write into a client's prompt, with one row for each of their signatures.

What a client adds to its own prompts is its adapter's business. `program_tags.py` has the rule for the
wrappers that are not listed here.
"""

import re
from dataclasses import dataclass
from typing import Literal

# `boilerplate` is the client's too, but says much the same in every session.
Owner = Literal["user", "other_agent", "client", "boilerplate"]
Position = Literal["start", "end", "either"]


@dataclass(frozen=True)
class Tag:
    program: str
    name: str  # In lower case, with hyphens.
    position: Position
    owner: Owner
    has: str = ""  # Text that the block must contain, where a person might type the same tag.


@dataclass(frozen=True)
class Prose:
    """At the start of a prompt, the pattern matches all of the addition. At the end, its first words."""

    program: str
    position: Literal["start", "end"]
    owner: Owner
    pattern: str


# The first row that fits counts.
TAGS = (
    Tag("Claude Code teams", "teammate-message", "either", "other_agent"),
    Tag("Claude Code", "cross-session-message", "either", "other_agent"),
    Tag("Claude Cowork", "uploaded-files", "start", "client", has="<file_path>"),
    Tag("Conductor", "system-instruction", "start", "boilerplate", has="working inside Conductor"),
    Tag("Conductor", "system-instruction", "either", "client", has="The user has attached"),
    Tag("Zed and other ACP editors", "context", "either", "client", has='<context ref="'),
    Tag("Cline, Roo Code, Kilo Code", "environment-details", "either", "boilerplate", has=" Visible Files"),
    Tag("Cline, Roo Code, Kilo Code", "environment-details", "either", "boilerplate", has="# Current Time"),
    Tag("CC GUI for JetBrains", "ide-context", "either", "client"),
    Tag("CC GUI for JetBrains", "agents-instructions", "either", "boilerplate"),
    Tag("Claudian for Obsidian", "current-note", "either", "client"),
    Tag("Claudian for Obsidian", "editor-selection", "either", "client"),
    Tag("OpenClaw's memory plug-ins", "relevant-memories", "start", "client"),
    Tag("Xcode", "system-reminder", "start", "boilerplate", has="## Xcode"),
)

PROSE = (
    Prose("Claude Code teams", "start", "other_agent", r"Another \w+ \w+ sent a message.{0,80}\s*<(?s:.*)"),
    Prose("Claude Code teams", "end", "client", r"This came from another Claude session"),
    Prose("Claude Code teams", "end", "client", r"IMPORTANT: This is NOT from your user"),
    Prose("Xcode", "start", "boilerplate", r"Project structure \(these are Xcode .*\n(?:.+\n)*+\n"),
    Prose("Xcode", "start", "boilerplate", r"(?<=\n\n)Package dependencies: .*\n\n"),
    Prose("Xcode", "start", "client", r"The user is currently inside this file: .*\n"),
    Prose("Xcode", "start", "boilerplate", r"The user has no (?:code selected|file currently open)\.\n"),
    Prose("Happy", "start", "boilerplate", r"# Options\n\nYou have a way to give a user(?s:.*?)\n\n"
          r"When you are in the plan mode.*\n"),
    Prose("Happy", "end", "boilerplate", r"Based on this message, call functions\.happy__change_title"),
    Prose("CC GUI for JetBrains", "end", "client", r"## User's Current IDE Context\n\nThe user is "),
    Prose("CC GUI for JetBrains", "end", "client", r"## Referenced Files\n\nThe following files were refer"),
    Prose("CC GUI for JetBrains", "end", "client", r"## Active Terminal Session\n\nThe user is working in"),
    Prose("OpenClaw", "start", "boilerplate", r"[\w ]{1,30} \(untrusted metadata\):\n```json\n(?s:.*?)\n```"),
    Prose("OpenClaw", "start", "client", r"(?:\[\w{3} [^\]\n]{10,40}\] )?\[cron:[^\]\n]+\](?s:.*)"),
)  # fmt: skip

# Xcode quotes the selection with no fence, so only the line numbers say where it ends.
XCODE_SELECTION = re.compile(
    r"The user has selected the following code from that file \(lines (\d{1,6})-(\d{1,6})\):\n"
)

# How the first prompt of an observer's session begins, with the program that sends it.
OBSERVER_PROMPTS = {
    "You are a Claude-Mem": "claude-mem",
    "Hello memory agent, you are continuing to observe": "claude-mem",
    "<observed_from_primary_session>": "claude-mem",
    "Context: This summary will be shown in a list to help users": "episodic-memory",
    "<INSTRUCTIONS-TO-EPISODIC-MEMORY>": "episodic-memory",
}
OBSERVER_FOLDERS = {"observer-sessions": "claude-mem"}
