import random

import pytest
import yaml

from agentvault.install.entries import Value
from agentvault.install.yaml import YamlDocument

SERVER = {"enabled": True, "cmd": "C:\\it's #1: é\\agentvault", "args": ["serve", "--allow-write", "no"]}
ENTRY = Value(None, "server", ("extensions", "agentvault"), lambda old: SERVER)
PARTS = (
    "# A comment\n",
    "GOOSE_MODE: auto  # why\n",
    "notes: |\n  text\n  ---\n  # not a comment\n",
    "paths:\n- /bin\n- '/opt'\n",
    "\n",
)
EXTENSIONS = (
    "",
    "extensions: {}\n",
    "extensions: {other: {enabled: true}}\n",
    "extensions:\n    other:\n        enabled: true  # mine\n",
    "extensions:\n  # First.\n  other: &a\n    args: [1, 2]\n  again: *a\n  # Last.\n",
)


def test_adding_changes_one_key_and_removing_restores_the_text():
    rng = random.Random(1)
    for _ in range(60):
        parts = [*rng.sample(PARTS, rng.randrange(4)), rng.choice(EXTENSIONS)]
        rng.shuffle(parts)
        text = rng.choice(["", "---\n", "# Top\n--- # here\n"]) + "".join(parts)
        if rng.random() < 0.3 and text.endswith(("why\n", "'\n", "}\n", "mine\n")):
            text = text[:-1]
        text = text.replace("\n", rng.choice(["\n", "\r\n"]))
        document, before = YamlDocument(text), yaml.safe_load(text) or {}
        preserved = ENTRY.to_preserve(document)
        ENTRY.add(document)
        extensions = before.get("extensions", {}) | {"agentvault": SERVER}
        assert yaml.safe_load(document.text) == before | {"extensions": extensions}, text
        ENTRY.remove(document, preserved)
        assert document.text == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a: 1\nb: [\n", "line 2"), ("- a\n", "not a YAML mapping"), ("extensions: [a]\n", "unexpected type")],
)
def test_a_file_that_cannot_be_edited_is_refused_with_the_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        ENTRY.add(YamlDocument(text))
