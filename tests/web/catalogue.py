"""The texts that the page's source says."""

import ast
from pathlib import Path

import jinja2
from jinja2 import nodes

import gitmem.web

WEB = Path(gitmem.web.__file__).parent


def texts():
    found = set()
    for path in WEB.glob("templates/*.html"):
        for call in jinja2.Environment().parse(path.read_text("utf-8")).find_all(nodes.Call):
            if getattr(call.node, "name", "") == "_" and isinstance(call.args[0], nodes.Const):
                found.add(call.args[0].value)
    for path in WEB.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(call, ast.Call) and call.args and isinstance(call.args[0], ast.Constant):
                name = getattr(call.func, "attr", getattr(call.func, "id", ""))
                found |= {call.args[0].value} if name in ("say", "mark") else set()
    return found


def library():
    """Every string in the rest of gitmem, run together."""
    paths = (path for path in WEB.parent.rglob("*.py") if WEB not in path.parents)
    found = (node for path in paths for node in ast.walk(ast.parse(path.read_text("utf-8"))))
    return "\n".join(str(node.value) for node in found if isinstance(node, ast.Constant))
