"""The items in a folder. An item has a kind, a name and data, and never changes.

Items arrive in any order, and may arrive again after they were taken or dropped. What is put, taken, dropped
or marked counts from the next `flush`, so put a replacement before dropping what it replaces.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from msgspec.structs import replace

from agentvault.core.errors import InvalidInput
from agentvault.core.remotes import Remote
from agentvault.core.zstd import zstd
from agentvault.remote.folder import ranges
from agentvault.remote.folder.keys import load_key
from agentvault.remote.folder.machines import load_writer, machine_name, new_writer, save_writer
from agentvault.remote.folder.packs import Item, Pack, PackName, Packs, Unreadable, stamp_of
from agentvault.remote.folder.ranges import Ranges
from agentvault.remote.folder.state import Held, KnownPack, State, open_state

PACK_BYTES = 4_000_000
MOST_ITEM_BYTES = 64_000_000  # Compressed.
_PACKS_IN_MEMORY = 4


class Log:
    def __init__(self, packs: Packs, state: State, state_folder: Path, machine: str) -> None:
        self.packs = packs
        self.state = state
        self.machine = machine
        self.known = state.packs()
        self._state_folder = state_folder
        self._writer = load_writer(state_folder)
        self._unwritten: dict[str, Item] = {}
        self._unwritten_bytes = 0
        self._covers: list[Ranges] = []
        self._replaced: list[KnownPack] = []
        self.items_of = lru_cache(_PACKS_IN_MEMORY)(self._items_of)

    @property
    def writer(self) -> str:
        return self._writer.id

    def put(self, kind: str, name: str, data: bytes, outline: bytes = b"", *, is_taken: bool = True) -> str:
        """Return the item's ID. The name and the outline are kept on each machine, unencrypted."""
        id = self.packs.item_id(kind, name, outline, data)
        if self.state.status(id) in ("waiting", "taken"):
            return id
        item = Item(id, kind, name, outline, zstd.compress(data))
        if len(item.data) > MOST_ITEM_BYTES:
            raise InvalidInput(f"A folder carries nothing over {MOST_ITEM_BYTES // 10**6} MB in one piece.")
        self.state.remove_item(id)
        self.state.add_item(id, kind, name, outline, "taken" if is_taken else "waiting")
        self._add([item])
        return id

    def held(self, kind: str, name: str | None = None) -> list[Held]:
        return self.state.held(kind, name)

    def waiting(self, kind: str) -> list[Held]:
        return self.state.waiting(kind)

    def read(self, id: str) -> bytes | None:
        """Return None if its file cannot be read now."""
        if id in self._unwritten:
            return zstd.decompress(self._unwritten[id].data)
        for name in self.state.packs_with(id):
            if item := (self.items_of(name) or {}).get(id):
                return zstd.decompress(item.data)
        return None

    def take(self, ids: Iterable[str]) -> None:
        for id in ids:
            if self.state.status(id) == "waiting":
                self.state.set_status(id, "taken")

    def untake(self, kind: str, name: str | None = None) -> None:
        for held in self.held(kind, name):
            self.state.set_status(held.id, "waiting")

    def drop(self, ids: Iterable[str]) -> None:
        """Have the items removed from the folder by the end of the exchange, whoever wrote them."""
        for id in ids:
            self._unwritten.pop(id, None)
            if self.state.packs_with(id):
                self.state.set_status(id, "dropped")
            else:
                self.state.remove_item(id)

    def lost(self, kind: str) -> set[str]:
        """The names that have lost an item. Put again what the folder now lacks of them."""
        return self.state.lost(kind)

    def mark(self, kind: str, name: str) -> str:
        return self.state.mark(kind, name)

    def marks(self, kind: str) -> dict[str, str]:
        return self.state.marks(kind)

    def set_mark(self, kind: str, name: str, text: str) -> None:
        """Remember something on this machine. An empty text removes the mark."""
        self.state.set_mark(kind, name, text)

    def flush(self) -> None:
        if self._unwritten or self._covers:
            self._write_pack()
        self.state.commit()

    # The rest is for `scanning.py` and `tidying.py`.

    def heads(self) -> dict[str, int]:
        """The highest number that each writer is known to have used."""
        heads: dict[str, int] = {}
        for pack in self.known.values():
            for writer, number in pack.heads.items():
                heads[writer] = max(number, heads.get(writer, 0))
        return heads

    def was_about_to_write(self, name: PackName) -> bool:
        return name.text == self._writer.last_pack

    def change_writer(self) -> None:
        self._writer = new_writer(self._state_folder)

    def register(self, name: PackName, pack: Pack, path: Path, stamp: str) -> None:
        """Note a pack that was read or written. Its items wait to be taken, unless they are known."""
        known = self.known[name.text] = KnownPack(
            name=name.text,
            writer=name.writer,
            number=name.number,
            machine=pack.machine,
            heads=pack.heads,
            covers=pack.covers,
            replaces=pack.replaces,
            file=path.name,
            stamp=stamp,
            size=sum(len(item.data) + len(item.outline) for item in pack.items),
        )
        self.state.save_pack(known)
        for item in pack.items:
            self.state.add_item(item.id, item.kind, item.name, item.outline, "waiting")
        self.state.place(name.text, [item.id for item in pack.items])

    def cover(self, packs: Ranges) -> None:
        """Have the next pack tell the others not to wait for these."""
        self._covers.append(packs)

    def replace(self, pack: KnownPack, items: Iterable[Item]) -> None:
        """Have the next pack take the place of another, with these of its items."""
        self.cover(pack.covers)
        self._replaced.append(pack)
        self._add(items)

    def _add(self, items: Iterable[Item]) -> None:
        for item in items:
            self._unwritten[item.id] = item
            self._unwritten_bytes += len(item.data) + len(item.outline)
        if self._unwritten_bytes >= PACK_BYTES:
            self.flush()

    def _items_of(self, name: str) -> dict[str, Item] | None:
        pack = self.known[name]
        if pack.status != "present":
            return None
        try:
            return {item.id: item for item in self.packs.read(name, self.packs.folder / pack.file).items}
        except Unreadable:
            pack.status, pack.stamp = "away", ""  # The next scan says what is wrong.
            self.state.save_pack(pack)
            return None

    def _write_pack(self) -> None:
        heads = self.heads()
        number = heads[self.writer] = heads.get(self.writer, 0) + 1
        name = self.packs.new_name(self.writer, number)
        pack = Pack(
            machine=self.machine,
            heads=heads,
            covers=ranges.union([*self._covers, {self.writer: [(number, number)]}]),
            replaces=[each.name for each in self._replaced],
            items=list(self._unwritten.values()),
        )
        self._writer = replace(self._writer, last_pack=name.text)
        save_writer(self._state_folder, self._writer)
        path = self.packs.write(name, pack)
        self.register(name, pack, path, stamp_of(path))
        for each in self._replaced:
            each.status = "replaced"
            self.state.save_pack(each)
        self._unwritten, self._unwritten_bytes, self._covers, self._replaced = {}, 0, [], []


@contextmanager
def open_log(data: Path, remote: Remote) -> Iterator[Log]:
    """The caller must hold the remote's lock, and `scan` before anything else."""
    state_folder = remote.state_folder(data)
    packs = Packs(Path(remote.address), load_key(state_folder))
    with open_state(state_folder) as state:
        yield Log(packs, state, state_folder, machine_name(data))
