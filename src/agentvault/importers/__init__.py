"""Readers of other memory tools' stores, which bring their contents into ours. Each tool has one file.

A reader turns a store into the records of `records.py`. `stores.py` recognises and finds stores, `merge.py`
writes the records as notes, and `parts.py` decides what a second import may change.
"""
