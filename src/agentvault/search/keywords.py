"""The Tantivy index. It also stores each passage, for excerpts and for embedding."""

import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import msgspec
import tantivy
from tantivy import DocAddress, FieldType, Query

from agentvault.search.analysis import analyzer, indexable, symbols, terms
from agentvault.search.errors import IndexDamaged
from agentvault.search.passages import Passage
from agentvault.search.resident_memory import paging_out, release_freed_memory

ANALYZER = "words"
_WRITER_HEAP = 48_000_000
_PAGE = 1000
_MANY_PASSAGES = 1000
_SEGMENT = re.compile("[0-9a-f]{32}")
_MISSING = re.compile(r"os error [23]\)")  # No such file, or on Windows no such folder.
_decode = msgspec.msgpack.Decoder(Passage).decode


@cache
def schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("passage", "document", "collection", "time", "curated"):
        builder.add_integer_field(name, indexed=name != "time", fast=True)
    builder.add_text_field("body", tokenizer_name=ANALYZER)
    builder.add_text_field("lead", tokenizer_name=ANALYZER, index_option="freq")
    builder.add_text_field("symbols", tokenizer_name="whitespace", index_option="basic")
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


def any_of(field: str, values: Iterable[int]) -> Query:
    return Query.term_set_query(schema(), field, list(values))


def between(field: str, low: int | None, high: int | None) -> Query:
    return Query.range_query(schema(), field, FieldType.Integer, low, high)


@contextmanager
def _translated() -> Iterator[None]:
    """Tantivy reports every fault as a ValueError or, from damaged bytes, as a Rust panic."""
    try:
        yield
    except ValueError as error:
        if "io::Error" in str(error):  # All that an indexing thread says of a full disk.
            raise OSError("The keyword index could not be written") from error
        if "os error" in str(error) and not _MISSING.search(str(error)):
            raise OSError(f"The keyword index could not be used: {error}") from error
        raise IndexDamaged(str(error)) from error
    except BaseException as error:
        if type(error).__name__ == "PanicException":
            raise IndexDamaged(str(error)) from error
        raise


class Snapshot:
    """The index as one commit left it."""

    def __init__(self, searcher: tantivy.Searcher) -> None:
        self._searcher = searcher
        self.size = searcher.num_docs

    def frequency(self, term: str) -> int:
        """The number of passages with a term. Like BM25, it counts deleted ones until segments are merged."""
        with _translated():
            return min(self.size, self._searcher.doc_freq("body", term))

    def exact_frequency(self, term: str) -> int:
        """Slower than `frequency`, but the same however the index came to be."""
        with _translated():
            found = self._searcher.search(Query.term_query(schema(), "body", term), 1, count=True)
        return int(found.count)  # type: ignore[attr-defined]  # Tantivy's stubs lack it.

    def terms_starting(self, start: str, limit: int) -> list[str]:
        """The most frequent first."""
        with _translated():
            return [term for term, _ in self._searcher.terms_with_prefix("body", start, limit=limit)]

    def completion(self, start: str) -> str | None:
        """A frequent word that starts so. The index has stems, so the word is taken from a passage."""
        stems = self.terms_starting(start, 2)
        for stem in (*stems, *(start[:end] for end in range(len(start) - 1, max(3, len(start) - 6), -1))):
            for _, address in self.top(Query.term_query(schema(), "body", stem), 3):
                words = re.findall(
                    rf"(?<![^\W_]){re.escape(start)}[^\W_]*", self.passage(address).text.lower()
                )
                if word := next((word for word in words if terms(word) == [stem]), None):
                    return str(word)
        return None

    def top(self, query: Query, limit: int) -> list[tuple[float, DocAddress]]:
        with _translated():
            return self._searcher.search(query, max(1, min(limit, self.size)), count=False).hits

    def values(self, field: str, addresses: list[DocAddress]) -> list[int]:
        with _translated():
            return [int(value or 0) for value in self._searcher.fast_field_values(field, addresses)]

    def stored(self, address: DocAddress) -> bytes:
        with _translated():
            return bytes(self._searcher.doc(address)["stored"][0])

    def passage(self, address: DocAddress) -> Passage:
        with _translated():
            return _decode(self.stored(address))

    def passages(self, ids: Sequence[int]) -> dict[int, Passage]:
        addresses = [address for _, address in self.top(any_of("passage", ids), len(ids))]
        return dict(zip(self.values("passage", addresses), map(self.passage, addresses), strict=True))

    def count_documents(self, query: Query) -> int:
        with _translated():
            return round(self._searcher.cardinality(query, "document"))

    def count_by_document(self, query: Query, limit: int) -> dict[int, int]:
        request = {"by": {"terms": {"field": "document", "size": limit, "segment_size": limit}}}
        with _translated():
            buckets = self._searcher.aggregate(query, request)["by"]["buckets"]
        return {int(bucket["key"]): bucket["doc_count"] for bucket in buckets}


class Keywords:
    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self._folder = folder
        self._is_read_only = not create and folder.is_dir() and not os.access(folder, os.W_OK)
        self._opened: tantivy.Index | None = self._open(create=create)
        self._open_writer: tantivy.IndexWriter | None = None
        self._added = 0  # Since memory was last released.

    def _open(self, *, create: bool = False) -> tantivy.Index:
        folder = str(self._mirror() if self._is_read_only else self._folder)
        with _translated():
            index = tantivy.Index(schema(), folder) if create else tantivy.Index.open(folder)
            index.config_reader("manual")
        index.register_tokenizer(ANALYZER, analyzer())
        return index

    @property
    def _index(self) -> tantivy.Index:
        if self._opened is None:
            self._opened = self._open()
        return self._opened

    def unmap(self) -> None:
        """Let go of the files until they are next needed. A snapshot keeps its own."""
        self._opened = None

    def unused_files(self) -> list[Path]:
        """Those of dropped segments. Tantivy says nothing if it cannot delete one, as on Windows."""
        used = (self._folder / "meta.json").read_text("utf-8").replace("-", "")
        named = ((path, _SEGMENT.match(path.name)) for path in self._folder.iterdir())
        return [path for path, segment in named if segment and segment[0] not in used]

    def _mirror(self) -> Path:
        """Even to read, Tantivy opens a lock file for writing. So it gets a folder of links."""
        mirror = Path(tempfile.mkdtemp(prefix="agentvault-"))
        weakref.finalize(self, shutil.rmtree, mirror, ignore_errors=True)
        shutil.copyfile(self._folder / "meta.json", mirror / "meta.json")  # A writer may replace it.
        for path in self._folder.iterdir():
            if path.suffix not in (".lock", ".json"):
                (mirror / path.name).symlink_to(path.absolute())
        return mirror

    def snapshot(self) -> Snapshot:
        with _translated():
            self._index.reload()
            return Snapshot(self._index.searcher())

    @property
    def _writer(self) -> tantivy.IndexWriter:
        if self._is_read_only:
            raise OSError(f"{self._folder} is read-only")
        if self._open_writer is None:
            self._open_writer = self._index.writer(_WRITER_HEAP, 1)
        return self._open_writer

    def add(
        self, passage_id: int, document_id: int, collection: int, passage: Passage, stored: bytes
    ) -> None:
        text, lead = passage.text, passage.lead
        document = tantivy.Document()
        document.add_integer("passage", passage_id)
        document.add_integer("document", document_id)
        document.add_integer("collection", collection)
        document.add_integer("time", int(passage.time))
        document.add_integer("curated", int(passage.curated))
        document.add_text("body", indexable(text))
        if lead:
            document.add_text("lead", indexable(lead))
        document.add_text("symbols", " ".join(symbols(text)))
        document.add_bytes("stored", stored)
        with _translated():
            self._writer.add_document(document)
        self._added += 1

    def delete(self, query: Query) -> None:
        with _translated():
            self._writer.delete_documents_by_query(query)

    def commit(self) -> None:
        if self._open_writer:
            with _translated():
                self._open_writer.commit()

    def close(self) -> None:
        """Give up the writer. What was not committed is dropped."""
        writer, self._open_writer = self._open_writer, None
        if writer:
            with _translated(), paging_out(self._folder):
                writer.wait_merging_threads()
        if self._added >= _MANY_PASSAGES:
            self._added = 0
            release_freed_memory()

    def purge(self, last_passage: int) -> None:
        """Rewrite the live passages into new segments: deleting one only marks it, and its bytes stay."""
        self.close()
        old = self.snapshot()
        with _translated():
            self._writer.delete_all_documents()
        for first in range(1, last_passage + 1, _PAGE):
            addresses = [
                address for _, address in old.top(between("passage", first, first + _PAGE - 1), _PAGE)
            ]
            columns = (old.values(field, addresses) for field in ("passage", "document", "collection"))
            for address, passage, document, collection in zip(addresses, *columns, strict=True):
                stored = old.stored(address)
                self.add(passage, document, collection, _decode(stored), stored)
        self.commit()
        self.close()
        # A segment's files are kept for as long as a searcher refers to them.
        del old
        with _translated():
            self._index.reload()
            self._writer.garbage_collect_files()
        self.close()
