"""What one person's machines share besides history: the personal vault, verdicts and project identities.

Every item in the log is a whole state, so items may arrive in any order and more than once.

- `exchange.py` runs the parts in order.
- `records.py` carries checkouts, corrections of projects and review verdicts.
- `versions.py` has a file's version, and the clocks that order versions without any time.
- `tracked.py` says which version each file is, and `replica.py` keeps that up to date.
- `scanning.py` finds what has changed here, and `sending.py` puts it into the log.
- `receiving.py` takes in other versions.
- `ancestry.py`, `reconciling.py` and `rules.py` settle concurrent ones.
- `erasing.py` carries what was deleted for good.
- `vault_files.py` reads and writes the files, and keeps what it replaces.
"""
