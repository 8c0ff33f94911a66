"""Hermes Agent: a database for each profile, and a JSON file for each session of early versions."""
