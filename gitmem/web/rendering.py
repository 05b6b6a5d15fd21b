"""Filling the templates. Every value is escaped, except the safe HTML from `markdown`."""

import re
from collections.abc import Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.responses import HTMLResponse

from gitmem.formats import names, text, times
from gitmem.home import scopes
from gitmem.language.terms import terms
from gitmem.web import diffs, markdown, transcript
from gitmem.web.visit import Visit


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MiB" if count >= 2**20 else f"{count / 2**10:,.1f} KiB"


def _as_typed(matched: Sequence[str], prompt: str) -> list[str]:
    """The prompt's own words for the stems that the index matched."""
    words = re.findall(r"\w+", prompt)
    by_stem = {stems[0]: word for word in words if len(stems := terms(word)) == 1}
    return [by_stem.get(term, term) for term in matched]


_templates = Environment(
    loader=PackageLoader("gitmem.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "as_typed": _as_typed,
    "clip": text.clip,
    "conflict_of": names.conflict_of,
    "iso": times.iso,
    "kind": names.kind,
    "local": times.local,
    "markdown": markdown.to_html,
    "name": names.topic_name,
    "plain": markdown.to_plain,
    "readable": diffs.readable,
    "size": _size,
    "transcript": transcript.of,
}
_templates.globals["note_scopes"] = scopes.NOTES


def render(visit: Visit, template: str, /, status: int = 200, **values: Any) -> HTMLResponse:
    page = _templates.get_template(template).render(
        visit=visit, _=visit.say, url=visit.url, language=visit.language, **values
    )
    # A file's name need not be valid Unicode.
    return HTMLResponse(text.encode_lenient(page), status)
