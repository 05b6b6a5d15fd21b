"""Every error gitmem raises on purpose. Each is one line, and says what to do next.

GitmemError
├── InvalidInput   a name, text, file or setting that gitmem will not take
├── NotFound       no such topic, exchange or revision
├── Conflict       the change overlaps a later one; nothing was changed
├── StoreError     a root cannot be read or written as it stands
│   └── Busy       someone else holds it; trying again may work
├── ModelError     the model gave no usable answer
└── SyncError      the remote cannot be reached or used
"""


class GitmemError(Exception):
    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(" ".join(f"{cause} {next_step}".strip().splitlines()))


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
