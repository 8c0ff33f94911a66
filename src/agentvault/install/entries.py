"""What we put into a client's settings. Each kind can find itself again, and take itself out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from agentvault.install.jsonc import JsonDocument, Keys
from agentvault.install.toml import TomlDocument
from agentvault.install.yaml import YamlDocument

Document = JsonDocument | TomlDocument | YamlDocument
SERVER = "agentvault"
MARK = "Written by `agentvault install`. Remove this line to make the file yours."


@dataclass(frozen=True)
class OwnFile:
    """A whole file, which is ours for as long as it has the mark."""

    path: Path
    part: str
    text: str


@dataclass(frozen=True)
class RemovedFile(OwnFile):
    """A file of ours that we take out, but do not put there."""

    text: str = ""


def document_of(path: Path, text: str) -> Document:
    if path.suffix == ".yaml":
        return YamlDocument(text)
    return TomlDocument(text) if path.suffix == ".toml" else JsonDocument(text)


def lookup(document: Document, keys: Keys) -> Any:
    value: Any = document.value
    for depth, key in enumerate(keys):
        if not isinstance(value, list if isinstance(key, int) else dict):
            raise ValueError(f"`{'.'.join(map(str, keys[:depth]))}` has an unexpected type")
        value = value.get(key) if isinstance(value, dict) else value[int(key)]
        if value is None:
            break
    return value


def put(document: Document, keys: Keys, value: object) -> None:
    while isinstance(document, JsonDocument) and len(keys) > 1 and lookup(document, keys[:-1]) is None:
        keys, value = keys[:-1], {keys[-1]: value}
    if lookup(document, keys) != value:
        document.put(keys, value)


def list_at(document: Document, keys: Keys) -> list[Any]:
    found = lookup(document, keys)
    if not isinstance(found, list | None):
        raise ValueError(f"`{'.'.join(map(str, keys))}` is not a list")
    return found or []


def append(document: Document, keys: Keys, value: object) -> None:
    if lookup(document, keys) is None:
        put(document, keys, [value])
    else:
        document.put((*keys, len(list_at(document, keys))), value)


def remove_key(document: Document, keys: Keys, preserved: Collection[Keys]) -> None:
    """Remove a key and the containers that this leaves empty, except those in `preserved`."""
    document.remove(keys)
    if keys[1:] and keys[:-1] not in preserved and document.is_empty(keys[:-1]):
        remove_key(document, keys[:-1], preserved)


@dataclass(frozen=True)
class Setting(ABC):
    """Something of ours in a file that is the user's."""

    path: Path
    part: str
    keys: Keys

    @abstractmethod
    def add(self, document: Document) -> None: ...

    @abstractmethod
    def remove(self, document: Document, preserved: Collection[Keys]) -> None: ...

    def places(self) -> list[Keys]:
        return [self.keys[:depth] for depth in range(1, len(self.keys) + 1)]

    def to_preserve(self, document: Document) -> list[Keys]:
        """The user's own empty containers, which `remove` must not prune. Call this before `add`."""
        return [keys for keys in self.places() if lookup(document, keys) in ({}, [])]


@dataclass(frozen=True)
class RemovedKey(Setting):
    """A key of our own that we take out, but do not put there."""

    def add(self, document: Document) -> None:
        self.remove(document, ())

    def remove(self, document: Document, preserved: Collection[Keys]) -> None:
        while lookup(document, self.keys) is not None:
            remove_key(document, self.keys, preserved)


@dataclass(frozen=True)
class Value(RemovedKey):
    """A key of our own. `make` is given what it holds now, so that the user's additions can stay."""

    make: Callable[[Mapping[str, Any]], Mapping[str, Any]]

    def add(self, document: Document) -> None:
        old = lookup(document, self.keys)
        if not isinstance(old, dict):
            put(document, self.keys, self.make({}))
        else:
            for key, value in self.make(old).items():
                put(document, (*self.keys, key), value)


@dataclass(frozen=True)
class RequiredValue(Setting):
    """What the file must have in any case. It goes only when nothing else is left."""

    value: object

    def to_preserve(self, document: Document) -> list[Keys]:
        return [self.keys] if document.value == {self.keys[0]: self.value} else []

    def add(self, document: Document) -> None:
        if lookup(document, self.keys) is None:
            put(document, self.keys, self.value)

    def remove(self, document: Document, preserved: Collection[Keys]) -> None:
        if document.value == {self.keys[0]: self.value} and self.keys not in preserved:
            document.remove(self.keys)


@dataclass(frozen=True)
class TopLine(Setting):
    """A general setting in TOML, made only if the user has not made it."""

    line: str  # With a comment that marks it as ours.

    def add(self, document: Document) -> None:
        if isinstance(document, TomlDocument) and lookup(document, self.keys) is None:
            document.prepend(self.line)

    def remove(self, document: Document, preserved: Collection[Keys]) -> None:
        if isinstance(document, TomlDocument):
            document.drop(self.line)


@dataclass(frozen=True)
class ListItem(Setting):
    """One string in a list. Once any `hooks` are there, its absence is the user's choice."""

    value: str
    hooks: "Hooks | None" = None

    def add(self, document: Document) -> None:
        was_removed = self.hooks and any(self.hooks.found(document))
        if self.value not in list_at(document, self.keys) and not was_removed:
            append(document, self.keys, self.value)

    def remove(self, document: Document, preserved: Collection[Keys]) -> None:
        while self.value in (members := list_at(document, self.keys)):
            remove_key(document, (*self.keys, members.index(self.value)), preserved)


@dataclass(frozen=True)
class Hooks(Setting):
    """By event, a handler or a group around one. Ours are known by their command."""

    wanted: Mapping[str, Mapping[str, Any]]
    is_ours: Callable[[str], bool]

    def places(self) -> list[Keys]:
        return [self.keys, *((*self.keys, event) for event in self.wanted)]

    def found(self, document: Document) -> Iterator[Keys]:
        """Where each of our hooks is."""
        events = lookup(document, self.keys)
        if not isinstance(events, dict):
            return
        for event, groups in events.items():
            if not isinstance(groups, list):
                continue
            for number, group in enumerate(groups):
                for keys, handler in _handlers(group):
                    if isinstance(handler, dict) and self.is_ours(str(handler.get("command"))):
                        yield (*self.keys, event, number, *keys)

    def add(self, document: Document) -> None:
        # In place, because Codex files its trust in a hook under its position.
        placed: dict[object, Keys] = {}
        for keys in self.found(document):
            placed.setdefault(keys[len(self.keys)], keys)
        for keys in reversed(list(self.found(document))):
            event = str(keys[len(self.keys)])
            wanted = self.wanted.get(event)
            if wanted is None or placed[event] != keys:
                remove_key(document, keys, ())
            else:
                put(document, keys, wanted["hooks"][0] if keys[-2] == "hooks" else wanted)
        for event, wanted in self.wanted.items():
            if event not in placed:
                append(document, (*self.keys, event), wanted)

    def remove(self, document: Document, preserved: Collection[Keys]) -> None:
        while keys := next(self.found(document), None):
            remove_key(document, keys, preserved)


def _handlers(group: Any) -> list[tuple[Keys, Any]]:
    """A group's handlers, each with its keys within the group. An only handler stands for the whole group."""
    inner = group.get("hooks") if isinstance(group, dict) else None
    if not isinstance(inner, list) or not inner:
        return [((), group)]
    if len(inner) == 1:
        return [((), inner[0])]
    return [(("hooks", index), handler) for index, handler in enumerate(inner)]


Entry = OwnFile | Setting
