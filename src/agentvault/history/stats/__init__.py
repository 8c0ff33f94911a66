"""Tokens, cost, sessions and active time. Start with `counting.py`.

`costs.py` gives each call its cost, `tally.py` adds calls and time up, and `injected.py` sums the recall log.
"""
