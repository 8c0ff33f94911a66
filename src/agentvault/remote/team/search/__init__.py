"""Searching teammates' sessions, and making the user's own searchable."""
