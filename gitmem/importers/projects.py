"""Decides which of the exchanges in an import belong to this project."""

import os
import re
from collections.abc import Sequence

from gitmem.formats.text import listing
from gitmem.home.project import Project
from gitmem.importers.batch import Batch, Found, shown
from gitmem.importers.files import TRANSCRIPTS


def other_folders(
    project: Project, found: Sequence[Found], is_folder: bool
) -> tuple[set[str], str]:
    """The folders of other projects, whose exchanges are skipped, and a warning for the user.

    A file or memory store from a single project is imported whole, because the user chose it.
    A folder of transcripts is filtered, because it holds every project that the harness ran in.
    """
    folders = {each.folder for each in found} - {""}
    sessions = [it for it in found if it.is_turn and it.folder]
    if not is_folder and len({it.session for it in sessions}) < 2:  # a database has several
        sessions = []
    outermost = min(folders, key=len, default="")
    is_one_project = all(
        f"{folder}/".startswith((f"{outermost}/", f"{outermost}\\")) for folder in folders
    )
    if not sessions and (len(folders) < 2 or (is_one_project and not os.path.isdir(outermost))):
        return set(), ""
    # A folder that does not exist here is on another machine or has moved. Match it by name.
    unknown = {folder for folder in folders if not os.path.isdir(folder)}
    own = {folder for folder in folders if _is_within(project, folder)} or {
        each.folder for each in found if each.folder in unknown and _name_matches(project, each)
    }
    others = listing(sorted(map(shown, folders - own)))
    # A harness keeps all projects in one folder, or each project in a subfolder.
    of_any_project = any(
        TRANSCRIPTS[each.harness].MIXES_PROJECTS or "/" in each.item for each in sessions
    )
    if not own and unknown == folders and not of_any_project:
        origin = f"several folders ({others})" if len(folders) > 1 else others
        return set(), f"The source is from {origin}. All went to {project.name}."
    remark = f"Left out what is from {others}. Import it there, or take it too with --scope all."
    return folders - own, remark if others else ""


def skip_others_notes(project: Project, batch: Batch, *, is_global: bool) -> None:
    """Of the notes that name their projects, keep this project's, or as global those of none."""
    kept = []
    for note in batch.notes:
        if note.folders is None or (
            not note.folders if is_global else any(_is_within(project, f) for f in note.folders)
        ):
            kept.append(note)
        elif note.folders:
            batch.skip(note.path, f"it is from the project {note.folders[0]}")
        else:
            batch.skip(note.path, "it names no project; --scope global takes it")
    batch.notes = kept


def _name_matches(project: Project, found: Found) -> bool:
    """Whether the project's name is in the session's working folder or the transcript's folder."""
    name = project.name.lower()
    filed_under = found.item.lower().rpartition("/")[0]
    return name in re.split(r"[\\/]", found.folder.lower()) or (
        "/" not in filed_under and filed_under.endswith(f"-{name}")
    )


def _is_within(project: Project, folder: str) -> bool:
    if os.path.isabs(folder) and os.path.isdir(folder):
        return Project(folder, project.home).dir == project.dir
    return folder.startswith(os.path.join(project.dir, ""))
