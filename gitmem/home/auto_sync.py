"""What a session needs to know of the background sync. Cheap enough for a hook."""

import time

from gitmem.home import disk
from gitmem.home.project import Home, Project


def note_arrival(home: Home) -> None:
    """Record that a background sync has pulled new commits."""
    disk.save_json(home.state("remotes", "arrival.json"), {"time": time.time()}, durable=False)


def last_arrival(project: Project) -> float:
    if not project.settings.sync_auto:
        return 0.0
    return float(disk.load_json(project.home.state("remotes", "arrival.json")).get("time", 0))


def notice(project: Project) -> str:
    """Tell the user once where a project's memory is synced, unless `gitmem sync` has."""
    home, settings = project.home, project.settings
    if not settings.sync_auto or project.is_global:
        return ""
    default = disk.load_json(home.state("remotes", "default.json"))
    key = project.root("project").key
    notes, archive = (
        disk.load_json(home.state("remotes", f"{key}-{scope}.json"))
        for scope in ("project", "archive")
    )
    if not (url := default.get("shown")):
        return ""
    if notes and not (notes.get("inherited") and notes.get("unannounced")):
        return ""
    if not notes and archive and not archive.get("inherited") and archive["url"] != default["url"]:
        return ""  # then the notes do not go to the default remote
    what = "notes and conversations" if settings.sync_archive else "notes"
    told, path = {"url": url, "what": what}, project.state("announced.json")
    if disk.load_json(path) == told:
        return ""
    disk.save_json(path, told, durable=False)
    return (
        f"gitmem: This project's {what} sync with {url} in the background, with their whole "
        "history. For another remote, run `gitmem sync URL --scope project`; "
        "to stop this, `gitmem config sync.auto false --scope project`."
    )
