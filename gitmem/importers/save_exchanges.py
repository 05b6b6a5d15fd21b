"""Saves imported exchanges in the archive, skipping those that it has or that were forgotten."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from gitmem.archive.conversations import Conversations, on_disk, withdrawn
from gitmem.home import disk
from gitmem.importers.batch import ALREADY_THERE, Batch, Found, Skipped, content_of
from gitmem.store.write.draft import Draft

_FORGOTTEN = "it was forgotten; reverting that brings it back"


def save_exchanges(draft: Draft, batch: Batch) -> tuple[int, list[Skipped]]:
    """Write the exchanges that are new. Returns their number, and the skipped ones."""
    new, skipped = _split_new(draft, batch.found)
    sessions: dict[str, list[Found]] = {}
    for each in new:
        sessions.setdefault(each.session, []).append(each)
    files = Conversations(draft)
    for session, group in sessions.items():
        # Compare titles without their times, which differ between a transcript and a hook.
        known = {title for _, existing in files.of(session) for title, _ in existing.titles}
        fresh = [(title, at) for title, at in batch.titles.get(session, ()) if title not in known]
        files.add(session, group[0].harness, fresh, [batch.exchange(each) for each in group])
    return len(new), skipped


def _split_new(draft: Draft, found: Sequence[Found]) -> tuple[list[Found], list[Skipped]]:
    """Split into new and skipped exchanges, matching by id, or else by text and time.

    Matches by text are counted, so that an exchange that the source has twice is kept twice.
    """
    stored: dict[str, tuple[float, int]] = {}
    for _, existing in on_disk(draft.root):
        stored.update((old.id, (old.time, content_of(old))) for old in existing.exchanges)
    # An export has no ids, so forgotten and corrected exchanges are matched by text too.
    gone: dict[str | int, str] = {}
    for old in withdrawn(draft.root):
        gone[old.id] = gone[content_of(old)] = ALREADY_THERE if old.id in stored else _FORGOTTEN
    unmatched = Counter(content for _, content in stored.values())
    turns: set[object] = set()
    reasons: dict[int, str] = {}
    found = list(_with_distinct_ids(found, stored))
    for at, each in enumerate(found):
        ids = (each.id, each.captured_as)
        if name := next((name for name in ids if name in stored), ""):
            unmatched[stored[name][1]] -= 1
        if name or gone.keys() & ids:
            reasons[at] = ALREADY_THERE if name else _FORGOTTEN
            turns.update(_turn_keys(each))
    new, skipped = [], []
    for at, each in enumerate(found):
        if at in reasons:
            skipped.append(Skipped(each.item, reasons[at]))
        elif unmatched[each.content] > 0:
            unmatched[each.content] -= 1
            skipped.append(Skipped(each.item, ALREADY_THERE))
        elif each.content in gone:
            skipped.append(Skipped(each.item, gone[each.content]))
        elif turns.intersection(_turn_keys(each)):
            skipped.append(Skipped(each.item, "the source has this turn twice"))
        else:
            new.append(each)
        turns.update(_turn_keys(each))
    return new, skipped


def _with_distinct_ids(
    found: Sequence[Found], stored: Mapping[str, tuple[float, int]]
) -> Iterable[Found]:
    """If two exchanges have one id, give the later a new id that is the same at every import."""
    claims: Counter[str] = Counter()
    for each in found:
        name, time = each.id, each.time
        claims[name] += 1
        taken = claims[name] > 1 or abs(stored.get(name, (time,))[0] - time) > 0.002
        if taken and name != each.captured_as:
            each = each._replace(id=disk.key(f"{name}\n{time}\n{claims[name]}"))
        yield each


def _turn_keys(found: Found) -> tuple[object, ...]:
    """The keys that identify a turn. A forked session repeats its parent's turns with new ids."""
    if found.captured_as == found.id:
        return found.captured_as, found.content
    return (found.captured_as,) if found.captured_as else ()
