"""Searching, reading and listing."""

# In the order of the help.
FILES = (
    "search",
    "search_lite",
    "project_context",
    "cross_reference",
    "read",
    "context",
    "sessions",
    "decisions",
    "status",
    "stats",
)
