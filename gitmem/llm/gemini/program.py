"""Asking Gemini CLI's model by running `gemini -p`."""

import json
import re
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from gitmem.formats.text import decode_lenient
from gitmem.home import disk, lock
from gitmem.home.project import Home
from gitmem.llm import child
from gitmem.llm.gemini import session_route
from gitmem.llm.model import Model, Request, final_text, safe_detail
from gitmem.llm.route import Route

_ISOLATED = ("--extensions=none", "--allowed-mcp-server-names=none")
_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "tools": {"core": [], "sandbox": False, "discoveryCommand": ""},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
    "context": {"includeDirectoryTree": False},
}
_KEY_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN")


class Gemini(Model):
    """Runs `gemini` once for each reply. It has no limit on a reply's length."""

    def __init__(self, model: str, route: Route, home: Home) -> None:
        self.name = model or "flash"
        self._route = route
        # Always the same folder, because Gemini CLI lists every folder that it has run in.
        self._folder = Path(home.state("cache", "gemini")).resolve()

    def _reply_to(self, request: Request) -> str:
        command = ["gemini", f"--model={self.name}", "--output-format=json", *_ISOLATED, "-p", ""]
        # Even without tools, an @path in a conversation would get that file read and sent.
        prompt = child.one_prompt(request.messages).replace("@", "\\@")
        (self._folder / ".gemini").mkdir(parents=True, exist_ok=True)
        seconds = max(request.deadline - time.monotonic(), 0)
        with (
            lock.held(f"{self._folder}.lock", seconds, "Gemini CLI is still being asked."),
            tempfile.TemporaryDirectory(prefix="gitmem-", ignore_cleanup_errors=True) as scratch,
        ):
            environment = self._prepare(Path(scratch), child.instructions(request))
            try:
                output = child.run(
                    "Gemini CLI", command, prompt, self._folder, environment, request.deadline
                )
            finally:
                self._delete_transcripts()
        # The model sees those backslashes and may copy them, doubled inside JSON.
        return re.sub(r"\\{1,2}@", "@", self._reply(output))

    def _prepare(self, scratch: Path, system: str) -> dict[str, str]:
        """Write the call's files, and return its environment."""
        settings = _SETTINGS | {"security": {"auth": dict(self._route.settings)}}
        (self._folder / ".gemini/settings.json").write_text(json.dumps(settings), "utf-8")
        # Otherwise a .env further up would add to the route.
        (self._folder / ".gemini/.env").touch()
        (scratch / "system").write_text(system, "utf-8", "replace")
        return {
            **self._route.environment,
            # After a failure, Gemini CLI saves the whole request in the temporary folder.
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch)),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",  # or the settings above are ignored
            "GEMINI_CLI_NO_RELAUNCH": "true",
            "GEMINI_SANDBOX": "false",
            "GEMINI_SYSTEM_MD": str(scratch / "system"),
        }

    def _delete_transcripts(self) -> None:
        """No flag turns them off, and a purge would not reach them."""
        user_folder = Path(session_route.user_folder(self._route.environment))
        for marker in user_folder.glob("tmp/*/.project_root"):
            owner = decode_lenient(disk.read(str(marker))).strip()
            if Path(owner) == self._folder:
                shutil.rmtree(marker.parent, ignore_errors=True)

    def _reply(self, output: child.Output) -> str:
        problem = output.stderr.strip().rpartition("\n")[2]
        # A failure's JSON comes on stderr, after any warnings.
        for text in output:
            with suppress(ValueError, LookupError, TypeError):
                answer = json.loads(text[f"\n{text}".rindex("\n{\n") :])
                if "error" not in answer:
                    return final_text(str(answer["response"]))
                problem = str(answer["error"]["message"])
        keys = (self._route.environment.get(name, "") for name in _KEY_VARIABLES)
        raise child.no_answer("Gemini CLI", "gemini -p", safe_detail(problem, *keys))
