"""Lists what this machine's harnesses hold, and the project that each item belongs to."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from gitmem.errors import InvalidInput
from gitmem.home import discovery, disk
from gitmem.home.code_git import GitFailed, GitUnavailable
from gitmem.home.project import Project
from gitmem.importers import claude_code, codex_memory, cursor, files, markdown
from gitmem.importers.batch import Batch, Note
from gitmem.importers.claude_code import ClaudeCode
from gitmem.importers.codex import Codex
from gitmem.importers.opencode import OpenCode
from gitmem.importers.transcript import Stored, files_in


class Source(NamedTuple):
    """One session, or some notes."""

    title: str  # the harness's
    path: str
    folder: str  # where the harness ran; "" if that is unknown
    read: Callable[[Batch], None]
    session: str = ""


class Sources:
    """Files that cannot be read are named in `batch`, since their project is unknown."""

    def __init__(self, project: Project, batch: Batch) -> None:
        self._project, self._batch = project, batch
        self._projects: dict[str, Project | None] = {}

    def find(self, limit: int | None = None, every_project: bool = False) -> list[Source]:
        """With `limit`, only that many files of each harness are opened.

        Without it, the subfolders of this project, or of every project, are searched for rules.
        """
        sessions = list(self._sessions(limit))
        groups = list(self._codex_notes())
        named = [self._project.working_dir, *(it.dir for it in self._project.home.known_projects())]
        named += [*(it.folder for it in sessions), *(it.folder for it in groups)]
        folders = dict.fromkeys(filter(None, named))
        projects = dict.fromkeys(it.dir for it in map(self.project_of, folders) if it)
        folders |= projects
        found = [_session(stored, folders) for stored in sessions]
        for path, folder in claude_code.note_folders(folders):
            read = partial(_read_folder, path, ".md", markdown.read)
            found.append(Source(ClaudeCode.TITLE, path, folder, read))
        with_rules = dict.fromkeys([self._project.dir, *projects])
        searched = list(with_rules) if every_project else [self._project.dir]
        for folder in () if limit else searched:
            try:
                with_rules |= dict.fromkeys(cursor.subfolders_with_rules(folder))
            except (GitFailed, GitUnavailable) as error:
                self._batch.skip(f"Cursor's rules in subfolders of {folder}", str(error))
        for folder in with_rules:
            path = os.path.join(folder, cursor.FOLDER)
            # A link that came with a clone could point at any folder of the user's.
            if any(files_in(path, "*")) and os.path.realpath(path) == path:
                read = partial(_read_folder, path, cursor.ENDING, cursor.read)
                groups.append(Source(cursor.TITLE, path, folder, read))
        return found + groups

    def project_of(self, folder: str) -> Project | None:
        """The project as a session in this folder would see it, with that folder's switches."""
        if folder not in self._projects:
            self._projects[folder] = None
            with suppress(InvalidInput, OSError, ValueError):
                self._projects[folder] = self._find_project(folder)
        return self._projects[folder]

    def _find_project(self, folder: str) -> Project | None:
        home = self._project.home
        if not os.path.isabs(folder):
            return None
        start = os.path.realpath(folder)
        if home.state() in discovery.upward(start):  # gitmem asks some harnesses' models there
            return None
        for above in discovery.upward(start):
            if home.can_open(above):
                break
            if os.path.isdir(home.state("projects", disk.key(above))):
                return None  # it was a project of its own
        project = Project(above, home, self._project.overrides)
        # A deleted folder counts for the checkout that held it, but not for any folder above it.
        return project if above == start or discovery.top_level(above) else None

    def _sessions(self, limit: int | None) -> Iterator[Stored]:
        for reader in files.TRANSCRIPTS.values():
            for path in islice(reader.files(), limit):
                with files.skipping(self._batch, path):
                    yield from files.sessions_in(path, path, [reader])

    def _codex_notes(self) -> Iterator[Source]:
        if os.path.isfile(path := codex_memory.path()):
            with files.skipping(self._batch, path):
                for note in codex_memory.notes(path):
                    for folder in note.folders or [""]:
                        place = f"{path} ({note.path})"
                        yield Source(Codex.TITLE, place, folder, partial(_add_note, note))


def _session(stored: Stored, folders: Iterable[str]) -> Source:
    def read(batch: Batch) -> None:
        if stored.reader is not OpenCode:  # its one file holds every session
            files.check_size(stored.path, os.path.getsize(stored.path))
        stored.read(batch, stored.path)

    possible = (folder for folder in folders if stored.reader.was_in(stored.path, folder))
    folder = stored.folder or next(possible, "")
    return Source(stored.reader.TITLE, stored.path, folder, read, stored.session)


def _read_folder(
    folder: str, ending: str, read: Callable[[Batch, str, str], None], batch: Batch
) -> None:
    for name, path in files.walk(batch, folder, ""):
        if name.lower().endswith(ending):
            with files.skipping(batch, path):
                files.check_size(path, os.path.getsize(path))
                read(batch, path, f"{name[: -len(ending)]}.md")


def _add_note(note: Note, batch: Batch) -> None:
    if note not in batch.notes:  # it may name several folders of one project
        batch.notes.append(note)
