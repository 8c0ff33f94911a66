import json
import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentvault import Memory
from agentvault.core.errors import VaultError
from agentvault.history.recall_log import Cue, log_folder
from agentvault.knowledge.client_files import text
from agentvault.knowledge.client_files.nested import nested_folders
from agentvault.recall.delivered import Delivered
from tests.hooks.conftest import hook
from tests.making import Chat, configure, data_folder, everything_stored, git, repository
from tests.remote.folder.laptops import decrypted

__all__ = ["hook"]

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hJ3kL6"
SETTINGS = '[search]\nmodel = ""\n[history]\nsources = ["all"]\n'
LESSON = """---
name: staging-migrations
description: Alembic migrations on staging need the pgbouncer bypass
metadata:
  type: feedback
---

Connect on port 5433, because pooling breaks advisory locks.
"""
PROMPT = "Run the alembic migrations on staging"


@pytest.fixture
def shop(home, monkeypatch):
    configure(SETTINGS)
    monkeypatch.chdir(folder := repository(home / "shop", "git@example.invalid:team/shop.git"))
    return folder


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def auto_memory(home, project):
    return home / ".claude" / "projects" / re.sub(r"[^a-zA-Z0-9]", "-", str(project)) / "memory"


def labels(query, cwd=None, **options):
    matches = Memory(cwd=cwd).search(query, limit=30, **options).matches
    return {each.ref.removeprefix("file:~/"): (each.source, each.project) for each in matches}


def test_each_file_is_found_once_with_its_client_and_project(home, shop):
    write(home / ".claude/CLAUDE.md", "Quokka everywhere.\n@~/dotfiles/style.md")
    write(home / "dotfiles/style.md", "Quokka style.")
    write(shop / "AGENTS.md", "Quokka for all.\n<!-- agent-vault:start -->\nWombat\n<!-- agent-vault:end -->")
    write(shop / "GEMINI.md", "Quokka for all.")
    write(shop / "CLAUDE.md", "@AGENTS.md\n<claude-mem-context>Wombat</claude-mem-context>")
    write(shop / "CLAUDE.local.md", "Quokka, in UTF-16.\r\n".encode("utf-16"))
    write(shop / "api/CLAUDE.md", "Quokka nested.\n@../../private.md")
    write(home / "private.md", "Wombat")
    write(shop / "node_modules/x/CLAUDE.md", "Wombat")
    write(shop / ".claude/rules/deep/a.md", "---\nproject: other\n---\nQuokka rule.")
    write(shop / ".claude/rules/b.md", "---\nsensitivity: secret\n---\nWombat")
    write(shop / ".cursor/rules/ts.mdc", "---\ndescription: Types\nglobs: *.ts\n---\nQuokka types.")
    write(auto_memory(home, shop) / "MEMORY.md", "# Index\n- [Quokka](fact.md) — wombat\n")
    write(auto_memory(home, shop) / "fact.md", "Quokka fact.")
    git(shop, "add", "-f", ".")
    memory = auto_memory(home, shop).relative_to(home).as_posix()
    assert labels("quokka") == {
        ".claude/CLAUDE.md": ("claude-code", None),
        "dotfiles/style.md": ("claude-code", None),
        "shop/AGENTS.md": ("agents", "shop"),
        "shop/CLAUDE.local.md": ("claude-code", "shop"),
        "shop/api/CLAUDE.md": ("claude-code", "shop"),
        "shop/.claude/rules/deep/a.md": ("claude-code", "shop"),
        "shop/.cursor/rules/ts.mdc": ("cursor", "shop"),
        f"{memory}/fact.md": ("claude-code", "shop"),
    }
    assert labels("wombat") == {}
    assert list(labels("quokka", home, source="cursor", project="shop")) == ["shop/.cursor/rules/ts.mdc"]
    assert Memory().read("file:~/shop/.cursor/rules/ts.mdc").metadata["applies_to"] == "*.ts"
    git(shop, "update-index", "--index-version", "4")
    assert nested_folders(str(shop)) == ("api",)


def test_a_file_is_followed_redacted_and_never_written_or_exported(home, shop):
    file = write(shop / "CLAUDE.md", f"# Deploying\n\n## Token\n\nQuokka uses {KEY}.\n")
    memory, ref = Memory(), "file:~/shop/CLAUDE.md"
    [match] = memory.search("quokka").matches
    assert "[REDACTED:" in memory.read(match.passages[0].ref).body
    assert KEY.encode() not in everything_stored()
    before = file.read_bytes()
    with pytest.raises(VaultError, match="only be searched and read"):
        memory.update(ref, revision=match.revision, append="More")
    with pytest.raises(VaultError, match="only be searched and read"):
        memory.move(ref, "inbox/a.md", revision=match.revision)
    memory.export(home / "backup.json")
    assert b"Quokka" not in (home / "backup.json").read_bytes()
    assert file.read_bytes() == before
    assert sorted(os.listdir(shop)) == [".git", "CLAUDE.md"]
    write(file, "Wombat now.")
    assert (labels("quokka"), list(labels("wombat"))) == ({}, ["shop/CLAUDE.md"])
    file.unlink()
    assert labels("wombat") == {}


def test_consent_and_exclusions_hold_for_each_part_of_codexs_memory(home, shop):
    groups = [
        f"# Task Group: {name} work\n\napplies_to: cwd={home / name}; reuse_rule=any\n\n- Quokka {name}.\n"
        for name in ("shop", "clinic")
    ]
    write(home / ".codex/memories/MEMORY.md", "\n".join(groups))
    write(auto_memory(home, home / "clinic") / "a.md", "Quokka clinic patients.")
    write(shop / "CLAUDE.md", "Quokka.")
    assert len(labels("quokka")) == 4
    write(data_folder() / "config.toml", f"{SETTINGS}exclude_projects = [{json.dumps(str(home / 'clinic'))}]")
    assert labels("quokka") == {
        ".codex/memories/MEMORY.md@shop-work": ("codex", "shop"),
        "shop/CLAUDE.md": ("claude-code", "shop"),
    }
    assert b"patients" not in everything_stored(data_folder() / "index")
    assert "Quokka shop" in Memory().read("file:~/.codex/memories/MEMORY.md@shop-work").body
    write(
        data_folder() / "config.toml",
        SETTINGS.replace("all", "claude-code") + "exclude_projects = ['clinic']",
    )
    assert list(labels("quokka")) == ["shop/CLAUDE.md"]
    write(data_folder() / "config.toml", '[search]\nmodel = ""')
    assert labels("quokka") == {}


@pytest.mark.stress
def test_a_worktree_shows_its_own_version_only(home, shop):
    write(shop / "CLAUDE.md", "Quokka on main.")
    git(shop, "add", ".")
    git(shop, "commit", "-m", "Add")
    git(shop, "worktree", "add", str(home / "tree"))
    for folder in ("shop", "tree", "shop"):
        assert labels("quokka", home / folder) == {f"{folder}/CLAUDE.md": ("claude-code", "shop")}
    assert list(labels("quokka", home)) == ["shop/CLAUDE.md"]


def test_auto_memory_is_cued_to_other_clients_in_its_project(home, shop, hook):
    file = write(auto_memory(home, shop) / "staging.md", LESSON)
    write(auto_memory(home, home / "blog") / "a.md", LESSON.replace("5433", "7777"))

    def cue(client, session, prompt=PROMPT):
        hook("SessionStart", client, session_id=session, source="startup")
        return hook("UserPromptSubmit", client, session_id=session, prompt=prompt)

    assert "port 5433" in cue("codex", "a")
    assert hook("UserPromptSubmit", "codex", session_id="a", prompt=PROMPT) == ""
    assert cue("claude-code", "b") == cue("codex", "c", "Rename the staging banner colour") == ""
    assert cue("codex", "e", f"Why is this slow?\n$ {PROMPT}") == ""
    assert b"5433" not in everything_stored(data_folder() / "recall")
    file.unlink()
    assert cue("codex", "d") == ""


def test_a_repositorys_file_is_cued_only_if_trusted_and_not_loaded_anyway(shop, hook):
    rule = "- Alembic migrations on staging need this:\n\n```sh\nexport PORT=5433\n```\n"
    write(shop / "CLAUDE.md", f"# Shop\n\n- Be brief.\n{rule}")
    assert "5433" not in hook("UserPromptSubmit", "codex", session_id="a", prompt=PROMPT)
    Memory().trust()
    assert "5433" in hook("UserPromptSubmit", "codex", session_id="a", prompt=PROMPT)
    write(shop / "AGENTS.md", rule)
    assert "5433" not in hook("UserPromptSubmit", "codex", session_id="b", prompt=PROMPT)


@settings(max_examples=25)
@given(
    st.lists(
        st.sampled_from(["---\n", "# Task Group: a\n", "cwd=/a;", "globs: *\n", "@a.md", "```", "\n", "é"])
    ).map("".join)
)
def test_any_text_keeps_its_last_line(start):
    whole = f"{start}\n\nThe end."
    assert text.content_of(whole).body.endswith("The end.")
    assert text.task_groups(whole)[-1].content.body.endswith("The end.")


def test_a_cued_and_searched_memory_reaches_no_folder_or_export(home, shop, hook):
    write(auto_memory(home, shop) / "lesson.md", LESSON)
    memory = Memory()
    cue = hook("UserPromptSubmit", "codex", session_id="a", prompt=PROMPT)
    assert "advisory locks" in cue
    chat = Chat("one", cwd=str(shop)).user(f"The heron question.\n{cue}")
    chat.tool("mcp__agentvault__vault_search", {"query": "alembic"}, LESSON).assistant("Done.")
    assert "advisory locks" in memory.search("pgbouncer").matches[0].excerpt
    key = memory.remote.add(str(home / "box")).key
    memory.sync()
    memory.export(home / "backup.json")
    for copy in (decrypted(home / "box", key), (home / "backup.json").read_bytes()):
        assert b"heron" in copy
        assert b"advisory" not in copy


def test_stats_count_what_was_told_and_not_what_was_logged(home, shop, hook):
    write(auto_memory(home, shop) / "lesson.md", LESSON + "Ask the owner first. " * 20)
    hook("UserPromptSubmit", "codex", session_id="a", prompt=PROMPT)
    delivered = Delivered(log_folder(data_folder()), "copilot", "b")
    briefing = Cue("briefing", ["briefing"], "", "Hello.")
    assert [delivered.claim(briefing), delivered.claim(briefing)] == [True, False]
    delivered.forget_briefing()
    assert delivered.claim(briefing)
    kinds = Memory().stats().recall.kinds
    assert kinds["prompts"].tokens > 100
    assert kinds["briefing"].times == 2


def test_each_clients_folder_is_found_where_its_variable_puts_it(home, shop, monkeypatch):
    for variable in ("QWEN_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, str(home / variable))
    files = {
        "QWEN_HOME/rules/a.md": "qwen",
        "GEMINI_CLI_HOME/.gemini/GEMINI.md": "gemini",
        "XDG_CONFIG_HOME/opencode/AGENTS.md": "opencode",
        "XDG_CONFIG_HOME/kilo/AGENTS.md": "kilo",
        "XDG_CONFIG_HOME/goose/.goosehints": "goose",
        ".copilot/instructions/a.instructions.md": "copilot",
        ".kiro/steering/a.md": "kiro",
        ".agents/AGENTS.md": "agents",
        "shop/.cline/rules/a.md": "cline",
        "shop/.kilo/rules/a.md": "kilo",
        "shop/.roorules": "roo",
        "shop/.qwen/QWEN.local.md": "qwen",
    }
    for number, name in enumerate(files):
        write(home / name, f"Quokka {number}.")
    assert {name: client for name, (client, _) in labels("quokka").items()} == files


def test_a_line_that_only_repeats_a_found_note_is_no_second_match(shop):
    rule = "Always run the quokka linter before a commit"
    write(data_folder() / "notes/rule.md", f"# {rule}\n")
    write(shop / "AGENTS.md", f"# Shop\n\n## Rules\n\n- {rule}.\n- Feed the wombat.\n")
    assert list(labels("quokka linter")) == ["rule.md"]
    assert set(labels("quokka linter wombat")) == {"rule.md", "shop/AGENTS.md"}
