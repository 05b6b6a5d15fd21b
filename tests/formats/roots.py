"""A root's files as a dict, with gitmem's operations on them and the merge between them."""

from gitmem.formats import conversation, daily, pointers, profile, topic
from gitmem.formats.merge.three_way import merge
from gitmem.formats.names import INDEX, PROFILE


def write(files, path, text, summary=None):
    line = pointers.derive(path, text, summary)
    return files | {path: text, INDEX: pointers.put(files.get(INDEX), path, line)}


def append(files, path, line):
    return write(files, path, topic.append(files.get(path), line))


def forget(files, path):
    return changed(files, {path: None, INDEX: pointers.remove(files[INDEX], path)})


def move(files, source, target):
    return write(forget(files, source), target, files[source])


def note(files, line, day="2026-01-02"):
    return files | {f"{day}.md": daily.append(files.get(f"{day}.md"), day, line)}


def add_bullet(files, section, line, now=0):
    bullets = profile.parse(files.get(PROFILE)).sections[profile.section_name(section)]
    return files | {PROFILE: profile.update(files.get(PROFILE), {section: [*bullets, line]}, now)}


def talk(*ids, title="t", annotation=""):
    exchanges = [conversation.Exchange(i, ord(i), f"q{i}", f"a{i}", annotation) for i in ids]
    titles = (conversation.Title(title, len(title)),)
    return {"c.md": conversation.render(conversation.Conversation("s", "dsh", titles, exchanges))}


def changed(files, changes):
    return {path: text for path, text in (files | changes).items() if text is not None}


def merged(base, ours, theirs, scope="project", **options):
    paths = [path for path in base | theirs if base.get(path) != theirs.get(path)]
    return merge(
        paths,
        base.get,
        ours.get,
        theirs.get,
        conversations=scope == "archive",
        ours_paths=ours,
        **options,
    )


def sync(base, ours, theirs, **options):
    """The merged files, which must not depend on the side that merges."""
    result = changed(ours, merged(base, ours, theirs, **options).files)
    assert result == changed(theirs, merged(base, theirs, ours, **options).files)
    return result


def revert(parent, commit, current, **options):
    result = merged(commit, current, parent, reverting=True, **options)
    assert not result.overlaps
    return changed(current, result.files)
