"""How far long work has got. Any command may rebuild an index, so one listener hears it all."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator

from gitmem.quick_typing import TypeVar

T = TypeVar("T")
_QUIET_SECONDS = 0.5
_STEP_SECONDS = 0.1

# It is given a line that replaces the last one, and "" when that work has ended.
listener: Callable[[str], None] | None = None


def counted(label: str, items: Collection[T]) -> Iterable[T]:
    """The items. If going through them takes a while, the listener hears how many are done."""
    return _reporting(label, items, listener) if listener else items


def _reporting(label: str, items: Collection[T], show: Callable[[str], None]) -> Iterator[T]:
    due, is_shown = time.monotonic() + _QUIET_SECONDS, False
    try:
        for done, item in enumerate(items):
            if time.monotonic() >= due:
                show(f"{label}: {done:,} of {len(items):,}")
                due, is_shown = time.monotonic() + _STEP_SECONDS, True
            yield item
    finally:
        if is_shown:
            show("")
