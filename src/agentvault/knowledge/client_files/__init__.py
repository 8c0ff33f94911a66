"""The files in which clients keep instructions and memory, such as `CLAUDE.md`. They are only ever read.

`locations.py` is the table of where they are, `scan.py` finds them, and `text.py` reads them.
"""
