"""What is known about a file: given to a session that reads or edits it, and found by search."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from gitmem.errors import InvalidInput
from gitmem.formats import mentions, path_rules
from gitmem.formats.path_rules import Rule
from gitmem.home import discovery, disk, failures, placement, sessions
from gitmem.home.project import Project, is_disabled_by_environment
from gitmem.home.roots import Root
from gitmem.outdated import verdicts
from gitmem.recall import budget, file_table, frame, outcome, render, selection
from gitmem.recall.budget import Limit, Window
from gitmem.recall.file_table import Row, Table
from gitmem.recall.outcome import Recall
from gitmem.recall.state import State
from gitmem.search import by_file, find, fresh, hits, team
from gitmem.search.hits import Hit
from gitmem.search.tables import FILE_NAME, Index

# A common name that more topics than this mention, such as README.md, is mentioned in passing.
_MAX_MENTIONS = 3
_SEARCHED = 500
_NAMED_FILES = 3


def give(
    project: Project,
    session: str,
    directory: str,
    files: Sequence[str],
    window: Window,
    limit: Limit | None,
) -> tuple[Recall, bool]:
    """The topics about these files that the session lacks, and whether an index is stale."""
    settings = project.settings
    is_on = settings.enabled and settings.enable_file_recall
    roots = [root for root in project.readable() if not root.holds_conversations] if is_on else []
    # Stamps come before the reading, so that a change made meanwhile outdates the table.
    stamps = _stamps(project, roots)
    # The saved table serves every process, so it must not follow the settings of one.
    is_shared = not (project.overrides or is_disabled_by_environment())

    def work(indexes: list[Index], stale: list[Root]) -> tuple[Table | None, Recall, bool]:
        # A stale index may lack only its dates, which the table does not need.
        is_whole = set(stale) <= {index.root for index in indexes if not index.behind}
        is_kept = is_shared and is_whole
        saved = file_table.load(project.home.dir, directory) if is_kept and is_on else None
        table = saved or _table(project, indexes)
        found = _found(indexes, table, directory, files)
        recall = _inject(project, session, indexes, found, window, limit) if found else Recall()
        return table if is_kept and not saved else None, recall, bool(stale)

    new_table, recall, is_stale = fresh.using(roots, work, wait_for_index=False, items_only=True)
    if new_table and stamps:
        # A prompt that finds a note edited in place changes only the search index.
        databases = [os.path.join(root.cache_dir, FILE_NAME) for root in roots]
        for path in (database + ending for database in databases for ending in ("", "-wal")):
            stamps[path] = file_table.stamp(path)
        with failures.recording(project.home, "file table", OSError):
            project.home.prepare()
            file_table.save(project.home.dir, directory, new_table, stamps)
    return recall, is_stale


def search(
    project: Project,
    file: str,
    query: str,
    scope: str | None,
    since: float | None,
    until: float | None,
) -> list[Hit]:
    """The topics about a file, expired ones too, then the log lines and exchanges that name it."""
    if not file.strip() or "\0" in file:
        raise InvalidInput(f"{file!r} is not a file's name.", "Give one such as src/db/pool.py.")
    roots = [root for root in project.readable(scope) if root.owner in ("", project.dir)]
    directory, checkouts = project.working_dir, _checkouts(project)
    here, at_top = (os.path.join(folder, file) for folder in (directory, project.checkout_dir))
    if os.path.lexists(at_top) and not os.path.lexists(here):
        directory = project.checkout_dir

    def work(indexes: list[Index], _: list[Root]) -> list[Hit]:
        rows = _rows(project, by_file.rules(indexes, with_expired=True))
        best: dict[str, Hit] = {}
        for name, row in _found(indexes, Table.of(checkouts, rows), directory, [file]):
            if row.topic not in best:
                best[row.topic] = by_file.load(
                    indexes, row.topic, row.rule, name, hits.EXCERPT_CHARS
                )
        return list(best.values())

    found = fresh.using([root for root in roots if not root.holds_conversations], work)
    for hit in find.search(roots, os.path.basename(file.replace("\\", "/")), limit=_SEARCHED):
        if hit.kind in ("daily", "exchange", "index"):
            named = mentions.paths("\n".join((hit.excerpt, hit.question, hit.answer)))
            rows = (Row(rule, "") for rule in path_rules.of_topic((), named, is_global=False))
            name, matching = Table.of(checkouts, rows).about(directory, file)
            found += [hit._replace(file=name, score=0.0)] if matching else []
    if query.strip():
        known = {(hit.scope, hit.id, hit.version) for hit in found}
        ranked = find.search(roots, query, limit=_SEARCHED)
        found = [hit for hit in ranked if (hit.scope, hit.id, hit.version) in known]
    return [hit for hit in found if (since or 0) <= hit.time <= (until or hit.time)]


def _table(project: Project, indexes: list[Index]) -> Table:
    rules = list(by_file.rules(indexes, with_expired=False))
    counts = Counter(rule for rule, _ in rules if rule[0] == path_rules.TEXT)
    crowded = (rule for rule, count in counts.items() if count > _MAX_MENTIONS)
    passing = {rule for rule in crowded if "/" not in rule[2] and path_rules.is_common(rule[2])}
    rows = _rows(project, ((rule, topic) for rule, topic in rules if rule not in passing))
    before, _, after = sessions.path(project, "", sessions.RECALL_PART).rpartition(disk.key(""))
    return Table.of(_checkouts(project), rows, (before, after))


def _rows(project: Project, rules: Iterable[tuple[Rule, str]]) -> Iterator[Row]:
    """A row for each rule, and one more for the new name of a file that has moved."""
    moved = verdicts.Verdicts(project).moves()
    moves = {path_rules.fold(old): path_rules.fold(new) for old, new in moved.items()}
    for rule, topic in rules:
        yield Row(rule, topic)
        # Global notes are not about this code, and would come without the label that explains.
        may_move = moves and not topic.startswith("global ")
        if may_move and (followed := path_rules.after_move(rule, moves)):
            yield Row(followed, topic)


def _found(
    indexes: list[Index], table: Table, directory: str, files: Sequence[str]
) -> list[tuple[str, Row]]:
    """Each row that matches, with the file's name. The best come first, then the newest."""
    found = []
    for file in files:
        name, rows = table.about(directory, file)
        found += [(name, row) for row in rows]
    return sorted(
        found, key=lambda it: (-by_file.score(it[1].rule), -by_file.changed(indexes, it[1].topic))
    )


def _inject(
    project: Project,
    session: str,
    indexes: list[Index],
    found: list[tuple[str, Row]],
    window: Window,
    limit: Limit | None,
) -> Recall:
    """Tools run in parallel, so the session's lock is held from the check to the receipt."""
    settings, now = project.settings, time.time()
    allowed = budget.allowance(window, light=True, cap=settings.budget_light_tokens)
    with sessions.locked(project, session, sessions.RECALL_PART):
        state = State.load(project, session)
        due = [(name, row) for name, row in found if row.key not in state.files]
        rows_with_hits = []
        new: dict[str, Hit] = {}
        for row, versions in _versions(indexes, due, settings.relevance_budget_chars):
            if len(new) >= settings.max_relevant:
                break
            rows_with_hits.append((row, versions))
            for hit in versions:
                if hit.excerpt and not selection.is_received(hit, state):
                    new.setdefault(selection.receipt(hit, "").key, hit)
        names = list(dict.fromkeys(hit.file for hit in new.values()))[:_NAMED_FILES]
        heading = f"Known about {', '.join(map(render.named, names))}:"

        def framed(blocks: list[str]) -> str:
            return frame.wrap("\n\n".join([heading, *blocks])) if blocks else ""

        def fits(blocks: list[str]) -> bool:
            text = framed(blocks)
            return budget.tokens(text) <= allowed and not (
                limit and limit.measure(text) > limit.size
            )

        most, known = settings.relevance_budget_chars, verdicts.Verdicts(project)
        items = [render.prepare(hit, most, now, known) for hit in new.values()]
        shown, chars = render.share(items, fits)
        for item in shown:
            state.receive(selection.receipt(item.hit, item.body(chars)))
            state.note_text(item.body(chars))
        # A row that there was no room for stays due.
        for row, versions in rows_with_hits:
            if all(selection.is_received(hit, state) for hit in versions):
                state.settle(row.key, selection.receipt(versions[0], "").key)
        text, given = framed(render.render(shown, chars)), tuple(item.hit for item in shown)
        state.count(injections=bool(given), memories=len(given), tokens=budget.tokens(text))
        state.save(project, session)
        outcome.keep_for_file(project, given)
    if given:
        verdicts.request(project, force=known.saw_change)
    return Recall(text, given)


def _versions(
    indexes: list[Index], found: list[tuple[str, Row]], chars: int
) -> Iterator[tuple[Row, list[Hit]]]:
    """What each row brings: a shared topic as the user's own, or both versions if they differ."""
    counterparts = team.counterparts(indexes) if found else {}
    for name, row in found:
        hit = by_file.load(indexes, row.topic, row.rule, name, chars)
        if other := counterparts.get((hit.scope, hit.path)):
            topic = f"{other.copy.source.root.scope} {other.copy.item} -"
            twin = by_file.load(indexes, topic, row.rule, name, chars)
            if other.is_same:
                yield row, [twin if hit.scope == "team" else hit]
            else:
                yield row, [hit._replace(differs=twin.scope), twin._replace(differs=hit.scope)]
        else:
            yield row, [hit]


def _checkouts(project: Project) -> list[str]:
    """The project's folder in every worktree, since a subagent may be given one of its own."""
    folders = [project.dir, project.checkout_dir]
    if top := discovery.top_level(project.checkout_dir):
        inner = os.path.relpath(project.checkout_dir, top)
        folders += [os.path.normpath(os.path.join(it, inner)) for it in discovery.worktrees(top)]
    return list(dict.fromkeys(folders))


def _stamps(project: Project, roots: list[Root]) -> dict[str, int] | None:
    """What the table depends on. None if a change is so recent that the next might not show.

    gitmem and Git replace a file and never write into it, so its folder's stamp is enough.
    """
    home, now = project.home, time.time_ns()
    paths = [home.config_path, project.settings_path, placement.entries_path(home.dir)]
    paths.append(sessions.path(project, project.checkout_dir, sessions.VERDICTS_PART))
    if above := project.disabled_above():
        paths.append(home.state("projects", disk.key(above), "settings.toml"))
    if top := discovery.top_level(project.checkout_dir):
        paths.append(os.path.join(discovery.common_dir(top), "worktrees"))
    paths += [project.team_root.dir, *(root.dir for root in roots)]
    for root in roots:
        for folder, below, _ in os.walk(root.dir):
            below[:] = [name for name in below if not name.startswith(".")]
            paths.append(folder)
    stamps = {path: file_table.stamp(path) for path in paths}
    try:
        is_sure = all(fresh.is_settled(os.stat(path), now) for path, it in stamps.items() if it)
    except OSError:
        return None
    return stamps if is_sure else None
