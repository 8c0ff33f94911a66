"""The part of a plan's file names that comes from a title.

Windows allows 259 characters in a path, and git refuses to check out a longer one there. A step's path has
two titles in it, so they are cut short enough to leave 100 characters for the repository's folder.
"""

from agentvault.notes.file_names import slug

_TITLE_CHARS = 43


def title_slug(title: str, separator: str = "-") -> str:
    return slug(title, separator, _TITLE_CHARS)
