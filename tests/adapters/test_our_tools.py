import pytest

from agentvault.adapters.our_tools import OUR_TOOLS, with_our_server
from agentvault.history.ingest.own_calls import our_tool_name
from agentvault.operations import all_operations


def test_the_names_are_those_of_the_operations():
    tools = {operation.tool for operation in all_operations() if operation.tool}
    assert tools <= OUR_TOOLS


@pytest.mark.parametrize(
    ("tool", "arguments", "is_ours"),
    [
        ("vault_capture", {"title": "Cents"}, True),
        ("vault_read", {"ref": "codex:1"}, True),
        ("vault_read", {"path": "notes/cents.md"}, True),
        ("vault_read", {"path": "secret/data/shop"}, False),
        ("vault_delete", {"path": "secret/data/shop"}, False),
        ("vault_list", {"path": "secret/"}, False),
        ("vault_policy_write", {}, False),
    ],
)
def test_another_servers_vault_is_not_ours(tool, arguments, is_ours):
    assert bool(our_tool_name(with_our_server(tool, arguments))) == is_ours
