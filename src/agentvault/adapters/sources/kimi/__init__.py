"""Kimi Code, and Kimi CLI, the older client in Python. Both write a `wire.jsonl`, with different rows."""
