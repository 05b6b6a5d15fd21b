"""`<private>` spans are never captured. In notes they stay in the file, but no model sees them."""

import re


def without_private(text: str) -> str:
    """Remove every `<private>` span. Spans may nest, and an unclosed one runs to the end."""
    if "<" not in text:
        return text
    kept = []
    depth = start = 0
    tags = list(re.finditer(r"(?i)<\s*+(/?)\s*+private(?:\s[^<>]*+)?>", text))
    last_close = max((tag.start() for tag in tags if tag[1]), default=-1)
    for tag in tags:
        if tag.start() > last_close and _is_mention(text, *tag.span()):
            continue
        if not tag[1]:
            if depth == 0:
                kept.append(text[start : tag.start()])
            depth += 1
        elif depth:
            depth -= 1
            start = tag.end()
    if depth == 0:
        kept.append(text[start:])
    return "".join(kept)


def _is_mention(text: str, start: int, end: int) -> bool:
    """Whether a tag is only named in backticks, or is a type as in `List<Private>`."""
    before, after = text[max(start - 1, 0) : start], text[end : end + 1]
    is_type = text[start:end] == "<Private>" and before.isascii() and before.isalnum()
    return is_type or before == after == "`"
