"""What the tests of a team's notes do to a teammate's machine."""

from tests.making import git


def with_vaults(*mates):
    """The first commits a project vault, and the others pull it."""
    mates[0].memory.init(project=".")
    commit(mates[0])
    for mate in mates[1:]:
        git(mate.clone, "fetch", mates[0].clone, "main")
        git(mate.clone, "reset", "--hard", "FETCH_HEAD")


def commit(mate):
    git(mate.clone, "add", "--all")
    git(mate.clone, "commit", "--allow-empty", "-m", "Notes")


def pull(mate, other):
    git(mate.clone, "pull", "--ff-only", other.clone, "main")


def edit(mate, ref, old, new):
    """As an editor does."""
    file = file_of(mate, ref)
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), encoding="utf-8")


def file_of(mate, ref):
    if ref.startswith("team:"):
        return mate.remote.state_folder(mate.data) / "team-notes" / ref.removeprefix("team:")
    if ref.startswith("project:"):
        return mate.clone / ".agent-vault" / ref.removeprefix("project:")
    return mate.data / "notes" / ref


def copies(mate):
    folder = file_of(mate, "team:")
    return sorted(file.relative_to(folder).as_posix() for file in folder.glob("[!.]*/*/*.md"))


def on_server(team):
    return repr(
        [team.sql(f"SELECT * FROM {table}") for table in ("notes", "note_versions", "withdrawn_notes")]
    )


def is_stored(folder, word):
    return any(word.encode() in file.read_bytes() for file in folder.rglob("*") if file.is_file())
