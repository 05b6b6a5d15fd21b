"""The scopes, one record each. Other modules pass a scope's name, and ask here what it means."""


class Scope:  # not a NamedTuple, which would cost every hook 0.2 ms
    def __init__(
        self,
        name: str,
        folder: str,
        holds: str,
        *,
        of_project: bool = True,
        writable: bool = True,
        synced: bool = True,
    ) -> None:
        self.name = name
        self.folder = folder  # below the project's folder, or below the home if not `of_project`
        self.holds = holds  # "notes" or "conversations"; messages use the word too
        self.of_project = of_project
        self.writable = writable  # whether gitmem keeps a repository there and commits to it
        self.synced = synced


_RECORDS = (
    Scope("global", "memory", "notes", of_project=False),
    Scope("project", ".dsh/memory", "notes"),
    Scope("archive", ".dsh/memory-db", "conversations"),
    Scope("team", ".agents/memory", "notes", writable=False, synced=False),
)
BY_NAME = {scope.name: scope for scope in _RECORDS}

# Groups of names. Each keeps the order above, in which roots are listed and written.
ALL = tuple(BY_NAME)
ALL_NOTES = tuple(scope.name for scope in _RECORDS if scope.holds == "notes")
# The user's own notes, which gitmem writes.
NOTES = tuple(name for name in ALL_NOTES if BY_NAME[name].writable)
CONVERSATIONS = tuple(scope.name for scope in _RECORDS if scope.holds == "conversations")
WRITABLE = tuple(scope.name for scope in _RECORDS if scope.writable)
SYNCED = tuple(scope.name for scope in _RECORDS if scope.synced)
# The repositories that gitmem keeps for a project, in the project's folder or in the home.
PROJECT_ROOTS = tuple(scope.name for scope in _RECORDS if scope.of_project and scope.writable)
