"""Every error gitmem raises on purpose. Its text is one line: the cause, then the next step.

GitmemError
├── InvalidInput   a name, text, file or setting that gitmem refuses
├── NotFound       no such topic, exchange or revision
├── Conflict       the change overlaps a later one; nothing was changed
├── StoreError     a root cannot be read or written in its current state
│   └── Busy       another process holds its lock; trying again may work
├── ModelError     the model gave no usable answer
└── SyncError      the remote cannot be reached or used
"""


class GitmemError(Exception):
    def __init__(self, cause: str, next_step: str = "") -> None:
        self.cause = " ".join(cause.strip().splitlines())
        self.next_step = " ".join(next_step.strip().splitlines())
        super().__init__(f"{self.cause} {self.next_step}".strip())


class InvalidInput(GitmemError):
    pass


class NotFound(GitmemError):
    pass


class Conflict(GitmemError):
    pass


class StoreError(GitmemError):
    pass


class Busy(StoreError):
    pass


class ModelError(GitmemError):
    pass


class SyncError(GitmemError):
    pass
