"""What programs see when they run gitmem. After a deliberate change, `python -m tests.behaviour`.

One tour runs every command, and notes the exit codes, the keys of the JSON, the web routes, and
the state files and jobs that are written on the way. It imports no module of gitmem's by name.
"""

import io
import json
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import httpx
from filelock import FileLock

from tests.chat_server import ChatServer
from tests.support import FIXTURES, git

PINNED = FIXTURES / "behaviour.txt"
PROGRAM = (sys.executable, "-P", "-m", "gitmem")
FACT = "Staging deploys go through the zephyr bastion"
TOPIC = {"scope": "project", "name": "deploys", "content": FACT, "quote": FACT}
UNFOUNDED = {**TOPIC, "name": "logs", "content": "Logs are in Loki", "quote": "Logs are in Loki"}
REPLY = {"topics": [TOPIC, UNFOUNDED]}
# Each page, with the values of `do` that its forms send.
PAGES = {
    "": "",
    "timeline": "",
    "review": "",
    "commit?rev={commit}": "",
    "revert?rev={commit}": "revert",
    "notes": "",
    "profile": "save",
    "daily": "add",
    "note?scope=project&name=caching": "pin move forget restore",
    "edit?scope=project&name=caching": "save preview",
    "conflict?scope=project&name={copy}": "resolve",
    "conversations": "delete",
    "exchange?id={exchange}": "save delete",
    "add": "add",
    "titles": "",
    "import": "import",
    "export": "",
    "dedupe": "dedupe",
    "clear": "clear",
    "status": "switch sync why",
    "check": "",
}
_VARYING = {
    r"\b\d{4}-\d\d-\d\d\b": "DATE",
    r"\b\d{20}\b": "TIME",
    r"\b[0-9a-f]{16,}\b": "ID",
    r"\b\d+-\d+(?=\.json)": "INODE",
}


def _general(name):
    for pattern, placeholder in _VARYING.items():
        name = re.sub(pattern, placeholder, name)
    return name


def _keys(value, path=""):
    """The path of each key in a JSON value, such as `.commits[].id`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield (inside := f"{path}.{'PATH' if os.path.isabs(key) else _general(key)}")
            yield from _keys(inner, inside)
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(inner, f"{path}[]")


class Tour:
    def __init__(self, folder):
        self.folder = folder
        self.state = folder / "home" / "gitmem"
        self.lines = set()

    def call(self, words):
        """As `python -m gitmem`, but in this process, which is many times quicker."""
        out = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
        with (
            mock.patch.multiple(sys, argv=["gitmem", *words], stdin=io.StringIO()),
            redirect_stdout(out),
            redirect_stderr(io.StringIO()),
        ):
            try:
                runpy.run_module("gitmem", run_name="__main__")
            except SystemExit as stop:
                out.seek(0)
                return stop.code or 0, out.read()
        raise AssertionError(f"{words} gave no exit code")

    def run(self, line, **values):
        """Run a command with `--json`, and return what it printed."""
        words = [word.format(**values) for word in shlex.split(line)]
        code, printed = self.call([*words, "--json"])
        result = json.loads(printed or "null")
        self.lines.add(f"exit {line}: {code}")
        self.lines |= {f"json {words[0]} {key}" for key in _keys(result)}
        self.note_state()
        return result

    def spawn(self, line, stdin):
        """For the commands that read standard input and end the process themselves."""
        done = subprocess.run([*PROGRAM, *line.split()], input=stdin.encode(), capture_output=True)
        self.note_state()
        return done

    def hook(self, event, **fields):
        payload = {"hook_event_name": event, "session_id": "s1", "cwd": os.getcwd(), **fields}
        done = self.spawn("hook claude-code", json.dumps(payload))
        self.lines.add(f"exit hook claude-code < {event}: {done.returncode}")
        self.lines |= {f"json hook {key}" for key in _keys(json.loads(done.stdout or "{}"))}

    def note_state(self):
        for path in self.state.rglob("*"):
            name = _general(path.relative_to(self.state).as_posix())
            # A cache is rebuilt when it is missing, and a lock file holds nothing.
            if path.is_dir() or name.startswith("cache/") or name.endswith((".lock", ".claim")):
                continue
            self.lines.add(f"state {name}")
            if (data := path.read_bytes()).startswith(b"{"):
                value, _ = json.JSONDecoder().raw_decode(data.decode())  # the log has one a line
                self.lines |= {f"state {name} {key}" for key in _keys(value)}

    def notes(self):
        self.run("write caching 'Redis keys expire after 15 minutes.' --tag redis")
        self.run("write caching 'Redis keys expire after 30 minutes.'")
        self.run("write style 'Answer briefly.' --scope global --pin")
        self.run("write wrong 'The API listens on 80.'")
        for line in ("move wrong port", "forget port", "undo", "revert HEAD"):
            self.run(f"{line} --dry-run")
            self.run(line)
        self.run("restore caching --at HEAD~5 --dry-run")
        self.run("restore caching --at HEAD~5")
        self.run("daily 'Dropped RabbitMQ.'")
        self.run("profile --section work --add 'Maintains the billing service'")
        for line in ("profile", "read caching", "list", "search redis", "log", "show HEAD"):
            self.run(line)
        self.run("diff HEAD~1 HEAD")
        self.run("blame caching")
        self.run("review")
        self.run("why 'When do Redis keys expire?'")
        self.run("why 'Rename the keys of this dict'")
        for name in ("tests", "tests-again"):
            self.run("write {name} 'Run the tests with pytest, never nose.'", name=name)
        for line in ("dedupe", "dedupe --dry-run", "dedupe --yes"):
            self.run(line)

    def session(self, model):
        self.run("config hook_timeout_ms 60000")
        for key, value in model.settings.items():
            self.run("config {key} {value}", key=key, value=value)
        self.hook("SessionStart", source="startup")
        prompt = f"{FACT}. When do Redis keys expire?"
        self.hook("UserPromptSubmit", prompt=prompt, prompt_id="t1", session_title="Deploys")
        self.hook("Stop", last_assistant_message="Noted.", prompt_id="t1")
        self.hook("SessionEnd", reason="clear")
        self.hook("SessionStart", source="clear", session_id="s2")
        for line in ("why", "extract --dry-run", "extract", "flush"):
            self.run(line)
        self.run("config llm.provider --unset")

    def archive(self):
        (hit,) = self.run("search zephyr --scope archive")["results"]
        exchange = hit["id"].removeprefix("archive:")
        self.run("annotate archive:{id} 'Still true.'", id=exchange)
        self.run("read archive:{id}", id=exchange)
        self.run("export")
        self.run("export -o ../export.json")
        self.run("import ../export.json")
        (self.folder / "fonts.md").write_text("Headings are set in Inter.\n")
        self.run("import ../fonts.md --dry-run")
        self.run("import ../fonts.md")
        return exchange

    def sync(self):
        """Returns the name of the conflict copy that it leaves."""
        remote = str(self.folder / "remote.git")
        git(self.folder, "init", "-q", "--bare", "--template=", remote)
        git(self.folder, "init", "-q", "--template=", "laptop")
        laptop = ["-C", "../laptop", "--home", "../laptop-home"]
        self.run("write queue 'Jobs run on RabbitMQ.'")
        self.run("sync {remote} --scope project --branch shop", remote=remote)
        for line in (
            "sync ../remote.git --scope project --branch shop",
            "write queue 'Jobs run on Kafka.'",
            "sync",
        ):
            assert self.call([*laptop, *shlex.split(line)])[0] == 0, line
        self.run("write queue 'Jobs run on PostgreSQL.'")
        (copy,) = self.run("sync")["roots"][0]["conflicts"]
        self.run("status")
        self.run("sync {remote} --scope all", remote=remote)
        self.run("resolve queue --dry-run")
        return copy.removesuffix(".md")

    def web(self, **values):
        command = [*PROGRAM, "web", "--no-open", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                printed = json.loads("".join(iter(server.stdout.readline, "}\n")) + "}")
                self.lines |= {f"json web {key}" for key in _keys(printed)}
                self._visit(printed["url"], values)
            finally:
                server.terminate()

    def _visit(self, url, values):
        origin = {"origin": url.partition("/?")[0]}
        with httpx.Client(headers=origin, trust_env=False, timeout=60) as client:
            self.lines.add(
                f"route GET / without the token: {client.get(origin['origin']).status_code}"
            )
            client.base_url = client.get(url, follow_redirects=True).url
            for page in (*PAGES, "static/page.js", "missing"):
                for method in ("GET", "HEAD", "PUT"):
                    status = client.request(method, page.format(**values)).status_code
                    self.lines.add(f"route {method} /{page}: {status}")
            # With no fields and no query, so that a form changes nothing that another needs.
            for page, forms in PAGES.items():
                path = page.partition("?")[0]
                for form in (*forms.split(), "missing"):
                    answer = client.post(path, data={"do": form})
                    is_known = answer.status_code != 405 and "no such form" not in answer.text
                    self.lines.add(
                        f"route POST /{path} do={form}: {'known' if is_known else 'refused'}"
                    )

    def set_up(self):
        self.run("install")  # finds no harness
        for line in ("install codex --dry-run", "install codex --no-capture", "uninstall codex"):
            self.run(line)
        for line in ("demo", "status", "config", "path", "disable", "enable"):
            self.run(line)
        self.run("relocate --to home")
        self.run("relocate --to project")
        for line in ("mcp", "hook claude-code", "hook missing"):
            self.lines.add(f"exit {line} < nothing: {self.spawn(line, '').returncode}")
        self.run("doctor")  # lists those hooks' failures
        self.run("doctor --fix")

    def jobs(self):
        shutil.copy(self.folder / "export.json", ".dsh/memory-db/memory.json")
        self.run("config sync.auto true")
        self.run("write fonts 'Headings are set in Lato.'")
        self.run("flush")

    def mistakes(self):
        for line in (
            *(f"{name} missing" for name in ("read", "forget", "blame", "resolve", "config")),
            *(f"{name} missing" for name in ("show", "diff", "revert", "import", "purge")),
            "move missing other",
            "restore caching --at missing",
            "annotate archive:missing Note",
            "search redis --since missing",
            "search missing",
            "log --since missing",
            "write ../outside Text",
            "config max_relevant many",
            "sync ../missing.git --scope project",
            "export -o ../missing/export.json",
            "missing",
            "install missing",
            "list --scope missing",
            "annotate archive:missing",
            "config --unset",
            *("write", "read", "forget", "move", "daily", "search", "revert", "restore", "purge"),
        ):
            self.run(line)
        for name in re.findall(r"^  ([a-z]+)  ", self.call(["--help"])[1], re.M):
            for flag in ("--help", "--missing") if name != "hook" else ("--help",):
                self.lines.add(f"exit {name} {flag}: {self.call([name, flag])[0]}")
        for words in ([], ["--help"], ["--version"]):
            self.lines.add(f"exit {' '.join(['gitmem', *words])}: {self.call(words)[0]}")

    def everything(self, model):
        self.notes()
        self.session(model)
        exchange = self.archive()
        self.set_up()
        copy = self.sync()
        self.jobs()
        self.web(commit=self.run("log caching")["commits"][0]["id"], exchange=exchange, copy=copy)
        for line in ("purge fonts", "purge fonts --dry-run", "purge fonts --yes"):
            self.run(line)
        self.mistakes()
        self.run("flush")


def observed():
    """One line for each thing seen on the tour."""
    # A worker that the tour started may still be on its way out.
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with scratch as temporary, ChatServer([REPLY]) as model:
        tour = Tour(folder := Path(temporary).resolve())
        # The installers must find no harness, and no settings, of whoever runs this.
        (folder / "bin").mkdir()
        for program in ("git", "sh"):
            (folder / "bin" / program).symlink_to(shutil.which(program))
        alone = {"HOME": folder / "user", "PATH": folder / "bin", "GITMEM_HOME": folder / "home"}
        alone = {name: str(path) for name, path in alone.items()} | {"GIT_CONFIG_NOSYSTEM": "1"}
        (folder / "user").mkdir()
        tour.state.mkdir(parents=True, mode=0o700)
        git(folder, "init", "-q", "--template=", "shop")
        # With the worker's lock held, jobs stay in the queue until `flush`.
        with (
            mock.patch.dict(os.environ, alone, clear=True),
            chdir(folder / "shop"),
            FileLock(tour.state / "worker.lock"),
        ):
            tour.everything(model)
    return "".join(f"{line}\n" for line in sorted(tour.lines))


if __name__ == "__main__":
    PINNED.write_text(observed(), encoding="utf-8", newline="\n")
