"""Antigravity: a transcript of numbered steps for each conversation. Its other stores are not read."""
