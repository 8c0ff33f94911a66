"""Kilo Code, which has OpenCode's format today and had Cline's before. `migrated.py` joins the two."""
