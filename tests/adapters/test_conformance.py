"""What every reader must do. Run one source's checks with `-k NAME`."""

import cProfile
import json
import pstats
import shutil
import subprocess
import sys
from contextlib import closing
from itertools import zip_longest
from pathlib import Path
from random import Random

import apsw
import msgspec
import pytest

from agentvault.adapters import batches
from agentvault.adapters.built_in import BuiltInAdapter
from agentvault.adapters.formats import chunks
from agentvault.adapters.records import Message
from agentvault.core.machine import Machine
from agentvault.history.ingest.own_calls import calls_us
from tests.adapters.conformance.mutation import mutate
from tests.adapters.conformance.reading import (
    CASES,
    ROWS,
    Reading,
    files_in,
    is_database,
    is_export,
    is_text,
    read,
    touched,
)
from tests.adapters.conformance.script import OUR_WORDS, chat_for
from tests.conftest import CLIENT_VARIABLES
from tests.making import Chat, configure, everything_stored, repository

every_case = pytest.mark.parametrize("case", CASES, ids=str)


def of_kind(chat, kind):
    return [step for step in chat.steps if step.kind == kind]


def test_every_source_has_a_case():
    assert {case.source for case in CASES} == set(ROWS)


def test_each_reader_agrees_with_its_row(home):
    for row in ROWS.values():
        reader = BuiltInAdapter(row).reader
        assert reader.name == row.name
        for platform in ("linux", "darwin", "win32"):
            machine = Machine(home, platform=platform)
            assert reader.roots(machine) == row.roots(machine)
            assert all(root.is_relative_to(home) for root in row.roots(machine))


def test_the_scratch_home_hides_every_variable_that_moves_history(home):
    asked = set()

    class Variables(dict):
        def get(self, name, default=None):
            asked.add(name)
            return default

    for row in ROWS.values():
        for platform in ("linux", "darwin", "win32"):
            row.roots(Machine(home, Variables(), platform))
    assert {name for name in asked if not name.startswith(CLIENT_VARIABLES)} == {"APPDATA", "LOCALAPPDATA"}


@pytest.mark.stress
def test_only_the_readers_of_the_clients_that_are_there_are_imported(home):
    Chat("s").user("hello")
    script = "import sys, agentvault; agentvault.Memory().ingest(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8").split()
    readers = {
        row.name: f"agentvault.adapters.sources.{row.reader.partition(':')[0]}" for row in ROWS.values()
    }
    assert [name for name, module in readers.items() if module in loaded] == ["claude-code"]


def rounds_of_cases():
    """Groups with one case of each source, since two formats may claim the same file."""
    by_source = [[case for case in CASES if case.source == name] for name in ROWS]
    return [list(filter(None, cases)) for cases in zip_longest(*by_source)]


@pytest.mark.parametrize("cases", rounds_of_cases(), ids=lambda cases: f"{len(cases)} sources")
def test_one_ingest_reads_them_all_and_status_names_each_damaged_file(memory, home, cases):
    configure('[search]\nmodel = ""')
    # Only this session makes the project known, in which some clients keep their history.
    Chat("known", cwd=repository(home / "work" / "shop")).user("hello")
    files = {case.source: case.write(home, chat_for(case, home)) for case in cases}
    exports = [case.source for case in cases if is_export(case, home)]
    read = set(memory.ingest().sources)
    for source in exports:
        read.update(memory.ingest(path=files.pop(source)).sources)
    assert read == {"claude-code", *(case.source for case in cases)}
    assert memory.status().problems == []
    assert OUR_WORDS.encode() not in everything_stored()

    for path in files.values():
        damage(path)
    Chat("later").user("The damage stops nothing")
    assert memory.ingest().sources == {"claude-code": 1}
    named = {each.source: Path(each.path) for each in memory.status().problems}
    assert named.keys() == files.keys()
    # A session of several files may be named by its folder, or by another file in that.
    assert [name for name, path in named.items() if not files[name].is_relative_to(path.parent)] == []


@every_case
def test_the_conversation_is_read_as_it_happened(case, home):
    chat = chat_for(case, home)
    case.write(home, chat)
    before = [(path, path.read_bytes(), path.stat().st_mtime_ns) for path in files_in(home)]
    got = read(case, home)
    assert [(path, path.read_bytes(), path.stat().st_mtime_ns) for path in files_in(home)] == before
    assert (got.problems, got.conflicts) == ([], [])
    assert not any(batch.unknown for batch in got.batches)
    assert not any(record.abandoned for record in got.records)

    roles = {"prompt": "user", "reply": "assistant"}
    assert got.said == [(roles[step.kind], step.text) for step in chat.steps if step.kind in roles]
    assert (got.session.kind, got.session.observer) == ("main", False)
    assert got.session.cwd == ("" if "project" in case.lacks else chat.cwd)
    if "times" not in case.lacks:
        prompts = [each for each in got.records if isinstance(each, Message) and each.role == "user"]
        assert [int(each.time) for each in prompts] == [step.seconds for step in of_kind(chat, "prompt")]

    commands = [call for call in got.calls if call.command]
    assert [call.command for call in commands] == [step.text for step in of_kind(chat, "command")]
    if "failures" not in case.lacks:
        for call, step in zip(commands, of_kind(chat, "command"), strict=True):
            assert got.result_of(call).failed == step.failed
            assert step.output in got.result_of(call).text
    edits = [(edit.path, edit.old.strip(), edit.new.strip()) for call in got.calls for edit in call.edits]
    assert edits == [(step.path, step.old, step.new) for step in of_kind(chat, "edit")]

    assert len(list(filter(calls_us, got.calls))) == len(of_kind(chat, "mcp"))
    assert OUR_WORDS.encode() not in msgspec.json.encode([got.records, got.session])


@every_case
def test_two_sessions_with_the_same_words_share_no_key(case, home):
    case.write(home, chat_for(case, home))
    (alone,) = read(case, home).stored.values()
    case.write(home, chat_for(case, home, "other"))
    first, second = read(case, home).stored.values()
    assert first.keys().isdisjoint(second)
    assert list(alone) in (list(first), list(second))


@every_case
def test_a_growing_session_ends_as_one_that_is_read_whole(case, home):
    chat, got = chat_for(case, home), Reading(case, home)
    for count in range(1, len(chat.steps) + 1):
        path = touched(case.write(home, chat.until(count)))
        got.catch_up()
        assert got.said[0] == ("user", chat.steps[0].text)
    whole = read(case, home)
    assert (got.turns, got.conflicts, got.problems) == (whole.turns, [], [])

    # Many clients save by putting a new file in the old one's place.
    shutil.copy(path, home / "new").replace(path)
    touched(path)
    assert (got.catch_up().turns, got.conflicts, got.problems) == (whole.turns, [], [])


@every_case
def test_a_half_written_file_leaves_no_trace(case, home):
    path = case.write(home, chat_for(case, home))
    data, whole, got = path.read_bytes(), read(case, home), Reading(case, home)
    cuts = [len(data) // 2] if is_database(path) else Random(str(case)).sample(range(len(data)), 6)
    for cut in [0, *sorted(cuts), len(data)]:
        path.write_bytes(data[:cut])
        touched(path)
        got.catch_up()
    assert (got.turns, got.conflicts) == (whole.turns, [])


@every_case
def test_reading_resumes_from_any_cursor(case, home, monkeypatch):
    monkeypatch.setattr(chunks, "BATCH_BYTES", 700)
    monkeypatch.setattr(batches, "BATCH_BYTES", 700)
    chat = chat_for(case, home)
    case.write(home, chat)
    whole = read(case, home)
    for count in range(1, len(whole.batches) + 1):
        got = Reading(case, home).catch_up(count).catch_up()
        assert (got.turns, got.sessions, got.conflicts) == (whole.turns, whole.sessions, [])
    for cursor in (b"", b"\xff", b"[1, 2]", b'{"a": null}'):
        got = Reading(case, home)
        got.cursors = dict.fromkeys(whole.cursors, cursor)
        assert got.catch_up().turns == whole.turns
    # Cursors are stored unredacted, and outlive `forget`.
    for words in (b"wrongly", b"run the tests", b"pytest -q", b"AssertionError", b"round(x", b"committed"):
        assert not any(words in batch.cursor for batch in whole.batches)


@every_case
def test_a_byte_order_mark_and_crlf_change_nothing(case, home):
    case.write(home, chat_for(case, home))
    clean = read(case, home)
    for path in filter(is_text, files_in(home)):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    got = read(case, home)
    assert (got.turns, got.session.cwd, got.problems) == (clean.turns, clean.session.cwd, [])


def damage(path):
    path.write_bytes(b"\x00\xff\x13 not what the client wrote\n" * 40)


def give_unknown_format(path):
    rows = [{"kind_v9": "utterance", "body_v9": "Some words. " * 20, "n": number} for number in range(5)]
    if is_database(path):
        path.unlink()
        with closing(apsw.Connection(str(path))) as database:
            database.pragma("synchronous", "off")
            database.execute("CREATE TABLE utterance_v9 (body); INSERT INTO utterance_v9 VALUES ('Words')")
    elif path.suffix == ".json":
        path.write_text(json.dumps({"utterances_v9": rows}), encoding="utf-8")
    else:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


@every_case
@pytest.mark.parametrize("spoil", [damage, give_unknown_format])
def test_a_bad_file_is_a_problem_and_the_others_are_read(case, home, spoil):
    good = case.write(home, chat_for(case, home))
    expected = read(case, home).said
    bad = case.write(home, chat_for(case, home, "other"))
    spoil(bad)
    got = read(case, home)
    assert got.problems
    assert not any("Some words" in problem or "client wrote" in problem for problem in got.problems)
    assert got.said == ([] if bad == good else expected)


@every_case
@pytest.mark.parametrize("rounds", [6, pytest.param(60, marks=pytest.mark.stress)])
def test_a_mutated_file_gives_sound_records_or_a_problem(case, home, rounds):
    """`Reading` checks the type of each field, and lets through any error that an adapter must not raise."""
    main = case.write(home, chat_for(case, home))
    originals = {path: path.read_bytes() for path in files_in(home)}
    random = Random(f"{case} {rounds}")
    for _ in range(rounds):
        path = random.choice([main, main, *originals])
        mutate(path, random)
        got = read(case, home)
        assert all(got.sessions)
        path.write_bytes(originals[path])


@pytest.mark.stress
@every_case
def test_work_grows_in_step_with_a_session(case, home):
    def calls(exchanges):
        case.write(home, chat_for(case, home, exchanges=exchanges))
        with cProfile.Profile() as profile:
            got = read(case, home)
        assert len(got.said) == 7 * exchanges
        return pstats.Stats(profile).total_calls

    calls(1)  # This one imports the reader.
    usual = calls(3)
    assert calls(30) < 11 * usual
