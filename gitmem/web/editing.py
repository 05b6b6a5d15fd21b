"""Saving a form's text when the note may have changed since the form was opened.

The form carries `original`, the text that the user started from, and `base`, the id of the version
that the page last compared it with.
"""

import re
from dataclasses import dataclass, replace

from gitmem.formats import names
from gitmem.formats.merge.topics import merge_edit
from gitmem.web.visit import Done, Visit


@dataclass(frozen=True)
class Editing:
    now: str
    original: str
    entered: str
    merged: str  # what saving would store
    overlaps: bool  # whether that drops a line which was written meanwhile

    @property
    def base(self) -> str:
        return names.blob_id(self.now)

    def check_shown(self, visit: Visit) -> None:
        """Refuse to drop lines unless the page has shown this very version of them."""
        if self.overlaps and visit.field("base") != self.base:
            raise visit.edit_conflict()

    def remark_on(self, visit: Visit, done: Done) -> Done:
        if self.merged == self.entered:
            return done
        remark = visit.say("It was changed while you were editing. That change is kept too.")
        return replace(done, remarks=[*done.remarks, remark])


def editing(visit: Visit, field: str, stored: str | None) -> Editing:
    """The state of the form whose text is in `field`. `stored` is None for a missing note."""
    now = re.sub("\r\n?", "\n", stored or "")  # as a browser sends it back
    is_current = not visit.form or visit.field("base") == names.blob_id(now)
    original = visit.field("original", now if is_current else "")
    entered = visit.field(field, now)
    merged, overlaps = merge_edit(
        original if is_current or "original" in visit.form else None,
        None if stored is None and original else now,
        entered,
    )
    return Editing(now, original, entered, merged, overlaps)
