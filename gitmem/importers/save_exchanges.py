"""Saves imported exchanges in the archive, skipping those that it has or that were forgotten."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import attrgetter

from gitmem.archive.conversations import Conversations, on_disk, withdrawn
from gitmem.formats.conversation import Exchange
from gitmem.home import disk, progress, queue
from gitmem.home.project import Project
from gitmem.importers import matching
from gitmem.importers.batch import ALREADY_THERE, Batch, Found, Skipped, Wording, version_of
from gitmem.importers.matching import Known
from gitmem.store.write.draft import Draft

FORGOTTEN = "it was forgotten; reverting that brings it back"
TWICE = "the source has this turn twice"
_DIFFERS = "the archive has another version, which stays; `gitmem annotate` changes it"


def save_exchanges(draft: Draft, batch: Batch, project: Project) -> tuple[int, int, list[Skipped]]:
    """Returns how many exchanges were added, how many were updated, and the skipped ones."""
    archive = _Archive(draft, batch, project)
    # Exports come last and one by one, since each may repeat or correct what came before it.
    export = attrgetter("export")
    for _, group in groupby(sorted(batch.found, key=export), key=export):
        archive.take(list(group))
    return archive.added, archive.updated, archive.skipped


class _Archive:
    def __init__(self, draft: Draft, batch: Batch, project: Project) -> None:
        self.added = self.updated = 0
        self.skipped: list[Skipped] = []
        self._batch, self._files = batch, Conversations(draft)
        self._stored: dict[str, Known] = {}
        # A captured turn may still be waiting for the worker.
        for job in queue.waiting(project.home):
            if job.kind == "capture" and job.project == project.dir and "exchange" in job.payload:
                waiting = Exchange(**job.payload["exchange"])
                self._stored[waiting.id] = _known(waiting, job.payload["session"])
        for _, parsed in on_disk(draft.root):
            self._stored.update((old.id, _known(old, parsed.session)) for old in parsed.exchanges)
        self._withdrawn: list[Known] = []
        self._earlier: dict[str, list[Exchange]] = {}
        for old in withdrawn(draft.root):
            current = self._stored.get(old.id)
            self._withdrawn.append(_known(old, current.session if current else ""))
            if current:
                self._earlier.setdefault(old.id, []).append(old)

    def take(self, found: Sequence[Found]) -> None:
        found = list(self._with_distinct_ids(found))
        matches = matching.match(found, [*self._stored.values(), *self._withdrawn])
        exported = {name: found[at] for at, name in matches.items() if found[at].export}
        outcomes = self._update(exported)
        reasons = {
            at: outcomes.get(name, ALREADY_THERE) if name in self._stored else FORGOTTEN
            for at, name in matches.items()
        }
        turns = {key for at in matches for key in _turn_keys(found[at])}
        sessions: dict[str, list[Found]] = {}
        # Oldest first, so that a turn is kept in its own session and not in a later copy.
        for at, each in sorted(enumerate(found), key=lambda pair: pair[1].time):
            if at not in matches and turns.intersection(_turn_keys(each)):
                reasons[at] = TWICE
            elif at not in matches:
                sessions.setdefault(each.session, []).append(each)
            turns.update(_turn_keys(each))
        self.skipped += [Skipped(found[at].item, why) for at, why in sorted(reasons.items()) if why]
        for session, group in progress.counted("Adding conversations", sessions.items()):
            self._add(session, group)

    def _add(self, session: str, group: Sequence[Found]) -> None:
        # Compare titles without their times, which differ between a transcript and a hook.
        known = {title for _, existing in self._files.of(session) for title, _ in existing.titles}
        fresh = [it for it in self._batch.titles.get(session, ()) if it[0] not in known]
        self._files.add(session, group[0].harness, fresh, list(map(self._batch.exchange, group)))
        self._stored.update((it.id, Known(it.id, it.time, it.wording, session)) for it in group)
        self.added += len(group)

    def _update(self, exported: dict[str, Found]) -> dict[str, str]:
        """Give stored exchanges an export's changes. Returns for each why not, or "" if done."""
        outcomes = {}
        for session in {self._stored[name].session for name in exported if name in self._stored}:
            for path, parsed in self._files.of(session):
                after = list(parsed.exchanges)
                for at, old in enumerate(parsed.exchanges):
                    if old.id in exported:
                        after[at], outcomes[old.id] = self._updated(old, exported[old.id])
                        self._stored[old.id] = _known(after[at], session)
                        self.updated += after[at] != old
                if after != list(parsed.exchanges):
                    self._files.put(path, parsed, after)
        return outcomes

    def _updated(self, old: Exchange, found: Found) -> tuple[Exchange, str]:
        new, earlier = self._batch.exchange(found), self._earlier.get(old.id, [])
        if _version(new) in map(_version, [old, *earlier]):
            return old, ALREADY_THERE
        if _version(old) in found.versions:  # the export's text was made from this one
            return new._replace(id=old.id, time=old.time, branch=old.branch, commit=old.commit), ""
        was_removed = any(each.annotation == new.annotation for each in earlier)
        is_alike = Wording.of(old).gist == found.wording.gist
        if is_alike and new.annotation and not (old.annotation or was_removed):
            return old._replace(annotation=new.annotation), ""
        adds_nothing = is_alike and new.annotation in ("", old.annotation)
        return old, ALREADY_THERE if adds_nothing and len(found.versions) < 2 else _DIFFERS

    def _with_distinct_ids(self, found: Sequence[Found]) -> Iterable[Found]:
        """If two exchanges have one id, give the later a new one, the same at every import."""
        claims: Counter[str] = Counter()
        for each in found:
            name, time = each.id, each.time
            claims[name] += 1
            apart = abs(self._stored.get(name, each).time - time)
            taken = claims[name] > 1 or apart > matching.SAME_TIME
            if taken and not (each.is_turn or name == each.captured_as):
                each = each._replace(id=disk.key(f"{name}\n{time}\n{claims[name]}"))
            yield each


def _known(exchange: Exchange, session: str) -> Known:
    return Known(exchange.id, exchange.time, Wording.of(exchange), session)


def _version(exchange: Exchange) -> str:
    return version_of(exchange.question, exchange.answer, exchange.annotation)


def _turn_keys(found: Found) -> tuple[object, ...]:
    """The keys that identify a turn. A forked session repeats its parent's turns with new ids."""
    if found.is_turn:
        return found.id, found.captured_as, (found.time, found.wording.whole)
    return (found.captured_as,) if found.captured_as else ()
