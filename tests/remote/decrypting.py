"""Reading a shared folder as somebody with its key could."""

from agentvault.core.zstd import zstd
from agentvault.remote.folder.keys import parse_key
from agentvault.remote.folder.packs import Packs


def decrypted(folder, key):
    """All that its files hold. Every one must be a whole pack."""
    packs, parts = Packs(folder, parse_key(key)), []
    for path in sorted(folder.iterdir()):
        for item in packs.read(path.name.removeprefix(".").removesuffix(".partial"), path).items:
            parts += [item.name.encode(), item.outline, zstd.decompress(item.data)]
    return b"\n".join(parts)
