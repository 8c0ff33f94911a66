"""What happened, in any client: the durable archive of sessions, and what the index knows about them.

Start with `store.py`, whose `History` opens the two together.

- `ingest/` reads the clients' files and cleans their records; `ingest/run.py` is the main loop.
- `archive/` has one file for each session. Every change goes through `archive/writer.py`.
- `catalogue/` has the index's tables and all of their SQL. It can be rebuilt from the archive.
- `extract/` finds decisions, corrections and errors in text.
- `stats/` counts tokens, cost and active time.
- `summary.py`, `turns.py`, `conversation.py`, `transcript.py` and `obsidian/` present a session.

To store a new field:

- If a client reports it, add it with a default to `adapters/records.py`: to `SessionInfo` for a session, or
  to `Message`, `Call` or `Result` for a turn. The archive stores those structs as they are. If it is text,
  also redact it in `ingest/clean.py`.
- If it is computed from a session's turns, add it to `catalogue/outline.py`.
"""
