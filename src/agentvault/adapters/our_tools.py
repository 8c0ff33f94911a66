"""Knows Agent Vault's tools by their names, for clients that record an MCP tool without its server."""

from collections.abc import Mapping

# What follows `vault_`. A test keeps this in step with the operations, which are too slow to import here.
_NAMES = """
    add_steps assume_role capture classify config context create create_relation cross_reference decisions
    delete delete_entity doctor extract get_context get_entity graph handoff help index init learn_batch
    link list_todos list_workers lookup_code_graph migrate_step_notes move mutate organize plan_next
    plan_status project_context read refresh restore resume revisions scan search search_entities
    search_lite session share status step_done suggest todo_transition traverse update upsert_entity
    validate wait why
"""
OUR_TOOLS = frozenset(f"vault_{name}" for name in _NAMES.split())
# Servers for HashiCorp's Vault have these names too, but take only a secret's path.
_TELLING_ARGUMENT = {"vault_read": "ref", "vault_delete": "revision"}


def with_our_server(tool: str, arguments: Mapping[str, object]) -> str:
    """The tool's name, with our server's before it if it is ours."""
    if tool not in OUR_TOOLS:
        return tool
    telling = _TELLING_ARGUMENT.get(tool)
    is_ours = not telling or telling in arguments or str(arguments.get("path")).endswith(".md")
    return f"agentvault__{tool}" if is_ours else tool
