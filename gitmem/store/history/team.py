"""The dates and authors of team notes, from the project's own history."""

import os
from contextlib import suppress

from gitmem.errors import GitmemError
from gitmem.formats import text
from gitmem.formats.alignment import align
from gitmem.formats.redact import redact
from gitmem.home import discovery, disk
from gitmem.home.code_git import CodeGit, GitFailed
from gitmem.home.roots import Root
from gitmem.store.history.blame import Line
from gitmem.store.history.cache import Commit

_DATE_SECONDS, _BLAME_SECONDS = 3, 60
_UNKNOWN_AUTHOR = "author unknown: the clone is shallow"
_BLANK = Commit("", "team", "commit", 0.0, "", (), "", "", "", "", "", "", (), ())


def committed(root: Root) -> dict[str, tuple[str, float]]:
    """Each committed note's blob id, and when it reached this branch. Empty if Git cannot tell."""
    found: dict[str, tuple[str, float]] = {}
    with suppress(GitmemError):
        log = CodeGit(root.dir, _DATE_SECONDS).run(
            *("log", "--first-parent", "-m", "--root", "--format=%at", "--no-color", "--relative"),
            *("--raw", "--no-abbrev", "--no-renames", "--no-follow", "HEAD", "--", "."),
        )
        when = 0.0
        for row in log.split("\n"):
            entry, _, path = row.partition("\t")
            if path:
                found.setdefault(path, (entry.split()[3], when))
            elif row.isdecimal():
                when = float(row)
    return found


def blame(root: Root, path: str) -> list[Line]:
    """Each line with the project's commit that wrote it."""
    rows = text.lines(redact(root.read(path) or "").text)
    old = _blamed(root, path)
    written = [row for row, _ in old]
    redacted = text.lines(redact("".join(f"{row}\n" for row in written)).text)
    # A private key becomes one line, and then lines with secrets cannot be matched up.
    written = redacted if len(redacted) == len(written) else written
    commits = {new: old[at][1] for at, new in align(written, rows)}
    return [Line(at + 1, row, commits.get(at)) for at, row in enumerate(rows)]


def _blamed(root: Root, path: str) -> list[tuple[str, Commit]]:
    """The lines at HEAD. Blaming the working file would run the repository's filter programs."""
    if not (top := discovery.top_level(root.dir)):
        return []
    git = CodeGit(root.dir, _BLAME_SECONDS)
    try:
        git.run("cat-file", "-e", f"HEAD:./{path}")
    except GitFailed:
        git.run("rev-parse", "--git-dir")  # raises if the fault is the repository's
        return []
    cut_off = (
        (disk.read(os.path.join(discovery.common_dir(top), "shallow")) or b"").decode().split()
    )
    report = git.run("blame", "--line-porcelain", "--no-textconv", "HEAD", "--", path)
    found, fields = [], dict[str, str]()
    for row in report.split("\n"):
        if not row.startswith("\t"):
            key, _, value = row.partition(" ")
            fields[key] = value
            continue
        commit = next(iter(fields))
        author = f"{fields['author']} {fields['author-mail']}"
        written = _BLANK._replace(
            id=commit,
            change=commit,
            time=float(fields["author-time"]),
            subject=redact(fields["summary"]).text,
            paths=(path,),
            author=_UNKNOWN_AUTHOR if commit in cut_off else author,
        )
        found += [(line, written) for line in text.lines(f"{row[1:]}\n")]
        fields = {}
    return found
