"""The pages that work on a whole archive: import, export and clear."""

import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from starlette.datastructures import UploadFile
from starlette.responses import JSONResponse, Response

from gitmem.errors import Conflict, InvalidInput
from gitmem.formats.text import encode_lenient
from gitmem.importers.batch import ALREADY_THERE, Skipped
from gitmem.importers.files import TRANSCRIPTS
from gitmem.importers.save_exchanges import FORGOTTEN
from gitmem.web.language import mark
from gitmem.web.pages import conversations
from gitmem.web.rendering import render
from gitmem.web.routing import Page
from gitmem.web.visit import Done, Visit

_SKIPPED_SHOWN = 3
_HARMLESS = {
    ALREADY_THERE: mark("{n} entr[y|ies] [was|were] already here."),
    FORGOTTEN: mark("{n} that you deleted stay[s|] deleted."),
}


def importer(visit: Visit) -> Response:
    return render(visit, "import.html", harnesses=[each.TITLE for each in TRANSCRIPTS.values()])


def import_(visit: Visit) -> Done:
    upload, pasted = visit.form.get("file"), visit.field("pasted").strip()
    upload = upload if isinstance(upload, UploadFile) and upload.filename else None
    if bool(upload) == bool(pasted):
        raise InvalidInput(visit.say("Either choose a file or paste its text."))
    with tempfile.TemporaryDirectory(prefix="gitmem-import-") as folder:
        path = Path(folder, _file_name(upload.filename or "") if upload else "pasted.json")
        with path.open("wb") as file:
            if upload:
                shutil.copyfileobj(upload.file, file)
            file.write(encode_lenient(pasted))
        result = visit.memory.import_(path, "all" if visit.field("everything") else "archive")
    message = visit.say("Imported {n} entr[y|ies].", n=result.added + result.updated)
    remarks = _left_out(visit, result.skipped)
    if not (result.added or result.updated):
        if not any(reason in _HARMLESS for _, reason in result.skipped):
            raise InvalidInput(visit.say("Nothing was imported."), " ".join(remarks))
        message = visit.say("Nothing new to import.")
    return Done(message, visit.url("conversations"), result.change, remarks)


def _left_out(visit: Visit, skipped: Sequence[Skipped]) -> list[str]:
    """A count for each harmless reason, then the first of the entries that have a fault."""
    counts = Counter(reason for _, reason in skipped)
    remarks = [visit.say(text, n=counts[why]) for why, text in _HARMLESS.items() if counts[why]]
    faults = [each for each in skipped if each.reason not in _HARMLESS]
    translate = visit.language.translate_message
    remarks += [f"{item}: {translate(reason)}." for item, reason in faults[:_SKIPPED_SHOWN]]
    if more := len(faults[_SKIPPED_SHOWN:]):
        remarks.append(visit.say("{n} more [was|were] left out.", n=more))
    return remarks


def export(visit: Visit) -> Response:
    since, until = visit.period()
    scope = conversations.scope_of(visit)
    found = visit.memory.export(visit.param("q"), scope, since=since, until=until)
    name = f"memory-db-export-{datetime.now():%Y-%m-%dT%H-%M-%S}.json"
    return JSONResponse(found, headers={"Content-Disposition": f'attachment; filename="{name}"'})


def confirm_clear(visit: Visit) -> Response:
    return render(visit, "clear.html", count=visit.memory.counts("archive").exchanges)


def clear(visit: Visit) -> Done:
    ids = [hit.id for hit in visit.memory.exchanges()]
    if str(len(ids)) != visit.field("count"):
        raise Conflict(visit.say("The number of entries has changed. Look at it again."))
    change = visit.memory.forget_exchanges(ids)
    return conversations.deleted(visit, len(ids), visit.url("conversations"), change)


def _file_name(given: str) -> str:
    """A safe file name for an upload. Its ending picks the reader, and the commit names it."""
    return "".join(c if c.isalnum() or c in ".-_" else "_" for c in given[-60:]).strip(".") or "_"


PAGES = [
    Page("import", importer, {"import": import_}),
    Page("export", export),
    Page("clear", confirm_clear, {"clear": clear}),
]
