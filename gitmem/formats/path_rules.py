"""Which files a topic is about, by its `paths` and by the names in its text.

A rule is a pattern and how it applies. Patterns ignore letter case. The file hook loads this
module at every file operation, so it imports nothing until a pattern needs it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

# Its source, its reach, its pattern and, if it follows a move, the pattern that the topic has.
Rule = tuple[str, ...]
PATHS, TEXT = "paths", "text"
# The pattern starts at the top of the project, in any folder, or at the top of the disk.
TOP, ANYWHERE, ABSOLUTE = "top", "anywhere", "absolute"

_MAX_RULES = 1000
_MAX_CHOICES = 64
# Many folders of one project have a file or a folder of these names.
_COMMON = (
    "__init__ __main__ agents angular api app apps base bin build cargo changelog claude client "
    "cmakelists cmd common components config conftest const constants core default dist doc "
    "dockerfile docs error errors express gemini go helper helpers index init internal layout lib "
    "license main makefile mod model models next node nuxt package packages page pkg pom pyproject "
    "readme requirements route routes schema scripts server service services settings setup spec "
    "src style styles test tests three tsconfig type types urls util utils views vue"
)


def fold(path: str) -> str:
    path = path.replace("\\", "/").lower()
    if path.isascii():
        return path
    import unicodedata

    return unicodedata.normalize("NFC", path)


def of_topic(paths: Iterable[str], named: Iterable[str], *, is_global: bool) -> list[Rule]:
    """The rules for a topic's `paths`, and for the paths that its text names."""
    rules: list[Rule] = [
        rule for path in paths for one in _choices(fold(path)) for rule in _declared(one)
    ]
    for pattern in (one for path in named for one in _choices(fold(path))):
        # A global note's `README.md` is that of some other project, as likely as not.
        if (reach := _reach(pattern)) and not (is_global and is_common(pattern)):
            rules.append((TEXT, reach, pattern + "**" * pattern.endswith("/")))
    return [rule for rule in dict.fromkeys(rules) if rule[2].isprintable()][:_MAX_RULES]


def after_move(rule: Rule, moves: Mapping[str, str]) -> Rule | None:
    """The rule for the new name, if its file or folder is among `moves`, which are folded."""
    source, _, pattern = rule
    old = pattern
    while old and old not in moves:
        old = old.rpartition("/")[0]
    if not (old and moves[old].isprintable()):
        return None
    return source, TOP, moves[old] + pattern[len(old) :], pattern


def _declared(path: str) -> Iterator[Rule]:
    pattern = "**" if path == "." else path.strip("/")
    is_bare = "/" not in path.rstrip("/")
    if is_bare and _is_glob(pattern):
        yield PATHS, ANYWHERE, pattern
    elif pattern:
        yield PATHS, TOP, pattern + "/**" * (not pattern.endswith("**"))  # it may be a folder
        if is_bare and "." in pattern and not is_common(pattern):
            yield PATHS, ANYWHERE, pattern


def _reach(pattern: str) -> str:
    """How a path in a text applies, or "" if it says too little: `*.py`, `src/`."""
    is_many = "*" in pattern or pattern.endswith("/")
    if pattern.startswith(("/", "~/")) or pattern[1:3] == ":/":
        return "" if is_many else ABSOLUTE
    if is_many:
        fixed = "/".join(part for part in pattern.split("/") if part and "*" not in part)
        return TOP if fixed and not (is_common(fixed) and "/" not in fixed) else ""
    return TOP if is_common(pattern) else ANYWHERE


def is_common(pattern: str) -> bool:
    """Whether no part of a path tells it from its namesakes, as in `src/index.ts`."""
    stems = (part.partition(".")[0] for part in pattern.split("/"))
    return all(not stem or f" {stem} " in f" {_COMMON} " for stem in stems)


def _choices(pattern: str) -> list[str]:
    """The pattern with each `{a,b}` written out."""
    done, waiting = list[str](), [pattern]
    while waiting and len(done) < _MAX_CHOICES:
        inner, closed, after = (one := waiting.pop()).partition("}")
        before, opened, choices = inner.rpartition("{")
        if opened and closed:
            waiting += [before + choice.strip() + after for choice in choices.split(",")]
        else:
            done.append(one)
    return done


def clue(rule: Sequence[str]) -> str:
    """One of the `clues` of every file that the rule covers, and of few others."""
    reach, pattern = rule[1:3]
    parts = pattern.split("/")
    fixed = [part for part in parts if not _is_glob(part)]
    first_glob = next((at for at, part in enumerate(parts) if _is_glob(part)), None)
    if reach != ABSOLUTE and (first_glob is None or (reach == TOP and first_glob)):
        return "/".join(parts[:first_glob])
    extension = "." + parts[-1].rpartition(".")[2]
    if reach == ABSOLUTE or fixed:
        return parts[-1] if reach == ABSOLUTE else fixed[-1]
    return "" if _is_glob(extension) or "]" in extension else extension


def clues(path: str) -> set[str]:
    """The words under which a file's rules are filed: its parts, starts, ends and extension."""
    parts = fold(path).split("/")
    runs = ("/".join(run) for at in range(len(parts)) for run in (parts[:at], parts[at:]))
    return {*runs, *parts, "." + parts[-1].rpartition(".")[2]}


def matches(rule: Sequence[str], path: str, exists: Callable[[str], bool]) -> bool:
    """Whether a rule covers a file, given from the top of the project or of the disk."""
    reach, pattern = rule[1:3]
    wanted, parts = pattern.split("/"), fold(path).split("/")
    if reach == ABSOLUTE:
        return wanted == parts
    if reach == TOP or len(parts) <= len(wanted):
        return _fits(wanted, parts)
    if not _fits(wanted, parts[-len(wanted) :]):
        return False
    # If the project has that very path at its top, the note is about that file.
    return "*" in pattern or not exists("/".join(path.split("/")[-len(wanted) :]))


def _fits(wanted: list[str], parts: list[str]) -> bool:
    reached = {0}  # how many parts the pattern so far can have matched
    for one in wanted:
        if one == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(parts) and _part_fits(one, parts[at])}
        if not reached:
            return False
    return len(parts) in reached


def _part_fits(wanted: str, part: str) -> bool:
    # Equality comes first, since `[id]` is also the name of a folder.
    if wanted in (part, "*") or not _is_glob(wanted):
        return wanted in (part, "*")
    if wanted[0] == "*" and not _is_glob(wanted[1:]):
        return part.endswith(wanted[1:])
    from fnmatch import fnmatchcase

    return fnmatchcase(part, wanted)


def _is_glob(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern
