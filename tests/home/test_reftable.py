"""The fixtures are the `reftable` folders of repositories that Git 2.56 made."""

import shutil

import pytest

from gitmem.home.checkout import position
from tests.support import FIXTURES


def checkout(folder, fixture):
    shutil.copytree(FIXTURES / "reftable" / fixture, folder / ".git" / "reftable")
    (folder / ".git" / "HEAD").write_text("ref: refs/heads/.invalid\n")
    return str(folder)


@pytest.mark.parametrize(
    ("fixture", "branch"), [("branch", "feat/退款"), ("sha256", "b8"), ("detached", "")]
)
def test_the_branch_is_read_from_the_newest_table_that_has_head(tmp_path, fixture, branch):
    found = position(checkout(tmp_path, fixture))
    assert (found.branch, len(found.commit)) == (branch, 40 if fixture == "branch" else 64)


def test_a_table_that_is_cut_short_or_gone_gives_no_branch(tmp_path):
    folder = checkout(tmp_path, "branch")
    [table] = tmp_path.glob(".git/reftable/*.ref")
    for length in (64, 30, 3):
        table.write_bytes(table.read_bytes()[:length])
        assert position(folder) == ("", "")
    table.unlink()
    assert position(folder) == ("", "")
