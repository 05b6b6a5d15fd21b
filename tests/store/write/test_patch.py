import difflib
import random

import pytest

from gitmem.store.history.changes import Diff
from tests.support import git


@pytest.mark.parametrize("seed", range(30))
def test_a_patch_is_a_unified_diff(seed):
    chance = random.Random(seed)
    old = [f"line {n}\n" for n in range(chance.choice([0, 1, 40, 40, 40]))]
    new = list(old)
    for n in range(chance.randrange(5)):
        at = chance.randint(0, len(new))
        new[at : at + chance.randrange(3)] = [f"new {n}\n"] * chance.randrange(3)
    patch = Diff("project", "a.md", "".join(old), "".join(new)).patch
    assert patch == "".join(difflib.unified_diff(old, new, "a/a.md", "b/a.md"))


def test_a_patch_of_many_shuffled_repetitive_lines_applies(tmp_path):
    rows = [f"- item {n % 150}\n" for n in range(40_000)]
    before, after = "".join(rows), "".join(random.Random(1).sample(rows, len(rows)))
    (tmp_path / "a.md").write_bytes(before.encode())
    (tmp_path / "patch").write_bytes(Diff("project", "a.md", before, after).patch.encode())
    git(tmp_path, "apply", "patch")
    assert (tmp_path / "a.md").read_text() == after
