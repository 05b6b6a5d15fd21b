"""Installs in DSH: a copy of the plugin where every profile finds it, and one patch row."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from gitmem.errors import InvalidInput
from gitmem.harness.dsh import ADAPTER, plugin
from gitmem.harness.dsh.patch_file import NAME, PatchFile
from gitmem.harness.install import trial
from gitmem.harness.install.plan import Edit, Finding, Plan, read
from gitmem.home.queue import PYTHON_FLAGS

_TITLE = ADAPTER.title
_PATCH = "cordis.patch.yml"
_OLDER = ("dsh-plugin-memory", "dsh-memory-db")
_REINSTALL = "Run `gitmem install dsh`."


def present() -> bool:
    """Whether DSH is on this machine. Its home proves nothing: gitmem keeps memory there too."""
    return bool(shutil.which("dsh")) or (_dsh_home() / "profiles").is_dir()


def install(home: Path) -> Plan:
    """Plan the plugin's files before its row, since DSH may fail to start if they are missing."""
    folder = _folder()
    if any(folder.glob("*")) and not (folder / plugin.INSTALLATION).exists():
        raise InvalidInput(f"{folder} holds another package.", "Remove it, then install again.")
    own_home = None if home.resolve() == _dsh_home().resolve() else str(home)
    first, *others = plugin.copy(folder, own_home)
    edits = [replace(first, what="plugin, with the files beside it"), *others]
    path = _dsh_home() / _PATCH
    patch = PatchFile(path, read(path))
    if not any(other.has_row() for other in _patches()):
        edits.append(Edit(path, patch.content, patch.with_row(), "plugin row"))
    return Plan(edits, list(map(str, _older_plugins())))


def uninstall() -> Plan:
    """Plan the removal of the row, then of the files."""
    folder = _folder()
    edits = []
    for path in _patch_paths():
        content = read(path)
        if content and NAME.encode() in content:
            edits.append(Edit(path, content, PatchFile(path, content).without_row(), "plugin row"))
    installation = folder / plugin.INSTALLATION
    if not installation.exists():
        return Plan(edits)
    others = (path for path in sorted(folder.iterdir()) if path.is_file() and path != installation)
    edits += [Edit(path, read(path), None) for path in others]
    edits.append(Edit(installation, read(installation), None, "plugin, with the files beside it"))
    return Plan(edits, prune=[folder, folder.parent, folder.parent.parent])


def check(home: Path, folder: Path | None = None) -> list[Finding]:
    """Start the child as the plugin does, and look for what would keep DSH from loading it."""
    findings = [_try_child(home), *_older_plugins()]
    if not any(patch.has_row() for patch in _patches()):
        findings.append(Finding(_TITLE, f"No {_PATCH} adds the plugin.", _REINSTALL))
    for patch in _patches():
        if NAME in patch.disabled():
            mend = f"Remove `disabled` from its row in {patch.path}."
            findings.append(Finding(_TITLE, "The plugin is switched off.", mend))
    return findings


def _dsh_home() -> Path:
    return Path(os.environ.get("DSH_HOME", "").strip() or "~/.dsh").expanduser().absolute()


def _folder() -> Path:
    return _dsh_home() / "profiles" / "node_modules" / NAME


def _patch_paths() -> list[Path]:
    return [_dsh_home() / _PATCH, *sorted(_dsh_home().glob(f"profiles/*/{_PATCH}"))]


def _patches() -> Iterator[PatchFile]:
    for path in _patch_paths():
        # A broken profile, which DSH cannot start either, must not block the others.
        with suppress(InvalidInput):
            yield PatchFile(path, read(path))


def _older_plugins() -> Iterator[Finding]:
    """Each plugin that gitmem replaces and that DSH would still load, and how to remove it."""
    clash = "has tools of the same names as gitmem's, so DSH cannot load both."
    off = {name for patch in _patches() for name in patch.disabled()}
    for patch in _patches():
        for row in patch.rows():
            name = str(row.get("name"))
            if any(older in name for older in _OLDER) and str(row.get("id")) not in off:
                mend = f"Remove its row from {patch.path}; its memory is kept."
                yield Finding(_TITLE, f"{name} {clash}", mend)
    for manifest in sorted(_dsh_home().glob("profiles/*/package.json")):
        with suppress(InvalidInput, ValueError, LookupError, TypeError):
            for name in json.loads(read(manifest) or b"")["dsh"]["profile"]["bundles"]:
                if name.rpartition("/")[2] in _OLDER:
                    command = f"dsh plugin --profile {manifest.parent.name} remove {name}"
                    mend = f"Run `{command}`; its memory is kept."
                    yield Finding(_TITLE, f"{name} {clash}", mend)


def _try_child(home: Path) -> Finding:
    try:
        installation = json.loads((_folder() / plugin.INSTALLATION).read_bytes())
        python, used = installation["python"], Path(installation["home"] or _dsh_home())
    except (OSError, ValueError, LookupError, TypeError):
        return Finding(_TITLE, f"The plugin in {_folder()} is missing or damaged.", _REINSTALL)
    if used.resolve() != home.resolve():
        return Finding(_TITLE, f"The plugin uses the memory in {used}, not {home}.", _REINSTALL)
    child = [python, *PYTHON_FLAGS, "-m", "gitmem.harness.dsh", str(used)]
    try:
        trial.ask(child, {"id": 1, "method": "ping", "params": {}}, "result")
    except trial.TrialFailed as error:
        return Finding(_TITLE, f"The plugin cannot start gitmem: {error}", _REINSTALL)
    if Plan(plugin.copy(_folder(), installation["home"], python)).changes:
        detail = "The plugin's files are not this version's."
        return Finding(_TITLE, detail, _REINSTALL, lambda: plugin.refresh(_folder()))
    return Finding(_TITLE, "The plugin starts gitmem.")
