"""Files that real clients wrote against the scripted model, without the clients' own instructions."""

import shutil
from contextlib import closing
from pathlib import Path

import apsw

RECORDINGS = Path(__file__).parents[1] / "data" / "recordings"


def lay_out(name, target):
    """Copy a recording into `target`, with its SQL dumps loaded into databases."""
    shutil.copytree(RECORDINGS / name, target, dirs_exist_ok=True)
    for dump in list(target.rglob("*.sql")):
        with closing(apsw.Connection(str(dump.with_suffix("")))) as database:
            database.pragma("synchronous", "off")
            database.execute(dump.read_text(encoding="utf-8")).fetchall()
        dump.unlink()
    return target


def usage_in(adapter, root):
    """All the usage below a root, once for each key."""
    batches = (batch for source in adapter.discover(root) for batch in adapter.read(source, None))
    return list({usage.key: usage for batch in batches for usage in batch.usage}.values())
