from agentvault.adapters.sources.amp import AmpAdapter
from tests.adapters.collected import Collected
from tests.adapters.transcripts import read, write
from tests.samples import unpack_outside

T = 1_767_225_600_000


def prompt(number, text):
    content = [{"type": "text", "text": text}]
    return {"role": "user", "messageId": number, "content": content, "meta": {"sentAt": T + number}}


def reply(number, *content):
    blocks = [{"type": "text", "text": each} if isinstance(each, str) else each for each in content]
    return {"role": "assistant", "messageId": number, "content": blocks, "usage": {"outputTokens": 5}}


def thread(home, name, *messages, **fields):
    return write(home / f"{name}.json", {"id": name, "created": T, "messages": messages, **fields})


def test_a_fork_repeats_its_parents_keys_and_usage(home):
    start = [prompt(0, "Fix it"), reply(1, "Done.")]
    thread(home, "T-a", *start)
    thread(home, "T-b", *start, prompt(0, "Again"), reply(1, "Done."), originThreadID="T-a")
    reading = read(AmpAdapter(), home)
    assert list(reading.by_session["T-b"])[:2] == list(reading.by_session["T-a"])
    assert len(reading.by_session["T-b"]) == 4
    assert (reading.sessions["T-b"].kind, reading.sessions["T-b"].parent) == ("fork", "T-a")
    assert len({usage.key for batch in reading.batches for usage in batch.usage}) == 2


def test_what_an_edited_prompt_replaced_is_abandoned(home):
    start = [prompt(0, "Fix it"), reply(1, "Done.")]
    got = Collected(AmpAdapter()).read(thread(home, "T-a", *start, prompt(2, "Use floats"), reply(3, "OK.")))
    got.read(thread(home, "T-a", *start, prompt(4, "Use whole cents")))
    assert got.abandoned("T-a") == ["Use floats", "OK."]


def test_only_the_persons_words_are_theirs(home):
    ran = {"status": "done", "result": {"output": "No rule", "exitCode": 2}}
    feedback = {"message": "This tool call was rejected by the user with feedback: Keep the cache"}
    refused = {"type": "tool_result", "toolUseID": "c", "run": {"status": "error", "error": feedback}}
    thread(
        home,
        "T-a",
        prompt(0, "Continuing work from thread T-0.\n\nWe chose cents.\n\nAdd tax.\n\nThen test."),
        {"role": "info", "content": [{"type": "text", "text": "You MUST call the skill tool"}]},
        {
            "role": "info",
            "content": [{"type": "manual_bash_invocation", "args": {"cmd": "make"}, "toolRun": ran}],
        },
        reply(3, {"type": "tool_use", "id": "c", "name": "Bash", "input": {"cmd": "rm -r cache"}}),
        {"role": "user", "content": [refused]},
        {
            "role": "info",
            "content": [{"type": "summary", "summary": {"type": "message", "summary": "So far"}}],
        },
        reply(6, {"type": "tool_use", "id": "d", "name": "Bash", "input": {}, "inputPartialJSON": {}}),
        relationships=[{"type": "handoff", "role": "child", "comment": "Add tax.\n\nThen test."}],
    )
    got = Collected(AmpAdapter()).read(home)
    assert got.said("T-a") == [
        ("summary", "Continuing work from thread T-0.\n\nWe chose cents."),
        ("user", "Add tax.\n\nThen test."),
        ("user", "Keep the cache"),
        ("summary", "So far"),
    ]
    assert [(call.command, call.by_user) for call in got.calls("T-a")] == [
        ("make", True),
        ("rm -r cache", False),
    ]
    assert [failed for _, failed in got.results("T-a")] == [True, True]


def test_recordings_of_the_real_client(tmp_path):
    reading = read(AmpAdapter(), unpack_outside("more-samples", tmp_path) / "git-ai" / "amp")
    assert sorted(session.scripted for session in reading.sessions.values()) == [False, True]
    for session in reading.sessions.values():
        assert (session.cwd, session.branches) == ("/Users/dev/projects/testing-git-amp", ("master",))
    assert [role for role, _ in reading.said].count("user") == 2
    assert (len(reading.calls), len(reading.results), reading.problems) == (6, 6, [])
    assert [len(call.edits) for call in reading.calls if call.edits] == [1]
