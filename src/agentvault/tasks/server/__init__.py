"""The backend of a project that is shared with a team. Its tables are in `postgres/migrations/6_work.sql`.

The server has the claims on shared work, the checkpoints and their events, and which agents are running.
`state.db` keeps all else, and each store here shows the two as one. Start with `connector.py`.
"""
