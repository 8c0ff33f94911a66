"""Cline's two formats: today's sessions, and the older tasks, which Roo Code and Kilo Code inherited.

`adapter.py` chooses between `sessions.py` and `tasks.py`. Each of those has its helpers beside it.
"""
