"""Each harness is one adapter, and the shared code names none."""

import ast
import re
from pathlib import Path

import pytest

import gitmem
from gitmem.harness import registry, steps
from gitmem.harness.adapter import HookAdapter

SOURCE = Path(gitmem.__file__).parent
PACKAGES = [f"harness/{name.replace('-', '_')}/" for name in registry.NAMES]
# The other places that may name a harness, and why.
EXCEPTIONS = {
    "harness/registry.py": "the list of harnesses",
    "importers/": "they read each harness's stored transcripts and notes",
    "llm/": "the clients of the harnesses' models, and the choice between them",
    "learn/checks.py": "CLAUDE.md and GEMINI.md are instructions, whichever harness runs",
    "recall/resume_words.py": "a list of words that users type",
    "formats/path_rules.py": "CLAUDE.md and GEMINI.md are common names of files",
}
HARNESS = re.compile("|".join(name.partition("-")[0] for name in registry.NAMES), re.IGNORECASE)
# gitmem's folders and the plugins that it replaces are named after DSH.
NOT_A_HARNESS = re.compile(r"\.dsh\b|dsh_home|dsh-memory-db|dsh-plugin-memory", re.IGNORECASE)


def harnesses_named(source):
    """The lines of code that name one. Comments, docstrings and commands' examples may."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant(None)
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "command":
            node.args = []
    lines = ast.unparse(tree).splitlines()
    return [line.strip() for line in lines if HARNESS.search(NOT_A_HARNESS.sub("", line))]


def test_only_code_counts_as_naming_a_harness():
    source = '"""Codex."""\nhome = "~/.dsh"  # as in DSH\nslow = name == "dsh"\nimport claude_route'
    assert harnesses_named(source) == ["slow = name == 'dsh'", "import claude_route"]


def test_no_shared_module_names_a_harness():
    found = {
        name: lines
        for path in SOURCE.rglob("*.py")
        if not (name := path.relative_to(SOURCE).as_posix()).startswith((*PACKAGES, *EXCEPTIONS))
        and (lines := harnesses_named(path.read_text(encoding="utf-8")))
    }
    assert found == {}


@pytest.mark.parametrize("name", registry.NAMES)
def test_each_adapter_is_complete(name):
    adapter, installer = registry.adapter(name), registry.installer(name)
    assert adapter.name == name and adapter.title
    assert {"present", "install", "uninstall", "check"} <= vars(installer).keys()
    if isinstance(adapter, HookAdapter):
        assert adapter.limit.size > 0
        assert all(hasattr(steps._Hook, f"_on_{step}") for step in adapter.steps.values())
