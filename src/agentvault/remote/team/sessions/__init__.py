"""Bringing the user's own sessions into step with a server."""
