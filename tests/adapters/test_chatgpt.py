import json
import zipfile

import pytest

from agentvault.adapters.formats import export_files
from agentvault.adapters.records import Message, Result
from agentvault.adapters.sources.chatgpt import ChatGptAdapter
from agentvault.core.errors import InvalidInput
from tests.adapters.collected import Collected


def message(role, *parts, kind="text", **fields):
    content = {"content_type": kind} | ({"parts": parts} if kind.endswith("text") else {"text": parts[0]})
    return {"author": {"role": role}, "content": content, "create_time": None, **fields}


def conversation(name, *messages):
    mapping = {"0": {"parent": None, "message": None}}
    mapping |= {str(n): {"parent": str(n - 1), "message": said} for n, said in enumerate(messages, 1)}
    last = str(len(messages))
    return {"id": name, "title": "Cents", "create_time": 100.5, "current_node": last, "mapping": mapping}


def write(path, *conversations):
    path.write_text(json.dumps(conversations), encoding="utf-8")
    return path


def read(home, *conversations):
    return Collected(ChatGptAdapter()).read(write(home / "conversations.json", *conversations))


def pack(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, json.dumps(value))
    return path


def test_only_what_was_said_is_conversation(home):
    cited = 'Use \ue200entity\ue202["software","Decimal",0]\ue201. \ue200cite\ue202turn0search1\ue201'
    got = read(
        home,
        conversation(
            "c",
            message("system", "You are ChatGPT"),
            message("user", "About me", metadata={"is_visually_hidden_from_conversation": True}),
            message("user", {"asset_pointer": "file-1"}, "Why?", kind="multimodal_text"),
            message("assistant", "Hmm", kind="thoughts", create_time=105),
            message("assistant", cited),
        ),
    )
    assert got.said("c") == [("user", "Why?"), ("assistant", "Use Decimal.")]
    assert [said.time for said in got.of("c", Message)] == [100.5, 105]
    assert (got.sessions["c"].title, got.sessions["c"].created, got.problems) == ("Cents", 100.5, [])


@pytest.mark.parametrize(
    ("marker", "words"),
    [
        ("\ue200url\ue202The docs\ue202https://a.invalid/x\ue201", " [The docs](https://a.invalid/x)"),
        ("\ue200link_title\ue202The docs\ue202turn0search1\ue201", " [The docs](https://b.invalid)"),
        ("\ue200video\ue202A talk\ue202turn0search2\ue201", " A talk"),
        ('\ue200product_entity\ue202["turn0product1","Big \\"Red\\" Mug"]\ue201', ' Big "Red" Mug'),
        ("\ue200cite\ue202turn0search3\ue201", " ([C](https://c.invalid))"),
        (":contentReference[oaicite:0]{index=0}", ""),
        (':chatgpt-content-reference{index="0"}', ""),
        ('<Cite refs={["turn0search1"]} />', ""),
        ("citeturn0search0turn1view2", ""),
        ("【4:0†source】", ""),
        ("【注意】 cite turn 3", " 【注意】 cite turn 3"),
    ],
)
def test_a_marker_becomes_the_words_and_the_link_that_the_page_showed(home, marker, words):
    references = [
        {
            "matched_text": "\ue200link_title\ue202The docs\ue202turn0search1\ue201",
            "url": "https://b.invalid",
        },
        {"matched_text": "\ue200cite\ue202turn0search3\ue201", "alt": "([C](https://c.invalid))"},
    ]
    reply = message("assistant", f"See {marker}.", metadata={"content_references": references})
    assert read(home, conversation("c", reply)).said("c") == [("assistant", f"See{words}.")]


def test_the_privacy_portals_export_is_read_packed_or_unpacked(home):
    with zipfile.ZipFile(path := home / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for n in (1, 2):
            inner = pack(
                home / "inner", {"conversations.json": [conversation(f"c{n}", message("user", "Hi"))]}
            )
            archive.write(inner, f"User Online Activity/Conversations__x-chatgpt-000{n}.zip")
        archive.write(pack(home / "inner", {"a.png": ""}), "User Online Activity/Files__x-files-0001.zip")
    with zipfile.ZipFile(path) as archive:
        archive.extractall(home / "unpacked")
    with zipfile.ZipFile(again := home / "mailed.zip", "w") as archive:
        archive.write(path, "export.zip")
    for root in (path, home / "unpacked", again):
        got = Collected(ChatGptAdapter()).read(root)
        assert (sorted(got.sessions), got.problems) == (["c1", "c2"], [])


def test_code_that_ran_is_a_call_with_its_failure(home):
    failure = {"aggregate_result": {"status": "failed_with_in_kernel_exception"}}
    code = message("assistant", "1/0", kind="code", recipient="python")
    output = message("tool", "ZeroDivisionError", kind="execution_output", metadata=failure)
    got = read(home, conversation("c", code, output))
    [call], [result] = got.calls("c"), got.of("c", Result)
    assert (call.tool, call.arguments, result.call) == ("python", '{"input":"1/0"}', call.key)
    assert got.results("c") == [("ZeroDivisionError", True)]


@pytest.mark.parametrize(("current", "other", "answer"), [("2", "Retry", "First"), (None, "First", "Retry")])
def test_the_branch_shown_is_current_or_else_the_newest(home, current, other, answer):
    chat = conversation("c", message("user", "Why?"), message("assistant", "First", create_time=101))
    chat["mapping"]["retry"] = {"parent": "1", "message": message("assistant", "Retry", create_time=102)}
    got = read(home, chat | {"current_node": current})
    assert got.said("c") == [("user", "Why?"), ("assistant", other), ("assistant", answer)]
    assert got.abandoned("c") == [other]


def test_a_cycle_ends(home):
    chat = conversation("c", message("user", "Why?"))
    chat["mapping"]["0"]["parent"] = "1"
    assert read(home, chat).said("c") == [("user", "Why?")]


def test_a_zip_and_its_folder_give_the_same_records(home):
    files = {
        f"export/conversations-00{n}.json": [conversation(f"c{n}", message("user", "Hi"))] for n in (0, 1)
    }
    path = pack(home / "export.zip", files | {"export/shared_conversations.json": [{"id": "x"}]})
    with zipfile.ZipFile(path) as archive:
        archive.extractall(home)
    packed, unpacked = (Collected(ChatGptAdapter()).read(root) for root in (path, home / "export"))
    assert packed.records == unpacked.records
    assert len({record.key for _, record in packed.latest}) == 2


def test_reading_resumes_and_a_newer_export_adds_only_what_is_new(home):
    chats = [conversation(name, message("user", "Hi")) for name in "ab"]
    path = write(home / "conversations.json", *chats)
    got = Collected(ChatGptAdapter()).read(path, batches=1)
    assert [name for name, _ in got.read(path).latest] == ["b"]
    got.read(write(path, conversation("b", message("user", "Hi"), message("assistant", "Hello")), chats[0]))
    assert (got.said("a"), got.said("b")) == ([("user", "Hi")], [("user", "Hi"), ("assistant", "Hello")])


def test_a_bad_conversation_costs_nothing_else(home):
    got = read(home, None, conversation("c", message("user", "Hi")), {"id": "d"})
    assert got.said("c") == [("user", "Hi")]
    assert [problem.partition(":")[0] for problem in got.problems] == ["conversations 1-1", "conversation 3"]


def test_an_export_of_unknown_messages_says_so(home):
    [problem] = read(home, conversation("c", message("user", "Hi", kind="novel"))).problems
    assert "no conversation recognised" in problem


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("conversations.json", '[{"uuid": "u", "chat_messages": []}]', "holds no ChatGPT conversations"),
        ("chat.html", "<html>", "is not a JSON array"),
        ("export.zip", "PK", "is not a whole ZIP"),
    ],
)
def test_a_file_that_is_no_export_is_refused(home, name, content, cause):
    (home / name).write_text(content, encoding="utf-8")
    with pytest.raises(InvalidInput, match=cause):
        Collected(ChatGptAdapter()).read(home / name)


def test_a_zip_without_conversations_or_with_too_many_is_refused(home, monkeypatch):
    with pytest.raises(InvalidInput, match="holds no conversations"):
        Collected(ChatGptAdapter()).read(pack(home / "a.zip", {"user.json": {}}))
    monkeypatch.setattr(export_files, "UNPACKED_LIMIT", 100)
    with pytest.raises(InvalidInput, match="unpacks to more than"):
        Collected(ChatGptAdapter()).read(pack(home / "b.zip", {"conversations.json": [0] * 100}))


@pytest.mark.parametrize("offset", [30, 55], ids=["name", "stream"])
def test_a_damaged_name_or_stream_in_a_zip_is_refused(offset, home):
    with zipfile.ZipFile(path := home / "export.zip", "w", zipfile.ZIP_LZMA) as archive:
        archive.writestr("é/conversations.json", "[]")
    data = bytearray(path.read_bytes())
    data[offset] = 0xFF
    path.write_bytes(data)
    with pytest.raises(InvalidInput, match="not a whole ZIP"):
        Collected(ChatGptAdapter()).read(path)
