"""Sample histories: the bundled homes that real clients wrote, and larger data kept outside the project."""

import json
import os
import tarfile
from pathlib import Path

import apsw
import pytest

CLIENT_HOMES = Path(__file__).parent / "data" / "client-homes.tar.xz"
OUTSIDE_DATA = Path(os.environ.get("BENCHMARK_DATA", Path(__file__).parents[1].parent / "shared" / "data"))


def expected_homes():
    with tarfile.open(CLIENT_HOMES) as archive:
        return json.load(archive.extractfile("homes/expected.json"))["homes"]


def _unpack(path, prefix, target):
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and member.name.startswith(prefix):
                file = target / member.name.removeprefix(prefix)
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(archive.extractfile(member).read())
                os.utime(file, (member.mtime, member.mtime))
    return target


def unpack_client_home(name, target):
    """Lay out one of the bundled homes in `target`, with its SQL dumps loaded into databases."""
    _unpack(CLIENT_HOMES, f"homes/{name}/", target)
    for dump in list(target.rglob("*.sql")):
        database = apsw.Connection(str(dump.with_suffix("")))
        database.execute(dump.read_text(encoding="utf-8")).fetchall()
        database.close()
        dump.unlink()
    return target


def unpack_outside(name, target):
    """Unpack other people's data, which the project may not hold, or skip the test."""
    path = OUTSIDE_DATA / f"{name}.tar.xz"
    if not path.exists():
        pytest.skip(f"{path.name} is not in {OUTSIDE_DATA}; set BENCHMARK_DATA to its folder")
    return _unpack(path, f"{name}/", target)
