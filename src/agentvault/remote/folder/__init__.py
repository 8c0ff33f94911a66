"""One person's machines, kept in step through encrypted files in a folder that another program carries.

- `keys.py` and `packs.py` are the format. A *pack* is one file, which holds *items*.
- `log.py` lets the rest put, read and drop items. `scanning.py` finds what has arrived or gone, and
  `tidying.py` replaces packs. What they know is in `state.py`.
- `history/` and `personal/` say what the items mean, and `exchange.py` runs them in turn.
"""
