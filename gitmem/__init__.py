"""Long-term memory for coding agents, kept as Markdown in Git."""

from gitmem.errors import (
    Busy,
    Conflict,
    GitmemError,
    InvalidInput,
    ModelError,
    NotFound,
    Outdated,
    StoreError,
    SyncError,
)
from gitmem.quick_typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gitmem.memory import Memory

__all__ = [
    "Busy",
    "Conflict",
    "GitmemError",
    "InvalidInput",
    "Memory",
    "ModelError",
    "NotFound",
    "Outdated",
    "StoreError",
    "SyncError",
]


def __getattr__(name: str) -> "type[Memory]":
    # Hooks import this package at every prompt, and cannot afford the facade.
    if name != "Memory":
        raise AttributeError(f"module 'gitmem' has no attribute {name!r}")
    from gitmem.memory import Memory

    return Memory
