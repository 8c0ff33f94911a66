import os
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest

from agentvault.cli.main import run
from agentvault.cli.shell import Shell
from docs.generate import pages
from tests.making import Chat, configure

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src" / "agentvault"
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
DEVELOPER_PAGES = ("CONTRIBUTING.md", "architecture.md", "benchmarks.md")


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def without_code_blocks(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", without_code_blocks(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_reference_pages_are_current():
    for path, text in pages().items():
        assert path.read_text(encoding="utf-8") == text, "Run `python docs/generate.py`."


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    prose = re.sub(r"`[^`\n]*`", "", without_code_blocks(page))
    dead = []
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            dead.append(link)
    assert dead == []


def source_paths(page):
    """User pages name files in users' projects too, so there only our own top folders count."""
    prose = re.sub(
        r"^\| Path \| Holds .*?\n\n", "", without_code_blocks(page), flags=re.S | re.M
    )  # The data folder.
    names = re.findall(r"`([\w./-]+)`", prose)
    if page.name not in DEVELOPER_PAGES:
        return [
            name for name in names if name.startswith(("src/agentvault/", "tests/", "benchmarks/", "docs/"))
        ]
    paths = [name for name in names if "/" in name or name.endswith((".py", ".toml"))]
    return [path for path in paths if path != "__init__.py" and not path.startswith("/")]


def test_the_source_paths_that_the_docs_name_exist():
    named = [(page.name, path) for page in PAGES for path in source_paths(page)]
    assert ("architecture.md", "search/rescore.py") in named
    assert [
        (page, path) for page, path in named if not (SOURCE / path).exists() and not (ROOT / path).exists()
    ] == []


def test_the_architecture_page_has_the_layers_that_are_checked():
    [contract] = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"][
        "contracts"
    ]
    section = (
        (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("## Layers")[2].partition("\n## ")[0]
    )
    shown = [set(re.findall(r"`(\w+)", cell)) for cell in re.findall(r"^\| (`.*?) \|", section, re.M)]
    assert shown == [set(re.findall(r"\w+", layer)) for layer in contract["layers"]]


def test_the_python_example_runs(capsys):
    Chat("s").user("Add rate limiting").assistant("Done, with a token bucket.")
    exec(code_blocks("docs/python.md", "python")[0], {})
    assert "token bucket" in capsys.readouterr().out


def test_the_example_settings_are_valid(memory):
    [example] = code_blocks("docs/settings.md", "toml")
    configure(example)
    assert memory.exclude().projects == ["old-app", "~/clients"]


def as_pattern(shown):
    """`...` stands for any text within a line, or on a line of its own for any number of lines."""
    pattern = ""
    for line in shown.splitlines():
        if line == "...":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ".*".join(map(re.escape, line.split("..."))) + r"\n"
    return pattern


def type_into_shell(command, monkeypatch):
    """Do what a shell would, but run our own commands in this process, which is much faster."""
    match [os.path.expanduser(word) for word in shlex.split(command)]:
        case ["agentvault", *arguments]:
            run(arguments, Shell.here())
        case ["export", assignment]:
            name, _, value = assignment.partition("=")
            monkeypatch.setenv(name, os.path.expanduser(value))
        case ["cd", folder]:
            monkeypatch.chdir(folder)
        case ["echo", text, ">", file]:
            Path(file).write_text(text + "\n", "utf-8")
        case words:
            subprocess.run(words, check=True)


@pytest.mark.parametrize(
    ("output", "matches"),
    [("a 1\nb\nc\nz\n", True), ("a 1\nz\n", True), ("a 1\nz\nmore\n", False), ("b 1\nz\n", False)],
)
def test_shown_output_must_match_apart_from_the_dots(output, matches):
    assert bool(re.fullmatch(as_pattern("a ...\n...\nz\n"), output)) == matches


def test_the_walkthrough_prints_what_it_shows(monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    transcript = "".join(code_blocks("docs/walkthrough.md", "console"))
    steps = re.split(r"^\$ ", transcript, flags=re.M)[1:]
    assert len(steps) > 20
    for step in steps:
        command, _, shown = step.partition("\n")
        type_into_shell(command, monkeypatch)
        printed = "".join(capsys.readouterr())
        assert re.fullmatch(as_pattern(shown), printed), f"$ {command}\n{printed}"
