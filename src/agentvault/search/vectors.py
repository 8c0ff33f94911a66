"""Vectors in two flat files. Scanning them takes milliseconds, and there is no graph to corrupt.

After a header, a row of the short file has a passage, document, time and collection, then the sign of each
dimension. A row of the long one has a scale, then a signed byte for each dimension. The catalogue says how
many rows count. An erased row is all zeros.
"""

import math
import os
import struct
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal

from agentvault.core.files import flush_to_disk, open_private
from agentvault.search.errors import IndexDamaged

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

# `static` has a row for each passage, `transformer` for each lead, and `paragraph` for each paragraph.
# The last is too large to scan, so only the rows of the best documents are read.
Space = Literal["static", "transformer", "paragraph"]
SPACES: tuple[Space, ...] = ("static", "transformer", "paragraph")
PENDING = -1  # In place of a row number.
LABEL_BYTES, SCALE_BYTES = 16, 4
_CHUNK_BYTES = 1 << 20
_MAGIC = b"avector2"
_HEADER = struct.Struct("<8sQ")  # The magic, and the bytes in a row.


def _row_bytes(file: BinaryIO) -> int:
    header = file.read(_HEADER.size)
    if len(header) < _HEADER.size or not header.startswith(_MAGIC):
        raise IndexDamaged("a vector file has no header")
    return int(_HEADER.unpack(header)[1])


def _drop_from(file: BinaryIO, end: int) -> None:
    size = file.seek(0, os.SEEK_END)
    if size <= end:
        return
    try:
        file.truncate(end)
    except OSError:  # Windows neither shortens nor deletes a file that a reader has mapped.
        file.seek(end)
        for start in range(end, size, _CHUNK_BYTES):
            file.write(bytes(min(_CHUNK_BYTES, size - start)))


class VectorFiles:
    def __init__(self, folder: Path, space: Space) -> None:
        self._paths = folder / f"{space}-short.vectors", folder / f"{space}-long.vectors"

    def write(
        self, first_row: int, labels: Sequence[tuple[int, ...]], vectors: "NDArray[np.float32]"
    ) -> None:
        """Store unit vectors from a row on, each with its passage, document, time and collection."""
        import numpy as np

        scales = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9) / 127
        short = np.array(labels, "<u4"), np.packbits(vectors > 0, axis=1)
        long = scales.astype("<f4"), np.rint(vectors / scales).astype(np.int8)
        for path, columns in zip(self._paths, (short, long), strict=True):
            rows = np.hstack([column.view(np.uint8) for column in columns])
            with open_private(path) as file:
                file.write(_HEADER.pack(_MAGIC, rows.shape[1]))
                file.seek(_HEADER.size + first_row * rows.shape[1])
                file.write(rows.tobytes())
                flush_to_disk(file)

    def long_rows(self, first: int, count: int) -> list[bytes]:
        if not count:
            return []
        try:
            with self._paths[1].open("rb") as file:
                size = _row_bytes(file)
                file.seek(_HEADER.size + first * size)
                rows = [file.read(size) for _ in range(count)]
        except FileNotFoundError as error:
            raise IndexDamaged("a vector file is missing") from error
        if len(rows[-1]) < size:
            raise IndexDamaged("a vector file is cut short")
        return rows

    def erase(self, rows: Sequence[int]) -> None:
        if not rows:
            return
        for path in self._paths:
            with open_private(path) as file:
                size = _row_bytes(file)
                for row in rows:
                    file.seek(_HEADER.size + row * size)
                    file.write(bytes(size))

    def truncate(self, rows: int) -> None:
        """Drop what an interrupted writer left after the rows that count."""
        for path in self._paths:
            if not rows:
                with suppress(PermissionError):
                    path.unlink(missing_ok=True)
                    continue
            with open_private(path) as file:
                _drop_from(file, _HEADER.size + rows * _row_bytes(file))

    def mapped(self, rows: int, dimensions: int) -> "list[NDArray[np.uint8]]":
        """The short rows and the long ones."""
        import numpy as np

        found = []
        sizes = LABEL_BYTES + math.ceil(dimensions / 8), SCALE_BYTES + dimensions
        for path, size in zip(self._paths, sizes, strict=True):
            if not rows:
                found.append(np.zeros((0, size), np.uint8))
                continue
            try:
                with path.open("rb") as file:
                    if _row_bytes(file) != size:
                        raise IndexDamaged("a vector file was made with another model")
                    found.append(np.asarray(np.memmap(file, np.uint8, "r", _HEADER.size, (rows, size))))
            except (FileNotFoundError, ValueError) as error:
                raise IndexDamaged("a vector file is missing or cut short") from error
        return found
