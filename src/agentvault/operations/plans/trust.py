"""`agentvault trust`."""

from typing import Annotated

from agentvault.core.context import Context
from agentvault.core.projects.places import checkout_of
from agentvault.notes.library import plan_vault
from agentvault.notes.vaults import STATE_OR_PROJECT, Vault, project_vault
from agentvault.operations.registry import Doc, operation
from agentvault.operations.shared.plan_settings import VaultSettings, settings_of
from agentvault.plans import settings
from agentvault.workspace.workspace import open_library


@operation(command="trust", writes=True, examples=("trust", "trust --remove"))
def trust(ctx: Context, *, remove: Annotated[bool, Doc("Stop trusting it")] = False) -> VaultSettings:
    """Allow this project's vault and files such as CLAUDE.md to be put before agents unasked.

    They may have come with a clone. They can be searched and read either way.
    """
    checkout = checkout_of(str(ctx.cwd), ctx.machine.home)
    if checkout and not ctx.vault and not project_vault(ctx.cwd):
        vault = Vault(checkout.folder / STATE_OR_PROJECT, "project")  # Where it would be.
    else:
        with open_library(ctx) as library:
            vault = plan_vault(library)
    settings.set_trust(ctx, vault, not remove)
    return settings_of(ctx, vault)
