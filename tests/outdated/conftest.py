import pytest

from tests.outdated.coding import Code


@pytest.fixture
def code(project_dir, no_worker):
    made = Code(project_dir)
    made.git("checkout", "-q", "-b", "main")
    files = ("src/pool.py", "src/legacy.py", "src/codec.py", "web/gen/api.ts", "web/gen/types.ts")
    made.commit({path: f"def {path[4:8]}():\n    return {path!r}\n" for path in files})
    return made
