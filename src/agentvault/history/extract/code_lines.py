"""Lines of code in the form in which an edit's are compared with a file's."""

import re

_LAYOUT = re.compile(r"[\s,;]+")


def normalize(text: str) -> str:
    """The text without what formatters change: spacing, separators and the kind of quotes."""
    return _LAYOUT.sub("", text).replace("'", '"')


def normalized_lines(text: str) -> list[str]:
    return [line for line in map(normalize, text.split("\n")) if line]
