"""ChatGPT's data export: the ZIP, the folder that it unpacks to, or one of its conversation files."""

from collections.abc import Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from agentvault.adapters.batches import Item
from agentvault.adapters.formats.values import as_text, as_time
from agentvault.adapters.records import Record, SessionInfo
from agentvault.adapters.sources.chat_export import ExportAdapter
from agentvault.adapters.sources.chatgpt_messages import conversation_items, with_documents

_DEFAULT_TITLE = "New chat"


class ChatGptAdapter(ExportAdapter):
    name = "chatgpt"
    description = "ChatGPT data exports"
    version = 3
    product = "ChatGPT"
    advice = "give the ZIP from ChatGPT's Settings > Data controls > Export data"
    needs = "no ID or no mapping of messages"

    def session_of(self, conversation: dict[str, Any]) -> SessionInfo | None:
        name = as_text(conversation.get("conversation_id")) or as_text(conversation.get("id"))
        if not name or not isinstance(conversation.get("mapping"), dict):
            return None
        created = as_time(conversation.get("create_time"))
        return _titled(SessionInfo(id=name, created=created, title=as_text(conversation.get("title"))))

    def items_of(self, session: SessionInfo, conversation: dict[str, Any]) -> Iterable[Item]:
        return conversation_items(session, conversation)

    def correct(self, session: SessionInfo, records: Sequence[Record]) -> tuple[SessionInfo, list[Record]]:
        return _titled(session), with_documents(records)


def _titled(session: SessionInfo) -> SessionInfo:
    return replace(session, title="") if session.title == _DEFAULT_TITLE else session
