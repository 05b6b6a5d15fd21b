"""A review: the facts learned since a date, their sessions, what was dropped, what looks old."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from gitmem.archive import exchanges
from gitmem.formats import expiry, names, shell
from gitmem.formats.text import clip, one_line
from gitmem.home.project import Project
from gitmem.home.roots import Root
from gitmem.language import likeness
from gitmem.learn import additions, dropped, facts, proposals, team
from gitmem.learn.dropped import DroppedFact
from gitmem.outdated import check, findings
from gitmem.search import find, index, overview
from gitmem.search.hits import Hit
from gitmem.store.history import timeline
from gitmem.store.history.cache import Commit
from gitmem.store.history.changes import version
from gitmem.store.history.renames import Renames
from gitmem.store.write.transaction import preview

DEFAULT_SECONDS = 7 * 86400
_LEARNING_OPS = ("extract", "write", "profile")
_COMPARED_FACTS = 200
_COMPARED_TOPICS = 4
_QUESTION_CHARS = 300


@dataclass(frozen=True)
class Fact:
    """`scope` and `topic` say where it is today. `command` takes it back, if it still stands."""

    scope: str
    topic: str
    text: str
    number: int  # among those that the commit added to the topic
    commit: Commit
    standing: bool
    command: str
    replaced: tuple[str, ...]
    exchange: str
    question: str  # the start of that exchange's, if this project's archive has it


@dataclass(frozen=True)
class Session:
    id: str
    harness: str
    title: str
    time: float  # of its last exchange
    exchanges: int
    facts: int


@dataclass(frozen=True)
class Expired:
    """`command` makes it last. `forget` removes it, unless it is the team's."""

    scope: str
    topic: str
    expires: str
    command: str = ""
    forget: str = ""
    seen: str = ""  # its version, for `Memory.forget`


@dataclass(frozen=True)
class Disagreement:
    """A new fact, and a line that says nearly the same with another value or a negation."""

    fact: Fact
    scope: str
    topic: str
    text: str


@dataclass(frozen=True)
class Review:
    """Each list is newest first. `conflicts` are the conflict copies that a sync left."""

    since: float
    facts: tuple[Fact, ...]
    sessions: tuple[Session, ...]
    dropped: tuple[DroppedFact, ...]
    expired: tuple[Expired, ...]
    disagreements: tuple[Disagreement, ...]
    conflicts: tuple[str, ...]
    team_differences: tuple[team.TeamDifference, ...] = ()
    missing_files: tuple[findings.MissingFile, ...] = ()
    unmerged: tuple[findings.Unmerged, ...] = ()
    unchecked: str = ""  # why those two may be incomplete


class _Notes:
    """Today's notes. Each file is read once."""

    def __init__(self, roots: Sequence[Root]) -> None:
        self.roots = roots
        self.drafts = {root.scope: preview(root) for root in roots}
        self.lines = cache(self._lines)

    def _lines(self, scope: str, path: str) -> dict[str, None]:
        content = proposals.text_or_empty(self.drafts[scope], path)
        return dict.fromkeys(map(facts.words, facts.lines_of(path, content)))


def review(project: Project, since: float | None) -> Review:
    start = time.time() - DEFAULT_SECONDS if since is None else since
    notes = _Notes(project.roots("both"))
    archives = [root for root in project.roots() if root.holds_conversations]
    held = [hit for root in archives for hit in index.exchanges(root, since=start)]
    questions = _Questions(project, archives, held)
    learned = tuple(_facts(notes, questions, start))
    checked = check.check(project)
    return Review(
        start,
        learned,
        tuple(_sessions(held, learned)),
        tuple(dropped.since(project, start)),
        tuple(_expired([*notes.roots, *project.team()])),
        tuple(_disagreements(notes, learned)),
        tuple(names.topic_name(it) for root in notes.roots for it in index.files(root, "conflict")),
        team_differences=team.differences(project),
        missing_files=tuple(findings.missing_files(project, checked)),
        unmerged=tuple(findings.unmerged(checked, questions)),
        unchecked=checked.problem,
    )


class _Questions(dict[str, str]):
    """Each exchange's question by its id. One from before the period is read when asked for."""

    def __init__(self, project: Project, archives: list[Root], held: list[Hit]) -> None:
        super().__init__((hit.id, hit.question) for hit in held)
        self._project, self._archives = project, archives

    def __missing__(self, exchange: str) -> str:
        known = exchange and any(index.locate(root, exchange) for root in self._archives)
        self[exchange] = exchanges.read(self._project, exchange).question if known else ""
        return self[exchange]


def _facts(notes: _Notes, questions: _Questions, start: float) -> Iterator[Fact]:
    changes: dict[str, list[Commit]] = {}
    for commit in timeline.log(notes.roots, ops=_LEARNING_OPS, since=start):
        changes.setdefault(commit.change, []).append(commit)
    by_scope, renames = {root.scope: root for root in notes.roots}, Renames(notes.roots, undone=())
    for commits in changes.values():
        moved = {commit.id: renames.since(by_scope[commit.scope], commit) for commit in commits}
        added = additions.of(notes.roots, commits)
        alone = additions.alone_in_file(added)
        for each in added:
            commit, then = each.commit, each.diff.path
            root, path = moved[commit.id].get(then, (by_scope[commit.scope], then))
            lines = notes.lines(root.scope, path)
            stands = not commit.reverted and all(facts.words(row) in lines for row in each.rows)
            name = names.topic_name(path)
            command = f"gitmem revert {commit.id[:7]} --topic {shell.quote(name)}"
            if (commit.scope, then) not in alone:
                command += f" --fact {each.number}"
            yield Fact(
                root.scope,
                name,
                each.text,
                each.number,
                commit,
                stands,
                command if stands else "",
                tuple(facts.words(old.row) for old in each.replaced),
                each.exchange,
                clip(one_line(questions[each.exchange]), _QUESTION_CHARS),
            )


def _sessions(held: list[Hit], learned: Sequence[Fact]) -> Iterator[Session]:
    by_session: dict[str, list[Hit]] = {}
    for hit in held:
        by_session.setdefault(hit.session, []).append(hit)
    # A fact learned from the archive was committed by that run, not by its own session.
    source = {hit.id: hit.session for hit in held}
    counts = Counter(source.get(it.exchange, it.commit.session) for it in learned if it.standing)
    for session, hits in by_session.items():
        last, title = hits[0], hits[-1].title
        yield Session(
            session, last.harness, title, last.time, len(hits), counts[session] if session else 0
        )


def _expired(roots: Sequence[Root]) -> Iterator[Expired]:
    for root in roots:
        paths = [listed.path for listed in index.topics(root)]
        about = overview.read(root).about
        for path in paths:
            if not expiry.has_passed(day := about.get(path, {}).get("expires", ""), time.time()):
                continue
            name = names.topic_name(path)
            mends = (
                shell.about_topic("write", name, "--scope", root.scope, "--expires", "never"),
                shell.about_topic("forget", name, "--scope", root.scope),
            )
            if root.is_team:
                mends = findings.edit_command(root, path), ""
            yield Expired(root.scope, name, day, *mends, version(root.scope, path, root.read(path)))


def _disagreements(notes: _Notes, learned: Sequence[Fact]) -> Iterator[Disagreement]:
    standing = [fact for fact in learned if fact.standing]
    # Similar lines that were written together are a list, not a contradiction.
    written_in = {(fact.scope, fact.topic, fact.text): fact.commit.id for fact in standing}
    seen: set[frozenset[str]] = set()
    for fact in standing[:_COMPARED_FACTS]:
        gist = likeness.gist(fact.text)
        signs = likeness.signs(fact.text)
        for hit in find.search(notes.roots, clip(fact.text, 300), limit=_COMPARED_TOPICS):
            for line in (
                notes.lines(hit.scope, hit.path) if hit.kind in ("topic", "profile") else ()
            ):
                name, pair = names.topic_name(hit.path), frozenset((fact.text, line))
                if pair in seen or written_in.get((hit.scope, name, line)) == fact.commit.id:
                    continue
                if _may_share_terms(line, signs) and _may_disagree(gist, likeness.gist(line)):
                    seen.add(pair)
                    yield Disagreement(fact, hit.scope, name, line)


def _may_share_terms(line: str, signs: list[tuple[str, ...]]) -> bool:
    """A quick test that avoids computing the gist of most lines."""
    folded = facts.folded(line)
    return sum(any(sign in folded for sign in term) for term in signs) >= 2


def _may_disagree(one: likeness.Gist, two: likeness.Gist) -> bool:
    shared = one.bag & two.bag
    first, second = one.bag - shared, two.bag - shared
    if len(shared) < 2 or len(shared) < max(len(first), len(second)):
        return False
    if bool(one.negated & shared) != bool(two.negated & shared):
        return not (first and second)
    if len(first) == len(second) == 1:
        return True
    has_values = bool(first & one.exact and second & two.exact)
    return has_values and (first <= one.exact or second <= two.exact)
