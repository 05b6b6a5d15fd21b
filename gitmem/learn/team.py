"""The user's topics that differ from the team's of the same name, each with its mends."""

from dataclasses import dataclass

from gitmem.formats import names, shell
from gitmem.home.project import Project
from gitmem.search import team


@dataclass(frozen=True)
class TeamDifference:
    """`scope` holds the user's version. The other fields are commands."""

    scope: str
    topic: str
    compare: str
    keep_own: str
    keep_team: str


def differences(project: Project) -> tuple[TeamDifference, ...]:
    if not (theirs := project.team()):
        return ()
    known = team.counterparts_in([*project.roots("both"), *theirs])
    return tuple(
        _difference(scope, names.topic_name(path))
        for (scope, path), other in known.items()
        if other.copy.source.root.is_team and not other.is_same
    )


def _difference(scope: str, topic: str) -> TeamDifference:
    def command(name: str, *flags: str) -> str:
        return shell.about_topic(name, topic, "--scope", scope, *flags)

    compare, keep_own = command("share", "--dry-run"), command("share", "--force")
    return TeamDifference(scope, topic, compare, keep_own, command("forget"))
