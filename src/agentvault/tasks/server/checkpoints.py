"""The team's checkpoints, together with those that stay on this machine."""

import msgspec

from agentvault.core.errors import Conflict
from agentvault.core.untrusted import one_line, printable
from agentvault.notes.visibility import SECRET
from agentvault.tasks.records import Checkpoint
from agentvault.tasks.server import checkpoint_rows
from agentvault.tasks.server.checkpoint_rows import COLUMNS, TABLES, Row
from agentvault.tasks.server.link import Link
from agentvault.tasks.store.checkpoints import SqliteCheckpoints

_MAX_SOURCE = 200
# Every list of todos reads the checkpoints, so those that were answered long ago are left out.
_LISTED = f"""SELECT {COLUMNS} FROM {TABLES} WHERE c.project = %(project)s AND (a.answer IS NULL OR c.id IN (
    SELECT checkpoint FROM answers WHERE project = %(project)s ORDER BY time DESC LIMIT 200
)) ORDER BY c.position"""
_ONE = f"SELECT {COLUMNS} FROM {TABLES} WHERE (c.project, c.id) = (%(project)s, %(id)s)"
_ADD = """INSERT INTO checkpoints (project, id, source, blocking, created, updated, question)
VALUES (%(project)s, %(id)s, %(source)s, %(blocking)s, %(created)s, %(updated)s, %(question)s)
ON CONFLICT DO NOTHING"""
_REWORD = """UPDATE checkpoints SET blocking = %(blocking)s, updated = %(updated)s, question = %(question)s
WHERE (project, id, author) = (%(project)s, %(id)s, author())"""
_ANSWER = """INSERT INTO answers (project, checkpoint, name, answer)
VALUES (%(project)s, %(id)s, %(name)s, %(answer)s)"""


def is_for_team(checkpoint: Checkpoint) -> bool:
    """Only an import brings one that is secret or too long."""
    size = len(checkpoint_rows.encode_question(checkpoint).encode())
    is_open = not checkpoint.answer and checkpoint.sensitivity != SECRET
    return is_open and size <= checkpoint_rows.MAX_QUESTION_BYTES


class ServerCheckpoints:
    """Implements `CheckpointStore`."""

    def __init__(self, link: Link, local: SqliteCheckpoints) -> None:
        self._link, self._local = link, local

    def listed(self, *, include_answered: bool = False) -> list[Checkpoint]:
        shared = [row.checkpoint() for row in self._listed()]
        found = self._local.listed(include_answered=include_answered)
        here = {each.id for each in found}
        return found + [
            each for each in shared if each.id not in here and (include_answered or not each.answer)
        ]

    def starting_with(self, id_prefix: str) -> list[Checkpoint]:
        """The ID may be that of a private todo, so it is not sent to the server."""
        if found := self._local.starting_with(id_prefix):
            return found
        return [row.checkpoint() for row in self._listed() if row.id.startswith(id_prefix)]

    def save(self, checkpoint: Checkpoint) -> None:
        if self.is_local(checkpoint.id):
            self._local.save(checkpoint)
            return
        if checkpoint.sensitivity != SECRET:
            with self._link.transaction():
                if row := self._row(checkpoint.id):
                    self._change(row, checkpoint)
                    return
                if is_for_team(checkpoint):
                    self.add(checkpoint)
                    return
        self._local.save(checkpoint)

    def add(self, checkpoint: Checkpoint) -> None:
        self._link.write(
            _ADD,
            id=checkpoint.id,
            source=printable(one_line(checkpoint.source, _MAX_SOURCE)),
            blocking=checkpoint.blocking,
            created=checkpoint.created,
            updated=checkpoint.updated,
            question=checkpoint_rows.encode_question(checkpoint),
        )

    def delete(self, id: str) -> None:
        if self.is_local(id):
            self._local.delete(id)
            return
        with self._link.transaction():
            row = self._row(id)
            if row and row.teammate:
                raise Conflict(f"That checkpoint is from {row.teammate}, so only they can delete it.")
            query = "DELETE FROM checkpoints WHERE (project, id, author) = (%(project)s, %(id)s, author())"
            self._link.rows(query, id=id)

    def record_request(self, request: str, id: str) -> None:
        if self._link.fault:
            self._local.record_request(request, id)
            return
        self._link.write(
            """WITH old AS (DELETE FROM requests WHERE (project, author) = (%(project)s, author())
                            AND time < clock() - interval '1 day')
            INSERT INTO requests (project, id, checkpoint) VALUES (%(project)s, %(request)s, %(id)s)""",
            request=request,
            id=id,
        )

    def changed_by(self, request: str) -> str | None:
        query = (
            "SELECT checkpoint FROM requests WHERE (project, author, id) = (%(project)s, author(), %(id)s)"
        )
        found = self._link.rows_if_reachable(query, id=request)
        return found[0][0] if found else self._local.changed_by(request)

    def is_local(self, id: str) -> bool:
        return any(each.id == id for each in self._local.starting_with(id))

    def own(self) -> list[Checkpoint]:
        """The user's checkpoints on the server."""
        return [row.checkpoint() for row in self._listed() if row.teammate is None]

    def _listed(self) -> list[Row]:
        return self._link.latest("checkpoints", Row, _LISTED)

    def _row(self, id: str) -> Row | None:
        found = self._link.rows(_ONE, id=id)
        return msgspec.convert(found[0], Row) if found else None

    def _change(self, row: Row, new: Checkpoint) -> None:
        old = row.checkpoint()
        is_answering = bool(new.answer and not old.answer)
        added = checkpoint_rows.added_by_answer(old, new) if is_answering else frozenset()
        question = checkpoint_rows.encode_question(new, without=added)
        if question != checkpoint_rows.encode_question(old):
            if row.teammate:
                raise Conflict(
                    f"That checkpoint is from {row.teammate}, so only they can reword it. "
                    "To answer it, give only its `id` and `meta.answer`."
                )
            if old.answer:
                raise Conflict("That checkpoint is answered, and stays as it is. Raise a new one.")
            self._link.rows(_REWORD, id=new.id, blocking=new.blocking, updated=new.updated, question=question)
        if is_answering:
            answer = checkpoint_rows.encode_answer(new, added)
            self._link.rows(_ANSWER, id=new.id, name=new.meta.get("answered_by") or "", answer=answer)
