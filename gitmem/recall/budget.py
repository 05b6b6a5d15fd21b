"""How much a prompt may be given: the model's window, the settings' caps, the harness's limit."""

from gitmem.quick_typing import Literal, NamedTuple

_STANDARD_SHARE = 0.40
_LIGHT_SHARE = 0.05
_SAFETY_SHARE = 0.12
_COMPACT_SHARE = 0.60
_DEFAULT_RESERVE = 2048


class Window(NamedTuple):
    """The model's context in tokens: its size, what is in use, and what is kept for the answer."""

    size: int | None = None
    used: int = 0
    reserve: int | None = None


class Limit(NamedTuple):
    """The most that a harness takes from one hook."""

    size: int
    unit: Literal["chars", "bytes"] = "chars"

    def measure(self, text: str) -> int:
        """The size of `text` as the harness counts it; its characters are UTF-16 units."""
        if self.unit == "bytes":
            return len(text.encode("utf-8", "replace"))
        return len(text.encode("utf-16", "replace")) // 2 - 1  # less the byte-order mark


def tokens(text: str) -> int:
    """An estimate: a token for each Chinese character, and one for four others."""
    wide = (len(text.encode("utf-8", "replace")) - len(text)) // 2
    return wide + (max(len(text) - wide, 0) + 3) // 4


def allowance(window: Window, *, light: bool, cap: int) -> int:
    """The budget in tokens. Where the harness does not tell the window, only `cap` bounds it."""
    if not window.size:
        return cap
    reserve = _DEFAULT_RESERVE if window.reserve is None else window.reserve
    available = window.size - window.used - reserve - _SAFETY_SHARE * window.size
    share = (_LIGHT_SHARE if light else _STANDARD_SHARE) * window.size
    return max(0, int(min(share, available, cap)))


def crowded(window: Window, injected: int) -> bool:
    """Whether the history and `injected` tokens of memory call for a compaction."""
    if not window.size or not injected:
        return False
    return window.used + injected > _COMPACT_SHARE * window.size
