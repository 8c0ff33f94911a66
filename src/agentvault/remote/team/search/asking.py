"""Candidates from teammates' sessions, which stay on the server.

The server nominates sessions by keyword and by vector, and then scores all of their passages. Only the text
of the best hundred or so is fetched. Each step has a limit, so the work hardly grows with the team.
"""

import math
import os
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import accumulate, chain, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from agentvault.core.context import Context
from agentvault.core.errors import Unreachable
from agentvault.core.projects.places import Place, checkout_of
from agentvault.history.catalogue.sessions import Filter, path_parts
from agentvault.postgres.connection import connect
from agentvault.remote.team.scope import Server, TeamScope
from agentvault.remote.team.search import terms as search_terms
from agentvault.remote.team.search.candidates import (
    ScoredSession,
    add_signals,
    candidate_of,
    promising_rows,
    shortlist,
)
from agentvault.remote.team.search.query import ServerQuery
from agentvault.remote.team.search.results import TeamPassage, TeamResults, decode_passage, is_time
from agentvault.remote.team.store import search as store
from agentvault.remote.team.store.search import ScoreRow, ServerScope, SessionRow
from agentvault.search.analysis import terms
from agentvault.search.passage_choice import ChosenPassage
from agentvault.search.query import ParsedQuery, Words

if TYPE_CHECKING:
    from agentvault.postgres.connection import Connection
    from agentvault.search.semantic import EmbeddedQuery

SECONDS = 2.0  # For one statement. None is begun after so long either.
_BY_KEYWORD, _BY_VECTOR, _IN_PERIOD = 36, 24, 12  # Sessions.
_TIER_PASSAGES, _MOST_TIER_PASSAGES = 800, 2000  # As expected, and at most.
_MOST_WIDENING = 3  # Where the index is asked, passages that a filter discards cost time too.
_FEW_PASSAGES = 30_000  # Reading so many is quicker than discarding most of what the index finds.
_COMMON_LITERAL = 10_000  # Passages with its rarest word, each of which would have to be read.
_SCORED_PASSAGES = 3000


@dataclass(frozen=True)
class TeamQuestion:
    query: ParsedQuery
    embedded: "EmbeddedQuery | None"
    model: str | None  # The identity of the one that embedded it.
    filter: Filter
    size: int  # How many entries are wanted.
    boost: Callable[[Place | None], float]  # By a session's project.
    is_wanted: Callable[[Place | None], bool]
    leads_only: bool
    all_sessions: bool
    meanwhile: Callable[[], None]  # Runs in the caller's thread while the server scores passages.


def _in_any_checkout(ctx: Context, file: str) -> str:
    """A teammate has the project in another folder, so of a full path only the part inside it counts."""
    checkout = checkout_of(file, ctx.machine.home) if os.path.isabs(file) else None
    return Path(os.path.realpath(file)).relative_to(checkout.folder).as_posix() if checkout else file


def scope_on(
    ctx: Context, server: Server, projects: list[int], wanted: Filter, all_sessions: bool
) -> ServerScope:
    file = None if wanted.file is None else path_parts(_in_any_checkout(ctx, wanted.file))
    conditions = wanted.source, wanted.branch, file, wanted.since, wanted.until
    return ServerScope(projects, server.authors, *conditions, all_sessions)


def search_team(team: TeamScope, question: TeamQuestion) -> TeamResults | None:
    """Return None if no server answered. `team.freshness` says if one could not."""
    snapshot = team.catalogue.history.index.keywords.snapshot()
    results = TeamResults(size=snapshot.size)
    results.frequencies.update({term: snapshot.frequency(term) for term in chain(*question.query.units)})
    answered = team.ask(lambda server: _ServerSearch(team, server, question, results).run())
    return results if any(answered) else None


def _worth_looking_up(query: ServerQuery, counts: Mapping[Words, int]) -> list[str]:
    """A literal of common words is left to the rest of the query, if that has other words."""
    conditions = []
    for literal, condition in query.literals.items():
        units = {(term,) for term in terms(literal)} & counts.keys()
        if len(units) == len(counts) or min(map(counts.__getitem__, units), default=0) <= _COMMON_LITERAL:
            conditions.append(condition)
    return conditions


class _ServerSearch:
    def __init__(self, team: TeamScope, server: Server, question: TeamQuestion, results: TeamResults) -> None:
        self._team, self._server, self._question, self._results = team, server, question, results
        self._deadline = time.monotonic() + SECONDS
        projects = [each.id for each in server.projects.values() if question.is_wanted(each.place)]
        self._scope = scope_on(
            team.catalogue.history.ctx, server, projects, question.filter, question.all_sessions
        )

    @property
    def _connection(self) -> "Connection":
        if time.monotonic() > self._deadline:
            raise Unreachable("The team's server is too slow to answer. Try again.")
        return self._server.connection

    def run(self) -> bool:
        """Add to the results, and say whether any session of the server was looked at."""
        question, results = self._question, self._results
        with self._connection.transaction(), ThreadPoolExecutor(1) as pool:
            nearest = pool.submit(self._by_vector)
            store.limit_time(self._connection, SECONDS)
            counts = store.counts_of(self._connection, results.frequencies.keys())
            frequencies, size = results.frequencies.copy(), results.size + counts.passages
            frequencies.update(counts.terms)
            query = ServerQuery(question.query, counts, frequencies, size, question.leads_only)
            nominated = self._nominated(query, nearest)
            if not nominated:
                return False
            rows = store.sessions_with_heads(self._connection, self._scope.projects, nominated)
            sessions = self._scored(query, rows, nominated)
            add_signals(sessions, query)
            if question.query.phrases:
                sessions = [each for each in sessions if each.contenders.keys() - {"static", "transformer"}]
            self._fetch(shortlist(sessions, question.size), query, rows)
        results.frequencies, results.size = frequencies, size
        results.total += sum(bool(each.counts) for each in sessions)
        results.covered.update(frozenset(each.counts) for each in sessions)
        return True

    def _nominated(self, query: ServerQuery, nearest: Future[list[int]]) -> list[int]:
        """Sessions by each way in turn, the best first."""
        question, scope, period = self._question, self._scope, self._question.query.period
        is_narrowed = bool(self._team.author) or question.filter != Filter()
        lists = [self._by_keyword(query, scope, max(_BY_KEYWORD, 2 * question.size), is_narrowed)]
        if period:
            since = max(period.start - period.slack, scope.since or 0)
            until = min(period.end + period.slack, scope.until or math.inf)
            then = scope._replace(since=since, until=until)
            lists.append(self._by_keyword(query, then, _IN_PERIOD, is_narrowed=True))
        in_turn = chain(*zip_longest(*lists, nearest.result()))
        return [each for each in dict.fromkeys(in_turn) if each is not None]

    def _by_vector(self) -> list[int]:
        """It has a connection of its own, so that the server can do both kinds of search at once."""
        embedded, model = self._question.embedded, self._question.model
        if not (embedded and model) or self._question.query.phrases:
            return []
        values = chain(embedded.vector("static"), embedded.vector("transformer"))
        signs = "".join("1" if each > 0 else "0" for each in values)
        ctx = self._team.catalogue.history.ctx
        with connect(ctx, self._server.address, seconds=SECONDS + 1) as connection, connection.transaction():
            store.limit_time(connection, SECONDS)
            return store.sessions_by_sketch(connection, self._scope, model, signs, _BY_VECTOR)

    def _by_keyword(self, query: ServerQuery, scope: ServerScope, limit: int, is_narrowed: bool) -> list[int]:
        readable = query.counts.passages
        size = store.passages_in(self._connection, scope) if is_narrowed else readable
        if not size:
            return []
        # The index also finds what is out of scope or not granted, and discarding that takes time.
        indexed = max(query.counts.indexed, readable, size)
        reads_all = size <= _FEW_PASSAGES and indexed > _MOST_WIDENING * size
        searched = size if reads_all else indexed
        budget = round(_TIER_PASSAGES * min(searched / size, _MOST_WIDENING))
        counts = {unit: math.ceil(query.frequencies[unit] * searched / readable) for unit in query.units}

        def ask(tiers: Sequence[str]) -> list[int]:
            if query.required:
                tiers = [search_terms.all_of([tier, query.required]) for tier in tiers]
            return store.sessions_by_keyword(
                self._connection,
                scope,
                query.scoring(with_literals=True),
                tiers,
                reads_all=reads_all,
                most_passages=_MOST_TIER_PASSAGES,
                limit=limit,
            )

        tiers = search_terms.tiers(counts, searched, budget)
        if literals := _worth_looking_up(query, counts):
            tiers.append(search_terms.either(literals))
        if query.query.phrases and query.required:
            tiers.append(query.required)
        found = ask(tiers) if tiers else []
        # The common terms may seldom come together.
        common = [
            unit for unit, count in zip(counts, accumulate(counts.values()), strict=True) if count > budget
        ]
        if len(found) < self._question.size and len(common) > 1 and not query.query.phrases:
            found += ask([search_terms.either(map(search_terms.side_by_side, common[:2]))])
        return found

    def _scored(
        self, query: ServerQuery, rows: dict[int, SessionRow], nominated: list[int]
    ) -> list[ScoredSession]:
        question, results, history = self._question, self._results, self._team.catalogue.history
        numbers = results.add_sessions(self._team, self._server, rows)
        chosen = [rows[each] for each in nominated if each in numbers]
        # The user may have a copy of a teammate's session, from an export or a shared computer.
        chosen = [
            row
            for row in chosen
            if (question.all_sessions or not row.observer)
            and (self._team.author or not history.document(row.name))
        ]
        fitting = sum(size <= _SCORED_PASSAGES for size in accumulate(row.size for row in chosen))
        chosen = chosen[: max(fitting, 2 * question.size)]
        vectors = None
        if question.embedded and question.model:
            static, transformer = question.embedded.vector("static"), question.embedded.vector("transformer")
            vectors = question.model, static.tolist(), transformer.tolist()
        scoring, scores = query.scoring(with_literals=False), defaultdict(list)
        with ThreadPoolExecutor(1) as pool:
            scored = pool.submit(
                store.passage_scores, self._connection, chosen, self._scope, scoring, query.required, vectors
            )
            start = time.monotonic()
            question.meanwhile()
            self._deadline += time.monotonic() - start
        for row in scored.result():
            if is_time(row.time):
                scores[row.session].append(row)
        return [
            ScoredSession(
                document=numbers[session],
                head=numbers[session] if question.all_sessions else results.heads[numbers[session]],
                size=rows[session].size,
                boost=question.boost(results.sessions[numbers[session]].place),
                rows=found,
            )
            for session, found in scores.items()
        ]

    def _fetch(self, sessions: list[ScoredSession], query: ServerQuery, rows: dict[int, SessionRow]) -> None:
        embedded, history = self._question.embedded, self._team.catalogue.history
        wanted = promising_rows(sessions, query)
        needed: set[ScoreRow] = {*wanted, *filter(None, wanted.values())}
        keys = [(rows[row.session].project, row.session, row.digest) for row in needed]
        bodies = store.passage_bodies(self._connection, keys, self._question.model if embedded else None)
        passages = {
            row: passage
            for row in needed
            if (found := bodies.get((row.session, row.digest)))
            and (passage := decode_passage(history, found[0]))
        }
        candidates = {each.rows[0].session: candidate_of(each, query, passages) for each in sessions}
        self._results.candidates += [each for each in candidates.values() if each.passages]
        for row, following in wanted.items():
            if passage := passages.get(row):
                candidate, (_, vectors) = candidates[row.session], bodies[row.session, row.digest]
                cosines = embedded.row_cosines(vectors) if embedded and vectors else ()
                self._results.passages.append(
                    TeamPassage(
                        passage=passage,
                        scores=ChosenPassage(candidate.document, row.score, cosines, passage.curated),
                        coverage=query.coverage(row.matched),
                        following=passages.get(following) if following else None,
                    )
                )
