import json
import sys
from pathlib import Path

import pytest

from gitmem.errors import InvalidInput
from gitmem.harness.dsh import installer
from gitmem.harness.install.plan import apply
from gitmem.harness.tools import TOOLS


@pytest.fixture
def dsh_home(tmp_path, monkeypatch):
    folder = tmp_path / "深度 求索"
    folder.mkdir()
    monkeypatch.setenv("DSH_HOME", str(folder))
    return folder


@pytest.fixture
def plugin(dsh_home):
    return dsh_home / "profiles" / "node_modules" / "gitmem"


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def noted(plugin):
    return json.loads((plugin / "installation.json").read_bytes())


def problems(home):
    return [finding for finding in installer.check(home) if finding.mend]


def test_installing_twice_changes_nothing_and_uninstalling_leaves_nothing(dsh_home, plugin):
    assert not installer.uninstall().changes
    apply(installer.install(dsh_home))
    assert [tool["name"] for tool in noted(plugin)["tools"]] == [tool.name for tool in TOOLS]
    assert not installer.install(dsh_home).changes
    assert not problems(dsh_home)
    apply(installer.uninstall())
    assert not list(dsh_home.iterdir())


def test_the_row_never_names_missing_files(dsh_home):
    patch = dsh_home / "cordis.patch.yml"
    install = installer.install(dsh_home)
    assert install.changes[-1].path == patch
    apply(install)
    assert installer.uninstall().changes[0].path == patch


def test_gitmems_home_may_differ_from_dshs(dsh_home, plugin, home):
    apply(installer.install(home))
    assert noted(plugin)["home"] == str(home)
    assert not problems(home)
    assert str(home) in problems(dsh_home)[0].detail


def test_dshs_home_is_found_without_the_variable(monkeypatch, home):
    monkeypatch.delenv("DSH_HOME", raising=False)
    assert installer.install(home).changes[-1].path == Path.home() / ".dsh" / "cordis.patch.yml"


def test_a_row_moved_to_one_profile_is_not_doubled_and_is_removed(dsh_home):
    patch = dsh_home / "profiles" / "web" / "cordis.patch.yml"
    put(patch, "- insert:\n  - {id: gitmem, name: gitmem}\n")
    apply(installer.install(dsh_home))
    assert not (dsh_home / "cordis.patch.yml").exists()
    apply(installer.uninstall())
    assert patch.read_text() == "[]\n"


def test_a_broken_patch_file_or_a_strangers_package_stops_the_install(dsh_home, plugin):
    put(dsh_home / "cordis.patch.yml", "- {id: a\n")
    with pytest.raises(InvalidInput, match=r"cordis\.patch\.yml is not valid YAML"):
        installer.install(dsh_home)
    put(plugin / "package.json", "{}")
    with pytest.raises(InvalidInput, match="another package"):
        installer.install(dsh_home)
    assert not installer.uninstall().changes


def test_older_plugins_are_named_with_the_way_to_remove_them(dsh_home):
    profile = dsh_home / "profiles" / "web"
    bundles = {"dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "dsh-memory-db"]}}}
    put(profile / "package.json", "\ufeff" + json.dumps(bundles))
    row = "- insert: [{id: memory, name: '@deepseek-ai/dsh-plugin-memory'}]\n"
    put(profile / "cordis.patch.yml", row)
    by_row, by_bundle = installer.install(dsh_home).notes
    assert "dsh-plugin-memory" in by_row and str(profile / "cordis.patch.yml") in by_row
    assert "dsh plugin --profile web remove dsh-memory-db" in by_bundle

    put(profile / "cordis.patch.yml", row + "- {id: memory, disabled: true}\n")
    assert installer.install(dsh_home).notes == [by_bundle]


def test_the_doctor_finds_what_broke_later(dsh_home, plugin):
    apply(installer.install(dsh_home))
    put(plugin / "retired.js", "")
    (stale,) = problems(dsh_home)
    stale.fix()
    assert not (plugin / "retired.js").exists()

    put(plugin / "installation.json", json.dumps(noted(plugin) | {"python": sys.executable + "x"}))
    put(dsh_home / "cordis.patch.yml", "- insert: [{id: gitmem, name: gitmem, disabled: true}]")
    gone, off = problems(dsh_home)
    assert "cannot start gitmem" in gone.detail
    assert "switched off" in off.detail
