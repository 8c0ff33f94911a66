"""Where each client keeps instructions. To add a place, add a row."""

from dataclasses import dataclass

ANY_CLIENT = "agents"  # What `AGENTS.md` is labelled with, since most clients read it.


@dataclass(frozen=True)
class Location:
    client: str
    path: str  # Of a file, or of a folder that is searched for `endings`.
    endings: tuple[str, ...] = ()
    has_imports: bool = False  # `@docs/style.md` brings in another file.
    is_nested: bool = False  # Any folder of a project may have one.


@dataclass(frozen=True)
class ClientFolder:
    client: str
    default: str  # In the home folder. `XDG_CONFIG_HOME` moves `.config`.
    variable: str = ""
    history: str = ""  # The folder in it that the setting `history.paths` would name.
    home_variable: str = ""  # It stands in for the home folder.


CLIENT_FOLDERS = (
    ClientFolder("claude-code", ".claude", "CLAUDE_CONFIG_DIR", "projects"),
    ClientFolder("codex", ".codex", "CODEX_HOME", "sessions"),
    ClientFolder("gemini", ".gemini", home_variable="GEMINI_CLI_HOME"),
    ClientFolder("qwen", ".qwen", "QWEN_HOME"),
    ClientFolder("copilot", ".copilot", "COPILOT_HOME", "session-state"),
    ClientFolder("opencode", ".config/opencode", "OPENCODE_CONFIG_DIR"),
    ClientFolder("pi", ".pi/agent", "PI_CODING_AGENT_DIR", "sessions"),
    ClientFolder("cline", ".cline", "CLINE_DIR"),
    ClientFolder("roo", ".roo"),
    ClientFolder("kilo", ".config/kilo", "KILO_CONFIG_DIR"),
    ClientFolder("continue", ".continue", "CONTINUE_GLOBAL_DIR", "sessions"),
    ClientFolder("kiro", ".kiro", "KIRO_HOME"),
    ClientFolder("goose", ".config/goose"),
    ClientFolder(ANY_CLIENT, ".agents"),
)

# In a client's own folder. They apply to every project.
OF_USER = (
    Location("claude-code", "CLAUDE.md", has_imports=True),
    Location("claude-code", "rules", (".md",)),
    Location("codex", "AGENTS.override.md"),
    Location("codex", "AGENTS.md"),
    Location("gemini", "GEMINI.md", has_imports=True),
    Location("qwen", "QWEN.md", has_imports=True),
    Location("qwen", "rules", (".md",)),
    Location("copilot", "copilot-instructions.md"),
    Location("copilot", "instructions", (".instructions.md",)),
    Location("opencode", "AGENTS.md"),
    Location("pi", "AGENTS.md"),
    Location("cline", "rules", (".md",)),
    Location("roo", "rules", (".md",)),
    Location("kilo", "AGENTS.md"),
    Location("continue", "rules", (".md",)),
    Location("kiro", "steering", (".md",)),
    Location("goose", "AGENTS.md"),
    Location("goose", ".goosehints"),
    Location(ANY_CLIENT, "AGENTS.md"),
)

# Of two names for one file, or two files with one text, the earlier is listed.
OF_PROJECT = (
    Location(ANY_CLIENT, "AGENTS.md", has_imports=True, is_nested=True),
    Location("codex", "AGENTS.override.md", is_nested=True),
    Location("claude-code", "CLAUDE.md", has_imports=True, is_nested=True),
    Location("claude-code", "CLAUDE.local.md", has_imports=True, is_nested=True),
    Location("claude-code", ".claude/CLAUDE.md", has_imports=True, is_nested=True),
    Location("claude-code", ".claude/rules", (".md",), is_nested=True),
    Location("cursor", ".cursorrules"),
    Location("cursor", ".cursor/rules", (".mdc", ".md"), is_nested=True),
    Location("gemini", "GEMINI.md", has_imports=True, is_nested=True),
    Location("qwen", "QWEN.md", has_imports=True, is_nested=True),
    Location("qwen", ".qwen/QWEN.local.md", has_imports=True),
    Location("qwen", ".qwen/rules", (".md",)),
    Location("copilot", ".github/copilot-instructions.md"),
    Location("copilot", ".github/instructions", (".instructions.md",)),
    Location("cline", ".clinerules"),
    Location("cline", ".clinerules", (".md",)),
    Location("cline", ".cline/rules", (".md",)),
    Location("roo", ".roo/rules", (".md",)),
    Location("roo", ".roorules"),
    Location("kilo", ".kilo/rules", (".md",)),
    Location("kilo", ".kilocode/rules", (".md",)),
    Location("continue", ".continue/rules", (".md",)),
    Location("kiro", ".kiro/steering", (".md",)),
    Location("goose", ".goosehints"),
    Location("crush", "CRUSH.md"),
    Location("crush", "CRUSH.local.md"),
)
