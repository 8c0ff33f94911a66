"""How a learned rule's note lists the quotes that it rests on."""

import re

EVIDENCE = "Evidence"  # The heading above them.
SESSIONS_TO_TAKE_EFFECT = 2
QUOTE_LINE = re.compile(
    r"(?<![^\r\n])[ \t]*[-*+] +(?:\[.\] )?(?P<time>\d{4}-\d\d-\d\dT[\d:]{8}Z), `(?P<ref>[0-9a-f]{10}#\d+)`"
    r"(?: in `(?P<session>[0-9a-f]{10})`)?: (?P<text>[^\r\n]*)(?:\r\n?|\n|\Z)"
)
