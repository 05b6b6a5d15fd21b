"""Reading a harness's settings, which may be JSON with comments."""

import json
import re

from gitmem.quick_typing import Any

COMMENT = r"//[^\n]*|/\*.*?\*/"
_STRING_OR_COMMENT = re.compile(rf'("(?:[^"\\]|\\.)*")|{COMMENT}', re.DOTALL)


def loads(text: str) -> Any:
    """An error's line and column are those of `text`."""
    return json.loads(_STRING_OR_COMMENT.sub(lambda m: m[1] or re.sub(".", " ", m[0]), text))
