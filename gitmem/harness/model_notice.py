"""Tells the user, once, that extraction has stopped working in a project."""

import re
import time

from gitmem.archive import schedule
from gitmem.home import disk, failures, queue
from gitmem.home.project import Project

# A job that is still queued may yet succeed: the new session may bring its route.
_LASTING_SECONDS = 3600


def notice(project: Project) -> str:
    """Empty if nothing is wrong, or if the user has been told of this cause."""
    settings = project.settings
    if not (settings.llm_provider and settings.enable_extraction):
        return ""
    path = project.state("model-notice.json")
    if not (cause := _lasting_cause(project)):
        disk.remove(path)
        return ""
    # Times and request ids differ between failures that have one cause.
    told = {"id": disk.key(re.sub(r"\S*\d\S*", "", cause))}
    if disk.load_json(path) == told:
        return ""
    disk.save_json(path, told, durable=False)
    return f"gitmem could not learn from earlier turns: {cause} `gitmem extract` tries them again."


def _lasting_cause(project: Project) -> str:
    """Why the latest session whose extraction was given up, or is long overdue, is unread."""
    if not (unread := schedule.waiting(project)):
        return ""
    jobs = {
        job.payload.get("session"): job
        for job in queue.waiting(project.home)
        if (job.kind, job.project) == ("extract", project.dir)
    }
    failed = next((each for each in failures.recent(project.home) if each.where == "extract"), None)
    for turns in reversed(unread):
        job, since = jobs.get(turns[0].session), int(turns[0].name) / 1e9
        if job and since > time.time() - _LASTING_SECONDS:
            continue
        if job and job.waits:
            return job.waits
        if failed and failed.time > since and (job is None or job.attempts):
            return failed.message
    return ""
