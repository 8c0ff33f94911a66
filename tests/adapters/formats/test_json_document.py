import json

import pytest

from agentvault.adapters import batches
from agentvault.adapters.formats.json_document import document_batches, document_fields, document_rows
from agentvault.adapters.records import Message, SessionInfo
from agentvault.core.errors import InvalidInput


def test_a_document_that_is_cut_anywhere_gives_its_first_rows_and_a_problem(home):
    rows = [{"n": number} for number in range(3)]
    whole, path = json.dumps({"before": 1, "rows": rows, "after": 2}), home / "session.json"
    for length in range(1, len(whole)):
        path.write_text(whole[:length], encoding="utf-8")
        if "}" not in whole[:length]:
            with pytest.raises(InvalidInput):
                list(document_rows(path, "rows"))
        else:
            *read, problem = document_rows(path, "rows")
            assert read == rows[: len(read)]
            assert "skipped" in problem
    path.write_text(whole, encoding="utf-8")
    assert document_fields(path, "rows") == {"before": 1, "after": 2}


def test_only_what_is_new_is_yielded_unless_an_earlier_record_has_changed(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_BYTES", 80)

    def read(texts, cursor):
        records = [Message(key=str(number), role="user", text=text) for number, text in enumerate(texts)]
        found = list(document_batches(SessionInfo(id="s"), lambda: records, cursor, 0))
        return "".join(record.text for batch in found for record in batch.records), found[-1].cursor

    _, cursor = read("abcdefg", None)
    assert read("abcdefg", cursor) == ("", cursor)
    assert read("abcdefghi", cursor)[0] == "hi"
    assert read("aXcdefghi", cursor)[0] == "aXcdefghi"
