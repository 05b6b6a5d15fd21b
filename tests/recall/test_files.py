"""Which topics come with a file, and that the file hook's early exit never hides one."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gitmem import InvalidInput, Memory
from gitmem.formats import mentions, path_rules
from gitmem.harness import registry, tools
from gitmem.home import FILE_TABLES, config, failures
from gitmem.home.project import Project
from gitmem.recall import budget, file_table, inject
from gitmem.recall.file_table import Row, Table
from tests.support import git

NOTE = "web/gen/** is generated, run `make client`."
FILE = "web/gen/api.ts"
pytestmark = pytest.mark.usefixtures("no_worker")


@pytest.fixture
def opened(project_dir):
    """Does what the hook does, and gives the names of the topics that came."""

    def run(*files, session="s", cwd=project_dir):
        time.sleep(0.025)  # no table is saved within a clock tick of a change
        project, files = Project(cwd), list(map(str, files))
        run.was_quiet = file_table.is_quiet(project.home.dir, str(cwd), session, files)
        if run.was_quiet:
            return []
        run.recall = inject.for_files(project, session, str(cwd), files)
        assert not failures.recent(project.home)
        return [
            hit.id if hit.scope == "project" else f"{hit.scope}:{hit.id}" for hit in run.recall.hits
        ]

    return run


@pytest.mark.parametrize(
    ("paths", "text", "matched", "unmatched"),
    [
        (["web/gen/**"], "", ["web/gen/a/b.ts", "web\\gen\\b.ts", "Web/Gen/b"], ["x/web/gen/b"]),
        (["db"], "", ["db/pool.py", "./x/../db/a"], ["dbx/a.py", "src/db/a.py", "../db/a"]),
        (["*.sql"], "", ["a.sql", "db/a.sql"], ["a.sqlite", "/elsewhere/a.sql"]),
        (["src/**/*.{ts,tsx}"], "", ["src/a.ts", "src/b/c.tsx"], ["src/a.js", "a.ts"]),
        (["**/test_?.py", "/ci/"], "", ["a/test_b.py", "ci/run"], ["a/test_bc.py"]),
        (["README.md"], "", ["README.md"], ["docs/README.md"]),
        ([], NOTE, [FILE], ["web/app.ts"]),
        ([], "See **billing_rules.py**.", ["a/billing_rules.py"], ["old_billing_rules.py"]),
        ([], "Fixed in db/pool.py:42", ["src/db/pool.py"], ["web/pool.py", "db/pool.pyi"]),
        ([], "index.ts, README.md, __init__.py", ["README.md"], ["a/index.ts", "a/__init__.py"]),
        ([], "src/index.ts is the entry", ["src/index.ts"], ["packages/a/src/index.ts"]),
        ([], "Code is in src/ and src/**, as *.py and Node.js", [], ["src/a.py", "lib/node.js"]),
        ([], "Leave db/migrations/ and/or web/db", ["db/migrations/1.sql"], ["web/db/a", "and/a"]),
        (
            [],
            "改ledger.py前，看 文档/说明.md。",
            ["a/ledger.py", "文档/说明.md"],
            ["说明.md"],
        ),
        ([], "修改文档/说明.md之前先看部署手册.md", ["文档/说明.md", "a/部署手册.md"], ["手册.md"]),
        ([], "别动src/pages/首页.vue的轮播", ["src/pages/首页.vue"], ["src/pages/a.vue"]),
        ([], "web/gen/下的.ts文件和`修改记录.md`", ["web/gen/a.ts", "修改记录.md"], ["记录.md"]),
        ([], "app/(shop)/[id]/page.tsx", ["app/(shop)/[id]/page.tsx"], ["app/page.tsx"]),
        ([], r"`docs/a b.md`, src\Db\Pool.cs", ["docs/a b.md", "src/Db/Pool.cs"], []),
        ([], "https://example.com/lib/tool.js", [], ["lib/tool.js"]),
        ([], "/etc/app/x.conf, not /tmp/", ["/etc/app/x.conf"], ["etc/app/x.conf", "/tmp/a"]),
        ([], "top.cfg has the ports", ["top.cfg"], ["sub/top.cfg"]),
    ],
)
def test_which_files_a_topic_is_about(paths, text, matched, unmatched, project_dir):
    (project_dir / "top.cfg").touch()
    rules = path_rules.of_topic(paths, mentions.paths(text), is_global=False)
    table = Table.of([str(project_dir)], (Row(rule, "topic") for rule in rules))
    assert [f for f in matched + unmatched if table.about(str(project_dir), f)[1]] == matched


def test_a_topic_comes_once_and_again_after_a_change_or_a_compaction(opened, memory, project):
    memory.write("client", NOTE)
    assert opened(FILE) == ["client"] and f"> {NOTE}" in opened.recall.text
    assert opened("web/gen/other.ts") == [] and opened.was_quiet
    assert opened(FILE, session="s/helper") == ["client"]
    memory.write("client", "It takes a minute.", append=True)
    assert opened(FILE) == ["client"]
    memory.undo()
    assert opened(FILE) == ["client"]
    inject.reset(project, "s")
    assert opened(FILE) == ["client"]


def test_prompts_and_files_share_their_once(opened, memory, project):
    memory.write("client", NOTE)
    memory.write("money", "Amounts in ledger.py are cents.", pinned=True)
    prompt = "How do I make the generated client?"
    assert "cents" in inject.entry(project, "s") and inject.relevant(project, "s", prompt).hits
    assert opened(FILE, "ledger.py") == []
    assert opened(FILE, "ledger.py") == [] and opened.was_quiet
    assert opened(FILE, session="t") and not inject.relevant(project, "t", prompt).hits


def test_each_file_gets_its_part_of_a_long_topic_within_the_light_budget(opened, memory, project):
    filler = "\n".join(f"- Remark {n} says nothing that matters here." for n in range(150))
    memory.write("traps", f"{filler}\n- alpha.py hangs.\n{filler}\n- omega.py leaks.\n{filler}")
    config.change(project, "budget.light_tokens", 200)
    for file, trap in (("alpha.py", "hangs"), ("omega.py", "leaks")):
        assert opened(file) == ["traps"] and trap in opened.recall.text
        assert budget.tokens(opened.recall.text) <= 200
    assert opened("alpha.py", "omega.py") == []


def test_the_narrowest_paths_come_first_and_the_rest_with_the_next_call(opened, memory, project):
    memory.write("named", f"Mind {FILE}.")
    memory.write("exact", "Exact.", paths=[FILE])
    memory.write("wide", "Wide.", paths=["web"])
    config.change(project, "max_relevant", 2)
    assert [opened(FILE) for _ in range(3)] == [["exact", "wide"], ["named"], []]


def test_what_never_comes_with_a_file(opened, memory, project):
    memory.write("expired", NOTE, expires="2020-01-01")
    memory.write("struck", f"Old.\n\n- ~~{NOTE}~~\n\n<private>{FILE}</private>")
    memory.write("elsewhere", "See package.json.", scope="global")
    memory.daily(f"Touched {FILE} today.")
    folder = Path(project.root("project").dir)
    (folder / "struck.conflict-0123abcd.md").write_text(NOTE, encoding="utf-8")
    for number in range(4):
        (folder / f"passing{number}.md").write_text(f"See README.md, {number}.", encoding="utf-8")
    assert opened(FILE, "README.md", "package.json") == []
    found = [(hit.kind, hit.id) for hit in memory.search(path=FILE)]
    assert [kind for kind, _ in found] == ["topic", "daily"] and found[0][1] == "expired"
    assert len(memory.search(path="README.md")) == 4


def test_every_way_in_which_a_note_arrives_outdates_the_table(opened, memory, project, tmp_path):
    def is_quiet():
        return opened(FILE) == [] and opened(FILE) == [] and opened.was_quiet

    assert is_quiet()
    memory.write("deep/first", f"1. {NOTE}")
    assert opened(FILE) == ["deep/first"] and is_quiet()
    (Path(project.root("project").dir) / "deep/typed.md").write_text(f"2. {NOTE}")
    assert opened(FILE) == ["deep/typed"] and is_quiet()
    (Path(project.root("project").dir) / "deep/typed.md").write_text(f"3. {NOTE}")
    inject.relevant(project, "s", "Something else entirely")
    assert opened(FILE) == ["deep/typed"] and is_quiet()

    git(tmp_path, "init", "-q", "--bare", "remote.git")
    other = Memory(tmp_path, tmp_path / "other-home")
    other.write("synced", f"4. {NOTE}", scope="global")
    for machine in (other, memory):
        machine.sync(str(tmp_path / "remote.git"))
    assert opened(FILE) == ["global:synced"] and is_quiet()

    Path(project.team_root.dir).mkdir(parents=True)
    Path(project.team_root.dir, "pulled.md").write_text(f"5. {NOTE}")
    assert opened(FILE) == ["team:pulled"] and is_quiet()

    for switch in ("enable_file_recall", "enabled"):
        config.change(project, switch, False)
        memory.write(switch, f"{switch}. {NOTE}")
        assert is_quiet()
        config.change(project, switch, True)
        assert opened(FILE) == [switch]


def test_a_shared_topic_comes_once_and_both_versions_if_they_differ(opened, memory):
    memory.write("client", NOTE)
    memory.share("client")
    assert opened(FILE) == ["client"] and opened(FILE) == [] and opened.was_quiet
    memory.write("client", "Generate nothing by hand.")
    assert sorted(opened(FILE, session="t")) == ["client", "team:client"]


def test_worktrees_subfolders_and_links(opened, memory, project_dir, tmp_path):
    memory.write("client", NOTE)
    git(project_dir, "commit", "-qm", "First", "--allow-empty")
    (project_dir / "web").mkdir()
    (tmp_path / "link").symlink_to(project_dir)
    assert opened("gen/api.ts", session="1", cwd=project_dir / "web") == ["client"]
    assert opened(tmp_path / "link" / FILE, session="2") == ["client"]
    assert opened(tmp_path / "beside" / FILE, tmp_path / "shop2" / FILE) == []
    for number, tree in enumerate((tmp_path / "beside", project_dir / "trees/inside")):
        git(project_dir, "worktree", "add", "-q", "--detach", tree)
        assert opened(tree / FILE, session=f"a{number}") == ["client"]
        assert opened(FILE, session=f"b{number}", cwd=tree) == ["client"]


def test_a_purge_leaves_no_trace_and_a_damaged_table_is_replaced(opened, memory, project):
    memory.write("client", "Mind zanzibar/Quokka.py.")
    opened("other.py")
    (table,) = Path(project.home.state(*FILE_TABLES)).iterdir()
    table.write_bytes(table.read_bytes()[:-9])
    assert opened("zanzibar/Quokka.py") == ["client"] and b"quokka" in table.read_bytes()
    memory.purge("client")
    left = [path for path in Path(project.home.dir).rglob("*") if path.is_file()]
    assert [path for path in left if b"quokka" in path.read_bytes().lower()] == []


def test_search_and_why(opened, memory, project_dir, gitmem):
    memory.write("client", NOTE)
    memory.write("types", "Dates are strings.", paths=["*.ts"])
    (project_dir / "web").mkdir()
    listed = gitmem("search", "--path", "gen/api.ts", "--json", cwd=project_dir / "web").stdout
    assert [hit["id"] for hit in json.loads(listed)["results"]] == ["types", "client"]
    assert [hit.id for hit in memory.search("dates", path=project_dir / FILE)] == ["types"]
    assert (
        memory.search(path=FILE, scope="global")
        == memory.search(path=FILE, until="2020-01-01")
        == []
    )
    assert "make client" in tools.call(memory, "memory_search", {"path": FILE})
    with pytest.raises(InvalidInput, match="not a file's name"):
        memory.search(path="")
    opened(FILE)
    assert f"project client ({FILE}: its text names web/gen)" in gitmem("why").stdout
    inject.relevant(memory.project, "s", "Next")
    assert memory.why().file_hits == ()


def test_parallel_hooks_give_a_topic_once_and_then_load_almost_nothing(memory, project):
    memory.write("client", NOTE)
    config.change(project, "hook_timeout_ms", 60_000)
    payload = {"hook_event_name": "PostToolUse", "session_id": "s", "cwd": project.dir}
    payload |= {"tool_name": "Read", "tool_input": {"file_path": os.path.join(project.dir, FILE)}}
    command = [sys.executable, "-P", "-Ximporttime", "-m", "gitmem", "hook", "claude-code"]

    def hook(_=None):
        return subprocess.run(command, input=json.dumps(payload), capture_output=True, text=True)

    with ThreadPoolExecutor(4) as pool:
        assert sum(NOTE in done.stdout for done in pool.map(hook, range(4))) == 1
    hook()
    loaded = {line.rpartition("|")[2].strip() for line in hook().stderr.splitlines()}
    assert "gitmem.recall.file_table" in loaded
    assert not loaded & {"sqlite3", "gitmem.home.project", "gitmem.archive.filters"}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sed -n '1,80p' a.py && nl -ba 'b c.py' | head -n 5", ["a.py", "b c.py"]),
        ("grep -n '<<' src/app.py", ["src/app.py"]),
        ("(cd web && cat a.js); cat src/app.py", ["web/a.js", "src/app.py"]),
        ("cat > a.py <<E\ncat b.py\nE", ["a.py"]),
        ("cd web; LC_ALL=C /bin/cat gen/a.ts /etc/b", ["web/gen/a.ts", "/etc/b"]),
        ('bash -lc "rg -n pool.py db/a.py"', ["db/a.py"]),
        (r"Get-Content -Path src\a.cs", [r"src\a.cs"]),
        ("cat > a.py <<'EOF'\ncat b.py\nEOF", ["a.py"]),
        ("ls a.py; git add b.py; echo 'cat c.py'; cat 'open", []),
        ("*** Begin Patch\r\n*** Update File: a.py\r\n*** Move to: b.py\r\n+x", ["a.py", "b.py"]),
        ("cd web && apply_patch <<'E'\n*** Begin Patch\n*** Delete File: a.ts", ["web/a.ts"]),
    ],
)
def test_the_files_of_a_codex_command(command, files):
    payload = {"tool_name": "Bash", "tool_input": {"command": command}}
    assert registry.adapter("codex").files(payload) == files
