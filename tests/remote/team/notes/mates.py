"""What the tests of a team's notes do to a teammate's machine."""


def edit(mate, ref, old, new):
    """As an editor does."""
    file = file_of(mate, ref)
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), encoding="utf-8")


def file_of(mate, ref):
    if ref.startswith("team:"):
        return mate.remote.state_folder(mate.data) / "team-notes" / ref.removeprefix("team:")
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
