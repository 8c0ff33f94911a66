"""The server for a client that starts it outside the project, has no hooks, or has started it twice."""

import os

import anyio
import pytest
from mcp import ClientSession, StdioServerParameters, stdio_client, types

from tests.making import COMMAND, configure, repository

pytestmark = [pytest.mark.stress, pytest.mark.filterwarnings("ignore:The roots capability")]


@pytest.fixture
def shop(home, in_turn):
    configure('[search]\nmodel = ""')
    return repository(home / "gift shop")


def converse(cwd, *options, root=None, **arguments):
    """The instructions, and the briefing if the server has tools."""

    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=root.as_uri())])

    async def talk():
        command, *words = map(str, [*COMMAND, "serve", *options])
        server = StdioServerParameters(command=command, args=words, cwd=cwd, env=dict(os.environ))
        with open(os.devnull, "w", encoding="utf-8") as errors:
            async with (
                stdio_client(server, errors) as streams,
                ClientSession(*streams, list_roots_callback=roots if root else None) as session,
            ):
                instructions = (await session.initialize()).instructions
                if not (await session.list_tools()).tools:
                    return instructions, None
                return instructions, (await session.call_tool("vault_get_context", arguments)).content[0].text

    return anyio.run(talk)


def test_a_server_in_the_home_folder_takes_the_clients_root(home, shop):
    assert "gift shop" in converse(home, root=shop)[1]


def test_clines_plugin_names_the_folder_in_each_call(home, shop):
    other = repository(home / "other")
    assert "gift shop" in converse(other, "--client", "cline", _project_dir=str(shop))[1]


def test_goose_is_briefed_in_the_instructions(shop):
    assert "gift shop" in converse(shop, "--client", "goose")[0]


def test_the_plugins_server_offers_nothing_beside_an_installation(shop, memory):
    memory.install(clients=["claude-code"], yes=True)
    assert converse(shop, "--client", "claude-code-plugin") == (None, None)
