import ast
import re

from gitmem import errors
from gitmem.web import messages
from gitmem.web.language import Language
from gitmem.web.subjects import after_revert
from tests.web import catalogue

# The page calls these parts of the library with what its user typed or clicked.
REACHED = (
    *("archive/exchanges.py", "learn/rejection.py", "importers/projects.py", "store/write/*.py"),
    *("store/history/timeline.py", "store/history/reading.py", "store/sync/validation.py"),
)
# Only commands lead to these.
COMMANDS_ONLY = ("shows sessions", "takes back any commit", "shows when it starts")


def sentences(path):
    """What a module says in its errors, with `abc1234` for each id."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Call) and hasattr(errors, getattr(node.func, "id", "")):
            yield " ".join(map(filled, node.args))


def filled(node):
    if isinstance(node, ast.JoinedStr):
        return "".join(map(filled, node.values))
    if isinstance(node, ast.Constant):
        return str(node.value)
    source = ast.unparse(node)
    if re.search(r"\bid\[:7\]|exchange_id", source):
        return "abc1234"
    return "2 facts" if "counted" in source else "x"


def test_no_error_that_reaches_the_page_names_a_flag_or_an_id():
    paths = [path for pattern in REACHED for path in catalogue.WEB.parent.glob(pattern)]
    said = {each for path in paths for each in sentences(path)}
    said = {each for each in said if not any(part in each for part in COMMANDS_ONLY)}
    unwanted = re.compile(r" --[a-z]|abc1234|`gitmem (log|list|search)")
    assert len([each for each in said if unwanted.search(each)]) > 8
    for code in ("en", "zh"):
        shown = map(Language(code).translate_message, said)
        assert [each for each in shown if unwanted.search(each)] == []


def test_what_is_reworded_is_still_said():
    source = catalogue.library()
    pieces = (p for said in messages.REWORDED for p in re.split(r"\{\}|[.,:] ", said))
    assert [piece for piece in pieces if piece.strip(" .") not in source] == []


def test_the_message_after_a_revert_says_what_happened():
    for subject, expected in {
        "write: caching": "Reverted “caching”.",
        "revert: write: caching": "Restored “caching”.",
        "revert: revert: write: caching": "Reverted “caching”.",
        "forget: archive:a1, archive:b2, archive:c3 and 4 more": "Restored “7 entries”.",
        "revert: forget: caching": "Removed “caching” again.",
        "revert: a fact of caching in 3f6c1a5": "Restored “a fact of caching”.",
    }.items():
        assert after_revert(Language("en"), [subject]) == expected
    assert len({Language("zh").say(word) for word in ("Revert", "Undo", "Redo", "Restore")}) == 4


def test_a_topic_s_name_is_not_reworded():
    message = "There is no topic 'why we added the factory'."
    assert messages.for_page(message) == message
