"""The team's server: connecting to it, its schema, and which of its projects are which of ours.

psycopg is an extra and is slow to import, so it is imported only when a connection is made.
"""
