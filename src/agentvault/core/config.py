"""`config.toml`: its settings, and edits that keep the user's comments."""

import tomllib
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from agentvault.core.errors import InvalidInput
from agentvault.core.files import write_atomically
from agentvault.core.locks import locked

FORMAT = 1
ALL_SOURCES = "all"
FEWEST_LEARNING_TOKENS = 4_000
_PRICE_FORM = 'Under [prices], put the model in quotes: "acme-2.5" = { input = 2, output = 10 }.'

Category = Literal["knowledge", "entity", "event"]
Tier = Literal["bulk", "semi", "curated"]


class _Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class HistoryConfig(_Section, frozen=True):
    # The clients that the user has let us read, or "all".
    sources: tuple[str, ...] = ()
    # History folders beside each client's usual ones. Clients strip the environment of the servers that
    # they start, so a folder that a variable named is recorded here.
    paths: dict[str, tuple[str, ...]] = {}
    exclude_sources: tuple[str, ...] = ()
    exclude_projects: tuple[str, ...] = ()

    def follows(self, source: str) -> bool:
        return source not in self.exclude_sources and (source in self.sources or ALL_SOURCES in self.sources)


class SearchConfig(_Section, frozen=True):
    # A Hugging Face name or a folder. Empty means keywords only.
    model: str = "Xenova/all-MiniLM-L6-v2"


class RedactionConfig(_Section, frozen=True):
    patterns: tuple[str, ...] = ()
    # Those of `patterns` that apply before text is stored even though they match ordinary text.
    confirmed: tuple[str, ...] = ()


class TypeConfig(_Section, frozen=True):
    category: Category | None = None
    tier: Tier | None = None
    folder: str | None = None


class NotesConfig(_Section, frozen=True):
    personal: str = ""  # Where the personal vault is, if not in our own folder.
    vaults: tuple[str, ...] = ()  # More to search.
    trusted: tuple[str, ...] = ()  # Checkouts whose project vault may be put before an agent unasked.
    types: dict[str, TypeConfig] = {}


class ObsidianConfig(_Section, frozen=True):
    vault: str = ""  # Transcripts and daily digests are written into it.


class McpConfig(_Section, frozen=True):
    toolsets: tuple[str, ...] = ()


class RecallConfig(_Section, frozen=True):
    briefing: bool = True
    errors: bool = True
    edits: bool = True
    prompts: bool = True
    rules: bool = True
    # Clients cut what is longer than the upper bound.
    briefing_tokens: Annotated[int, Meta(ge=150, le=2400)] = 1400


class LearningConfig(_Section, frozen=True):
    client: str = ""  # Whose model `learn` asks. Empty means the installed one with the most sessions.
    daily_tokens: int = 0  # What `sync` may send to it in a day.
    path: tuple[str, ...] = ()  # More folders to find it in, since a scheduler has a short PATH.

    def __post_init__(self) -> None:
        if self.daily_tokens and (self.daily_tokens < FEWEST_LEARNING_TOKENS or not self.client):
            raise ValueError(f"`daily_tokens` is 0, or at least {FEWEST_LEARNING_TOKENS} with a `client`")


class DaemonConfig(_Section, frozen=True):
    idle_minutes: Annotated[float, Meta(gt=0)] = 30


Rate = Annotated[float, Meta(ge=0, le=1e6)]


class Price(_Section, frozen=True):
    """US dollars for a million tokens."""

    input: Rate | None = None
    output: Rate | None = None
    cache_read: Rate | None = None
    cache_write: Rate | None = None


class Config(_Section, frozen=True):
    format: int = FORMAT
    history: HistoryConfig = HistoryConfig()
    search: SearchConfig = SearchConfig()
    redaction: RedactionConfig = RedactionConfig()
    notes: NotesConfig = NotesConfig()
    obsidian: ObsidianConfig = ObsidianConfig()
    mcp: McpConfig = McpConfig()
    recall: RecallConfig = RecallConfig()
    learning: LearningConfig = LearningConfig()
    daemon: DaemonConfig = DaemonConfig()
    prices: dict[str, Price] = {}  # By model. A name may end in `*`.


def _text(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig") if path.exists() else f"format = {FORMAT}\n"


@lru_cache(maxsize=4)  # One call asks for the settings several times.
def _parse(path: Path, text: str) -> Config:
    settings = tomllib.loads(text)
    if isinstance(settings.get("format"), int) and settings["format"] > FORMAT:
        raise InvalidInput(f"{path} was written by a newer Agent Vault. Upgrade this one.")
    return msgspec.convert(settings, Config)


def load_config(path: Path) -> Config:
    try:
        return _parse(path, _text(path))
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        advice = _PRICE_FORM if "$.prices" in str(error) else "Correct that setting."
        raise InvalidInput(f"{path} is not valid: {error}. {advice}") from None


def edit_config(path: Path, changes: Callable[[Config], Mapping[tuple[str, ...], object]]) -> None:
    """Set the values that `changes` derives from the current settings, each under its path of keys."""
    if not changes(load_config(path)):
        return
    import tomlkit

    with locked(path.with_suffix(".lock"), wait=10):
        updates = changes(load_config(path))
        document = tomlkit.parse(_text(path))
        for (*tables, key), value in updates.items():
            table: Any = document
            for name in tables:
                table = table.setdefault(name, tomlkit.table())
            table[key] = value
        # The file may be a link into the user's dotfiles.
        write_atomically(path.resolve(), tomlkit.dumps(document).encode())
