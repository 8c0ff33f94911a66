"""Copilot Chat in VS Code: a file for each session, which is a snapshot or a log of changes to one."""
