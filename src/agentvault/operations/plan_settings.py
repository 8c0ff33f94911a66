"""A project vault's settings, and the user's trust in it."""

from typing import Annotated

from msgspec import Struct

from agentvault.core.context import Context
from agentvault.notes.vaults import Vault
from agentvault.notes.writer import changing
from agentvault.operations.planning import PLAN
from agentvault.operations.registry import Doc, operation
from agentvault.operations.stores import open_library, plan_vault
from agentvault.plans import settings
from agentvault.plans.traversal import ResolverName


class VaultSettings(Struct, frozen=True, kw_only=True):
    resolver: str
    vault_schema_version: int
    trusted: bool


def settings_of(ctx: Context, vault: Vault) -> VaultSettings:
    stored = settings.read_settings(vault)
    return VaultSettings(
        resolver=str(stored.get("resolver", "filesystem")),
        vault_schema_version=stored.get("vault_schema_version", 0),
        trusted=settings.is_trusted(ctx, ctx.config(), vault),
    )


@operation(
    command="plan config",
    tool="vault_config",
    toolsets=PLAN,
    writes=True,
    examples=("plan config --resolver obsidian",),
)
def config(
    ctx: Context,
    *,
    resolver: Annotated[
        ResolverName | None, Doc("How `traverse` follows links; leave it out to read")
    ] = None,
) -> VaultSettings:
    """Show or change the project vault's settings."""
    with open_library(ctx) as library:
        vault = plan_vault(library)
    if resolver:
        with changing(vault, "config", ctx):
            settings.change_settings(vault, resolver=resolver)
    return settings_of(ctx, vault)


@operation(command="trust", writes=True, examples=("trust", "trust --remove"))
def trust(ctx: Context, *, remove: Annotated[bool, Doc("Stop trusting it")] = False) -> VaultSettings:
    """Allow this project's vault, which came with a clone, to be put before agents unasked.

    It can be searched and read either way.
    """
    with open_library(ctx) as library:
        vault = plan_vault(library)
    settings.set_trust(ctx, vault, not remove)
    return settings_of(ctx, vault)
