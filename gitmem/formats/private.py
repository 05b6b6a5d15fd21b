"""`<private>` spans: never captured; in a note they stay in the file, but reach no model."""

import re


def without_private(text: str) -> str:
    """Remove every `<private>` span. Spans may nest, and an unclosed one runs to the end."""
    if "<" not in text:
        return text
    kept = []
    depth = start = 0
    for tag in re.finditer(r"(?i)<\s*+(/?)\s*+private(?:\s[^<>]*+)?>", text):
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
