"""Hiding the password of a server's address, in a message that may quote what the user typed."""

import re

# Greedy up to the last "@" of the word, since people leave an "@" or a "/" in a password unescaped.
_IN_URL = re.compile(r"(://[^\s:/@]*:)\S+@")
_IN_SETTING = re.compile(r"(password\s*=\s*)(?:'[^']*'|[^\s&]+)", re.IGNORECASE)


def without_passwords(text: str) -> str:
    return _IN_SETTING.sub(r"\1***", _IN_URL.sub(r"\1***@", text))
