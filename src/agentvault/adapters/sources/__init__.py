"""One reader of history for each client. Files such as `cursor_store.py` are parts of that client's reader.

To add a client:

1. Say where it keeps its history, in a function in `adapters/locations.py`.
2. Write a module or a package here with a subclass of `Adapter`. `pi.py` is a short example that reads
   JSON lines, and `opencode_database.py` reads SQLite.
3. Name both in a row of `CLIENTS` in `adapters/registry.py`.
4. Add its case to `tests/adapters/conformance/cases/`, and its row to `docs/sources.md`.
"""
