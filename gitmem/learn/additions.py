"""The facts that a change added, each with the lines that it replaced, read from its diffs."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from gitmem.formats import names, text
from gitmem.home import disk
from gitmem.home.roots import Root
from gitmem.language import likeness
from gitmem.learn import facts
from gitmem.store.history import timeline
from gitmem.store.history.cache import Commit, History
from gitmem.store.history.changes import Diff

# Above this many pairs of a new and a removed line, the change is a rewrite and none are matched.
_MAX_PAIRS = 50_000


@dataclass(frozen=True)
class Replaced:
    """A line that was struck or removed. `rest` are new lines that repeat its still true parts."""

    diff: Diff
    row: str
    rest: tuple[str, ...]


@dataclass
class Addition:
    """A line, with its continuation and its code. `number` counts from 1 within its file."""

    commit: Commit
    diff: Diff
    number: int
    rows: list[str]
    exchange: str
    replaced: list[Replaced] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "\n".join([facts.words(self.rows[0]), *self.rows[1:]])


def of(roots: Sequence[Root], commits: Sequence[Commit]) -> list[Addition]:
    """What the commits of one change added to topics and to the profile."""
    added: list[Addition] = []
    replaced: list[Replaced] = []
    for commit in commits:
        root = next(root for root in roots if root.scope == commit.scope)
        sources = {(key, path): source for source, key, path in History(root).sources(commit.id)}
        paths = [path for path in commit.paths if names.kind(path) in ("topic", "profile")]
        for diff in timeline.diffs_in(root, commit, paths):
            before, after = (facts.lines_of(diff.path, it) for it in (diff.before, diff.after))
            old, kept = set(before), set(after)
            new = [
                (rows, sources.get((_key(diff.path, rows[0]), diff.path), ""))
                for rows in _passages(after)
                if not old.issuperset(rows)
            ]
            # Extraction cites a source for every line but those that it splits off a struck one.
            rest = [rows[0] for rows, source in new if sources and not source]
            gone = [
                Replaced(diff, row, tuple(it for it in rest if _terms(it) <= _terms(row)))
                for row in before
                if row not in kept and _states_something(row)
            ]
            split_off = {row for each in gone for row in each.rest}
            own = (each for each in new if each[0][0] not in split_off)
            added += [Addition(commit, diff, at, *each) for at, each in enumerate(own, 1)]
            replaced += gone
    if added and len(added) * len(replaced) <= _MAX_PAIRS:
        _assign(replaced, added)
    return added


def alone_in_file(added: Sequence[Addition]) -> set[tuple[str, str]]:
    """The scope and path of each file that an extraction changed for only one fact."""
    counts = Counter(
        place
        for each in added
        if each.commit.op == "extract"
        for place in {
            (it.scope, it.path) for it in (each.diff, *(old.diff for old in each.replaced))
        }
    )
    return {place for place, count in counts.items() if count == 1}


def _assign(replaced: list[Replaced], added: list[Addition]) -> None:
    """Give each replaced line to the addition most like it, since history does not say which."""
    terms = [_terms(each.text) for each in added] if replaced else []
    for old in replaced:
        wanted = _terms(old.row)
        scores = [
            (len(wanted & own), each.diff is old.diff)
            for each, own in zip(added, terms, strict=True)
        ]
        best = added[scores.index(max(scores))]
        if max(scores)[0] or best.commit.op == "extract":
            best.replaced.append(old)


def _passages(rows: Sequence[str]) -> Iterator[list[str]]:
    """Each line that states something, with the lines that it wraps onto and the code below it."""
    run: list[str] = []
    in_code = False
    for row in rows:
        is_fence = row.lstrip().startswith(("```", "~~~"))
        if in_code or is_fence or (run and facts.wrapped([run[-1], row]) and _wraps(run[-1], row)):
            run.append(row)
            in_code ^= is_fence
            continue
        if run:
            yield run
        run = [row] if _states_something(row) else []
    if run:
        yield run


def _wraps(row: str, following: str) -> bool:
    """Two short lines without full stops are more likely two facts than one sentence."""
    return following[0].isspace() or (len(row) > 60 and following[0].islower())


def _states_something(row: str) -> bool:
    return any(map(str.isalnum, row)) and not text.heading(row)[0]


def _key(path: str, row: str) -> str:
    return disk.key(facts.words(row) if path == names.PROFILE else row)


def _terms(row: str) -> frozenset[str]:
    return likeness.gist(facts.words(row)).bag
