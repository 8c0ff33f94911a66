"""Deleting the index, or text from it, while a reader has its files mapped. Only Windows minds that."""

import threading
from contextlib import contextmanager

import numpy as np

from agentvault.search.errors import IndexDamaged
from agentvault.search.index import Index
from agentvault.search.vectors import VectorFiles
from tests.making import Chat, configure, data_folder, everything_stored, found


@contextmanager
def reader(then):
    """Another user of the index, which has searched and goes on with `then`."""
    has_read = threading.Event()

    def read():
        index = Index(data_folder() / "index")
        try:
            assert index.keywords.snapshot().size
            has_read.set()
            then(index)
        finally:
            index.close()

    thread = threading.Thread(target=read)
    thread.start()
    has_read.wait()
    yield
    thread.join()


def remember_two(memory):
    configure('[search]\nmodel = ""')
    Chat("one").user("a narwhal")
    Chat("two").user("a pangolin")
    memory.ingest()


def test_the_index_is_rebuilt_beside_a_writer_that_has_it_open(memory):
    def write_until_rebuilt(index):
        try:
            while True:
                with index.transaction():
                    pass
                threading.Event().wait(0.02)
        except IndexDamaged:
            pass

    remember_two(memory)
    with reader(write_until_rebuilt):
        memory.reindex()
    assert found(memory, "narwhal") == ["one"]


def test_forgotten_words_leave_the_files_that_a_reader_had_mapped(memory):
    remember_two(memory)
    with reader(lambda index: threading.Event().wait(0.3)):
        memory.forget(session="one", yes=True)
    assert b"narwhal" not in everything_stored()
    assert found(memory, "pangolin") == ["two"]


def test_vectors_are_wiped_though_a_reader_has_them_mapped(tmp_path):
    vectors = VectorFiles(tmp_path, "static")
    vectors.write(0, [(1, 1, 1, 1), (2, 2, 2, 2)], np.ones((2, 8), np.float32))
    mapped = vectors.mapped(2, 8)
    for rows in (1, 0):
        vectors.truncate(rows)
        long = tmp_path / "static-long.vectors"
        assert (long.read_bytes() if long.exists() else b"").count(127) == 8 * rows
    del mapped
