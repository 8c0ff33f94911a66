"""Aider: one Markdown file in each repository, to which every launch appends. A launch is a session."""
