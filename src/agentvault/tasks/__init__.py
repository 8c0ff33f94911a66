"""Todos, entities, claims and supervision.

What is known and what is to be done are notes (`entities.py`). Who is doing it, and who awaits an answer, is
kept by a backend (`backend.py`), which is `state.db` (`store/`) or, for a shared project, the team's server
(`server/`). Start with `lifecycle.py`, which has the rules for todos, missions, plan steps and bugs alike.
"""
