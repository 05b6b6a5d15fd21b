"""Every error gitmem raises on purpose. Its text is one line: the cause, then the next step."""


class GitmemError(Exception):
    def __init__(self, cause: str, next_step: str = "") -> None:
        self.cause = " ".join(cause.strip().splitlines())
        self.next_step = " ".join(next_step.strip().splitlines())
        super().__init__(f"{self.cause} {self.next_step}".strip())


class InvalidInput(GitmemError):
    """A name, text, file or setting that gitmem refuses."""


class NotFound(GitmemError):
    """No such topic, exchange or revision."""


class Conflict(GitmemError):
    """The change overlaps a later one; nothing was changed."""


class Outdated(Conflict):
    """What the caller was shown has changed since; nothing was changed."""


class StoreError(GitmemError):
    """A root cannot be read or written in its current state."""


class Busy(StoreError):
    """Another process holds the root's lock; trying again may work."""


class ModelError(GitmemError):
    """The model gave no usable answer."""


class SyncError(GitmemError):
    """The remote cannot be reached or used."""
