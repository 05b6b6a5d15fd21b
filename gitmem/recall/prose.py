"""Free text in `MEMORY.md`: leave out the lines that the entry block has already shown."""

from gitmem.formats.text import heading, lines
from gitmem.language.terms import terms
from gitmem.recall.state import State, fragments, key
from gitmem.search.hits import Hit


def unseen(hit: Hit, state: State) -> Hit | None:
    """The hit without the lines that the session has. None if one of those matches best."""
    receipt = state.receipts.get(key(hit.scope, hit.kind, hit.path))
    if receipt is None:
        return hit
    received, wanted = "\n".join(receipt.lines), set(hit.matched)
    kept: list[str] = []
    title, title_kept = "", True
    best = {True: 0, False: 0}
    for line in lines(hit.excerpt):
        if heading(line)[0]:
            title, title_kept = line, False
        elif parts := fragments(line):
            seen = all(part.rstrip("…") in received for part in parts)
            best[seen] = max(best[seen], len(wanted.intersection(terms(f"{title} {line}"))))
            if not seen:
                kept += [line] if title_kept else [title, line]
                title_kept = True
    return hit._replace(excerpt="\n".join(kept)) if best[False] >= max(best[True], 1) else None
