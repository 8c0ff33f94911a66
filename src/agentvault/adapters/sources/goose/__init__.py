"""Goose: one database, and the files of JSON lines from before 1.10, which it copied into that."""
