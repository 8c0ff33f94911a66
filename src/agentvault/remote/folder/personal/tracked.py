"""Which version each file of the vault is."""

import msgspec
from msgspec import Struct

from agentvault.core.context import Context
from agentvault.core.errors import InvalidInput
from agentvault.core.projects.places import Place
from agentvault.core.remotes import Remote
from agentvault.notes.note import revision_of
from agentvault.notes.vaults import Stamp, personal_vault
from agentvault.remote.folder.personal.vault_files import MAX_FILE_BYTES, VaultFiles
from agentvault.remote.folder.personal.versions import KIND, NOTHING, Version
from agentvault.remote.folder.state import read_marks


class Tracked(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    version: Version = NOTHING
    file: str = ""  # The path as this disk spells it. It outlasts a deletion, but not an erasure.
    stamp: Stamp | None = None
    last_revision: str = ""  # Of a file that is deleted.
    place: Place = Place()
    is_rule: bool = False
    is_unsent: bool = False

    @property
    def is_present(self) -> bool:
        return self.version.revision is not None


decode_tracked = msgspec.json.Decoder(Tracked).decode


def count_changed(ctx: Context, remote: Remote) -> int:
    """How many files have changed since the last exchange. It needs neither a lock nor the folder."""
    files = VaultFiles(ctx, personal_vault(ctx, ctx.config()))
    tracked = map(decode_tracked, read_marks(remote.state_folder(ctx.data), KIND).values())
    present = {each.file: each for each in tracked if each.is_present}

    def has_changed(path: str, stamp: Stamp) -> bool:
        if path not in present or present[path].stamp == stamp:
            return path not in present
        return revision_of(files.read(path) or b"") != present[path].version.revision

    try:
        stamps = {path: stamp for path, stamp in files.stamps().items() if stamp[0] <= MAX_FILE_BYTES}
        return len(present.keys() - stamps.keys()) + sum(has_changed(*each) for each in stamps.items())
    except (InvalidInput, OSError):
        return 0  # The exchange reports it as a fault.
