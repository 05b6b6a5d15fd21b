"""Markdown as HTML that runs nothing and loads nothing, whoever wrote the text."""

import posixpath
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline, emphasis
from markdown_it.token import Token
from markupsafe import Markup, escape

from gitmem.formats.text import one_line

_OUTWARD = ("http://", "https://", "mailto:")


def _target(address: str, env: dict[str, Any]) -> str | None:
    """Where a link leads: to the web, or to another note. Anything else leads nowhere."""
    if address.lower().startswith(_OUTWARD):
        return address
    path = unquote(address.partition("#")[0])
    if env["note_url"] and path.lower().endswith(".md") and ":" not in path:
        return str(env["note_url"](path))
    return None


def _anchor(address: str, env: dict[str, Any]) -> str:
    if (target := _target(address, env)) is None:
        return "<a>"
    outward = ' target="_blank" rel="noopener noreferrer"' if target == address else ""
    return f'<a href="{escape(target)}"{outward}>'


class _Renderer(RendererHTML):
    """Each method renders the token of its name."""

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return _anchor(str(tokens[idx].attrs["href"]), env)

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """Show a link, because loading an image would tell its host that the note was read."""
        source = str(tokens[idx].attrs["src"])
        label = escape(tokens[idx].content or source)
        return f'<span class="image">{_anchor(source, env)}{label}</a></span>'

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """One level down, under the page's own heading."""
        tokens[idx].tag = f"h{min(int(tokens[idx].tag[1]) + 1, 6)}"
        return self.renderToken(tokens, idx, options, env)

    heading_close = heading_open

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        """The content security policy allows no `style`."""
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{escape(side)}">'

    th_open = td_open


def _emphasis(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after `**注意：**`, and Chinese is written without spaces."""
    start, known = state.pos, len(state.delimiters)
    if not emphasis.tokenize(state, silent):
        return False
    around = (state.src[start - 1 : start] + state.src[state.pos : state.pos + 1]).strip()
    wide = any(unicodedata.east_asian_width(char) in ("W", "F") for char in around)
    if state.src[start] == "*" and len(around) == 2 and wide:
        for delimiter in state.delimiters[known:]:
            delimiter.open = delimiter.close = True
    return True


_OPTIONS = {"html": False, "breaks": True, "tasklists": True}
_parser = MarkdownIt("commonmark", _OPTIONS, renderer_cls=_Renderer)
_parser.enable(["table", "strikethrough"])
_parser.inline.ruler.at("emphasis", _emphasis)


def to_html(text: str, note_url: Callable[[str], str] | None = None) -> Markup:
    """Render Markdown. `note_url` gives the address for a link to `*.md`."""
    return Markup(_parser.render(text, {"note_url": note_url}))


def linked(name: str, link: str) -> str:
    """The name of the note that a relative link in the note `name` means."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), link))[:-3]


def to_plain(text: str) -> str:
    """Its words without the markup, for an excerpt."""
    pieces = (
        piece for block in _parser.parse(text) for piece in (*(block.children or [block]), None)
    )
    words = (" " if not it or it.type.endswith("break") else it.content for it in pieces)
    return one_line("".join(words))
