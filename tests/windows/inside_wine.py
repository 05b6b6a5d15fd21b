"""A pytest plugin for what Wine lacks. Linux's Git judges the roots, in place of Git for Windows.

A test that needs what cannot be made up for is skipped at that point, with the reason.
"""

import ctypes
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest

_run, _start, _read_text = subprocess.run, subprocess.Popen.__init__, Path.read_text


def _linux_path(word):
    return re.sub(r"Z:[\\/].*", lambda path: path[0][2:].replace("\\", "/"), str(word))


def _origin_options(command):
    """Git's options for reaching a remote that gitmem recorded by its Windows path."""
    config = Path(command[2], ".git", "config") if command[1] == "-C" else None
    text = config.read_text(errors="replace") if config and config.is_file() else ""
    urls = (url.replace("\\\\", "\\") for url in re.findall(r'url = "?(Z:[^"\n]*)', text))
    return [word for url in urls for word in ("-c", f"url.{_linux_path(url)}.insteadOf={url}")]


def _linux_git(command, *, input=None, check=False, encoding=None, text=False, **options):
    """Wine can wait for a Linux program, but gives it no pipes. So its streams are files."""
    encoding = encoding or (text and "utf-8")
    env = options.get("env") or os.environ
    kept = [f"{name}={env[name]}" for name in env if name.startswith("GIT_")]
    kept += [f"HOME={Path.home()}", "GIT_ALLOW_PROTOCOL=file"]  # it would take Z: for a host
    words = [*map(_linux_path, ["env", "-C", options.get("cwd") or os.getcwd(), *kept]), "git"]
    words += [*_origin_options(command), *map(_linux_path, command[1:])]
    with tempfile.TemporaryDirectory(dir=Path.home().parent.parent) as folder:
        Path(folder, "in").write_bytes((input or "").encode() if encoding else input or b"")
        line = shlex.join(words)
        line = f"cd {shlex.quote(_linux_path(folder))} && {line} <in >out 2>errors"
        shell = (ctypes.c_char_p * 4)(b"/bin/sh", b"-c", line.encode(), None)
        code = ctypes.windll.ntdll["__wine_unix_spawnvp"](shell, 1)
        printed = [Path(folder, name).read_bytes() for name in ("out", "errors")]
    printed = [each.decode(encoding) if encoding else each for each in printed]
    done = subprocess.CompletedProcess(command, code, *printed)
    if check:
        done.check_returncode()
    return done


def _run_with_git(command, **options):
    return (_linux_git if command[0] == "git" else _run)(command, **options)


def _start_without_git(process, command, *more, **options):
    if command[0] == "git":
        pytest.skip("needs Git for Windows")
    _start(process, command, *more, **options)


def _refuse_link(target, link, *_, **__):
    if not str(link).endswith("current"):  # pytest's link to its newest folder
        pytest.skip("Wine makes no symbolic links")


def _write_text(path, text, encoding="utf-8", errors="strict", newline=None):
    return path.write_bytes(text.replace("\n", newline or "\n").encode(encoding, errors))


def pytest_configure(config):
    config.addinivalue_line("markers", "no_cover: of pytest-cov, which is not installed here")
    subprocess.run = _run_with_git
    subprocess.Popen.__init__ = _start_without_git
    os.symlink = _refuse_link
    # The tests write and read their samples with these, and mean the bytes that Linux gives.
    Path.write_text = _write_text
    Path.read_text = lambda path, encoding="utf-8", errors=None: _read_text(path, encoding, errors)
