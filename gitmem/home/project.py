"""The home folder, and a project with its roots and settings: what every operation starts from."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, partial

from gitmem.errors import InvalidInput
from gitmem.home import discovery, disk, find_dir, inodes, lock, placement, scopes, settings
from gitmem.home.roots import Root
from gitmem.home.settings import Settings
from gitmem.quick_typing import NamedTuple

Path = str | os.PathLike[str]
DISABLE_VARIABLE = "GITMEM_DISABLE"

TEAM_CACHE = "-team"  # ends the name of each checkout's cache of team notes


class Home(NamedTuple):
    dir: str

    @classmethod
    def find(cls, given: "Path | Home | None" = None) -> "Home":
        if isinstance(given, Home):
            return given
        return cls(find_dir(given))

    def state(self, *parts: str) -> str:
        """A path in the folder of this machine's own state."""
        return os.path.join(self.dir, "gitmem", *parts)

    def prepare(self) -> None:
        """Create the state folder, closed to other users: it holds prompts and perhaps a key."""
        os.makedirs(self.state(), mode=0o700, exist_ok=True)

    @property
    def config_path(self) -> str:
        return self.state("config.toml")

    def machine_id(self) -> str:
        """A random name for this machine, by which `undo` knows the changes made here."""
        path = self.state("machine.json")
        if not disk.load_json(path).get("id"):
            self.prepare()
            with lock.held(self.state("machine.lock")):
                if not disk.load_json(path).get("id"):  # another process may have been first
                    disk.save_json(path, {"id": os.urandom(6).hex()})
        return str(disk.load_json(path)["id"])

    def known_projects(self) -> list["Project"]:
        """The projects that were used with this home, if they or their memory are still there."""
        folders = [
            disk.load_json(self.state("projects", key, "project.json")).get("dir")
            for key in disk.names(self.state("projects"))
        ]
        folders += placement.load(self.dir)
        found = (Project(folder, self) for folder in folders if folder and self.can_open(folder))
        return sorted({project.dir: project for project in found}.values(), key=lambda p: p.dir)

    def can_open(self, folder: str) -> bool:
        """Whether a project's folder exists, or was deleted and has left memory in the home."""
        return os.path.isdir(folder) or placement.has_root(self.dir, folder, "")


def is_disabled_by_environment() -> bool:
    value = os.environ.get(DISABLE_VARIABLE, "")
    return value.strip().lower() not in ("", "0", "false", "no", "off")


def _switch(settings_path: str) -> bool | None:
    """A folder's own value of `enabled`, if any. Most folders have no file, so check first."""
    if os.access(settings_path, os.F_OK):
        for spelling, value in settings.read_file(settings_path).items():
            if settings.known_key(spelling) == "enabled":
                settings.keep_parsed(settings_path)
                return bool(settings.check("enabled", value, settings_path))
    return None


class Project:
    """The project that holds `directory`. `overrides` are settings given by the harness.

    Creating one changes nothing on disk. A command or a session starts with `moves.open_project`.
    """

    def __init__(
        self,
        directory: Path,
        home: Path | Home | None = None,
        overrides: Mapping[str, object] | None = None,
    ) -> None:
        self.home = Home.find(home)
        self.overrides = dict(overrides or {})
        start = os.path.realpath(os.path.expanduser(directory))
        if not self.home.can_open(start):
            raise InvalidInput(f"{start} is not a folder.", "Name the project's folder.")
        self.working_dir = start  # in a linked worktree, this is outside `dir`
        self._global_dir = os.path.realpath(
            os.path.join(self.home.dir, scopes.BY_NAME["global"].folder)
        )
        found = start, start  # a deleted project can still have memory in the home
        if os.path.isdir(start):
            if owner := placement.owner_of(self.home.dir, start):
                found = owner, owner
            else:
                has_root = partial(placement.has_root, self.home.dir)
                found = discovery.find_project(start, self._global_dir, has_root)
        # `checkout_dir` holds the project's files as this session sees them: `dir`, or the same
        # folder in a linked worktree.
        self.dir, self.checkout_dir = found
        self.key = disk.key(self.dir)
        own = os.path.realpath(discovery.root_dir(self.dir, "project"))
        # If the two roots would be one folder, `project` means `global` and there is no archive.
        self.is_global = self._global_dir in (self.dir, own)
        # Set by short-lived callers, to read the settings and look for team notes only once.
        self.reads_once = False
        self._settings: Settings | None = None
        self._team: list[Root] | None = None

    @property
    def name(self) -> str:
        return os.path.basename(self.dir) or self.dir

    @property
    def settings(self) -> Settings:
        """Read anew unless `reads_once`, so that a long-lived process sees each change."""
        if not (self._settings and self.reads_once):
            loaded = self._load_settings()
            is_off = loaded.enabled and (is_disabled_by_environment() or self.disabled_above())
            self._settings = loaded._replace(enabled=False) if is_off else loaded
        return self._settings

    def _load_settings(self) -> Settings:
        return settings.load(self.home.config_path, self.overrides, self.settings_path)

    def disabled_above(self) -> str:
        """The enclosing folder that is switched off; "" if none, or if this has its own switch.

        An `enable` above only ends the search: it must not start recording in other projects.
        """
        if _switch(self.settings_path) is not None:
            return ""
        for chain in self._settings_above:
            for folder, path in chain:
                if (switch := _switch(path)) is False:
                    return folder
                if switch:
                    break
        return ""

    @cached_property
    def _settings_above(self) -> list[list[tuple[str, str]]]:
        """From the project and from the working folder up: each folder, with its settings file."""
        before, _, after = self.settings_path.rpartition(self.key)
        return [
            [(folder, before + disk.key(folder) + after) for folder in discovery.upward(start)]
            for start in dict.fromkeys((self.dir, self.working_dir))
        ]

    @property
    def settings_path(self) -> str:
        return self.state("settings.toml")

    def state(self, *parts: str) -> str:
        return self.home.state("projects", self.key, *parts)

    def remember(self) -> None:
        """Add this project to the known ones."""
        if not os.path.exists(path := self.state("project.json")):
            self.home.prepare()
            disk.save_json(path, {"dir": self.dir, "token": os.urandom(16).hex()})
            self.note_folder()

    def note_folder(self) -> None:
        """Record the folder's inode and Git origin, by which it is recognised after a move."""
        inodes.note(self.home.dir, self.dir)
        if self.dir in placement.load(self.home.dir):
            placement.register(self.home.dir, self.dir, new_in_home=True)

    @property
    def origin(self) -> str:
        """The project's id in commits: the key of the path where this machine first saw it."""
        return str(disk.load_json(self.state("project.json")).get("origin", self.key))

    def root(self, scope: str) -> Root:
        """One of gitmem's own repositories. Refusing `team` here keeps every writer out of it."""
        if not (record := scopes.BY_NAME.get(scope)):
            raise InvalidInput(f"{scope!r} is not a scope here.", f"Use {', '.join(scopes.ALL)}.")
        if not record.writable:
            raise InvalidInput(
                "gitmem only reads team notes: they and their history belong to the project's Git.",
                f"Change the files in {self.team_root.dir} and commit them, or run `gitmem share`.",
            )
        if not record.of_project or (self.is_global and scope == "project"):
            return Root("global", self._global_dir, self.home.state("cache", "global"))
        if self.is_global:
            raise InvalidInput(
                f"{self.dir} has no {scope}, since its memory is the global one.",
                "Run this in a project's folder.",
            )
        root = placement.find_root(self.home.dir, self.dir, scope, new_in_home=False)
        is_placed = root.in_home or self.dir in placement.load(self.home.dir)
        if not (is_placed or os.path.isdir(root.git_dir)) and self._wants_home():
            root = placement.find_root(self.home.dir, self.dir, scope, new_in_home=True)
        # `isjunction` needs Python 3.12, so Windows always resolves the path.
        parts = (root.dir, os.path.dirname(root.dir))
        may_be_link = os.name == "nt" or any(map(os.path.islink, parts))
        if root.in_home or not may_be_link:
            return root
        plain, real = root.dir, os.path.realpath(root.dir)
        # A link that came with a clone could point at any folder of the user's.
        if real != plain and not os.path.exists(os.path.join(real, ".git", "gitmem")):
            raise InvalidInput(
                f"{plain} is reached through a symbolic link to {real}, which is not a root.",
                "Remove the link.",
            )
        return root._replace(dir=real)

    def _wants_home(self) -> bool:
        try:
            loaded = (self.reads_once and self._settings) or self._load_settings()
        except InvalidInput:
            # Invalid settings stop a write only if they might set `project_roots`.
            paths = (self.home.config_path, self.settings_path)
            if any(b"roots" in (disk.read(path) or b"").lower() for path in paths):
                raise
            return False
        return loaded.project_roots == "home"

    def roots(self, scope: str | None = None) -> list[Root]:
        """The roots of a scope, `both` or `all`. By default, the global root and the project's."""
        if scope == "all":
            projects = [self, *self.home.known_projects()]
            found = [root for project in projects for root in project._usable(scopes.WRITABLE)]
        elif scope in (None, "both"):
            found = self._usable(scopes.NOTES if scope else scopes.WRITABLE)
        else:
            found = [self.root(scope)]
        by_folder: dict[str, Root] = {}
        for root in found:
            by_folder.setdefault(root.dir, root)  # if clones share a root, keep this project's
        return list(by_folder.values())

    @property
    def team_root(self) -> Root:
        """Where this checkout's team notes lie, whether or not it has any."""
        cache_dir = self.home.state("cache", disk.key(self.checkout_dir) + TEAM_CACHE)
        return Root("team", discovery.root_dir(self.checkout_dir, "team"), cache_dir, self.dir)

    def readable_notes(self, scope: str | None) -> list[Root]:
        """Where a topic is looked for, in order: the project, global memory, the team."""
        roots = [root for root in self.readable(scope) if root.holds_notes]
        return sorted(roots, key=lambda root: (root.is_team, root.is_global))

    def team(self) -> list[Root]:
        """The team's root if there is one to read, else nothing. A hook looks only once."""
        if self._team is None or not self.reads_once:
            root = self.team_root
            is_read = os.path.isdir(root.dir) and not self.team_problem()
            self._team = [root] if is_read else []
        return self._team

    def team_problem(self) -> str:
        """Why this checkout's team notes are not read, or ""."""
        folder = self.team_root.dir
        if self.is_global:
            return f"{self.dir} is no project, so it has no team notes. Go to a project's folder."
        # A link that came with a clone could point at any folder of the user's.
        if os.path.normcase(os.path.realpath(folder)) != os.path.normcase(folder):
            return (
                f"{folder} is reached through a symbolic link, which gitmem does not follow. "
                "Put the folder itself there."
            )
        if os.path.isdir(folder) and not os.access(folder, os.R_OK | os.X_OK):
            return f"{folder} cannot be read. Check its permissions."
        try:
            if not self.settings.enable_team:
                return "Team notes are switched off. Run `gitmem config enable_team true`."
        except InvalidInput as error:
            return str(error)
        return ""

    def readable(self, scope: str | None = None) -> list[Root]:
        """Like `roots`, but with team notes, unless the scope leaves them out.

        The scope `notes` is `both` with the team's.
        """
        if scope == "notes":
            return [*self.roots("both"), *self.team()]
        if scope == "team":
            if problem := self.team_problem():
                raise InvalidInput(problem)
            return [self.team_root]
        projects = [self] if scope in (None, "all") else []
        if scope == "all":
            projects += [other for other in self.home.known_projects() if other.dir != self.dir]
        return [*self.roots(scope), *(root for each in projects for root in each.team())]

    def _usable(self, names: tuple[str, ...]) -> list[Root]:
        found = []
        for scope in names:
            with suppress(InvalidInput):  # asking for it by name gives the reason
                found.append(self.root(scope))
        return found
