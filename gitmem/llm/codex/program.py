"""Asking Codex's model by running `codex exec`."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gitmem.llm import child
from gitmem.llm.model import Model, Request, TryLater, final_text, safe_detail
from gitmem.llm.route import Route

_ISOLATED = ("--ephemeral", "--skip-git-repo-check", "--ignore-rules", "--sandbox=read-only")
_FEATURES_OFF = (
    "hooks shell_tool unified_exec apps plugins multi_agent view_image image_generation goals "
    "sleep_tool tool_suggest browser_use computer_use memories shell_snapshot "
    "unbounded_connection_retries"
)
_SETTINGS = (
    # Unlike --disable, this form is accepted by a version that lacks the feature.
    *(f"features.{name}=false" for name in _FEATURES_OFF.split()),
    "web_search=disabled",
    "project_doc_max_bytes=0",
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "skills.include_instructions=false",
    "developer_instructions=''",
    "notify=[]",
    "model_reasoning_effort=low",
)
# Some tools come with a model's entry in the catalogue, and no setting removes them.
_NO_TOOLS: dict[str, object] = {
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}


class Codex(Model):
    """Runs `codex exec` once for each reply. It has no limit on a reply's length."""

    def __init__(self, model: str, profile: str, route: Route) -> None:
        self.name = model or "codex"
        self._route = route
        self._flags = [f"--model={model}"] if model else []
        self._flags += [f"--profile={profile}"] if profile else []

    def _reply_to(self, request: Request) -> str:
        with tempfile.TemporaryDirectory(prefix="gitmem-", ignore_cleanup_errors=True) as name:
            folder = Path(name)

            def run(words: Sequence[str], prompt: str = "") -> child.Output:
                environment, deadline = self._route.environment, request.deadline
                return child.run("Codex", ["codex", *words], prompt, folder, environment, deadline)

            catalogue = self._without_tools(run(["debug", "models", "--bundled"]))
            (folder / "models.json").write_text(catalogue, "utf-8")
            (folder / "system").write_text(child.instructions(request), "utf-8", "replace")
            flags = [word for setting in self._settings(folder) for word in ("-c", setting)]
            words = ["exec", "--json", *_ISOLATED, *self._flags, *flags, "-"]
            return self._reply(run(words, child.one_prompt(request.messages)))

    def _settings(self, folder: Path) -> list[str]:
        chosen = self._route.settings
        servers = ",".join(f"{_quoted(name)}={{enabled=false}}" for name in chosen["servers"])
        return [
            *_SETTINGS,
            f"mcp_servers={{{servers}}}",
            f"model_provider={_quoted(chosen['provider'])}",
            f"model_catalog_json={_quoted(folder / 'models.json')}",
            f"model_instructions_file={_quoted(folder / 'system')}",
        ]

    def _without_tools(self, catalogue: child.Output) -> str:
        try:
            models = [model | _NO_TOOLS for model in json.loads(catalogue.stdout)["models"]]
        except (ValueError, LookupError, TypeError):
            raise self._no_answer(catalogue.stderr) from None
        return json.dumps({"models": models})

    def _reply(self, output: child.Output) -> str:
        text, problem = "", output.stderr.strip().rpartition("\n")[2]
        for line in output.stdout.split("\n"):
            with suppress(ValueError, LookupError, TypeError):
                event = json.loads(line)
                if event["type"] == "turn.completed":
                    return final_text(text)
                if event["type"] == "turn.failed":
                    problem = str(event["error"]["message"])
                elif event["item"]["type"] == "agent_message":
                    text = str(event["item"]["text"])
        raise self._no_answer(problem)

    def _no_answer(self, problem: str) -> TryLater:
        deciding = self._route.deciding
        keys = [value for name, value in deciding["variables"].items() if "HOME" not in name]
        keys.append(str(deciding["entry"].get("experimental_bearer_token", "")))
        return child.no_answer("Codex", "codex exec", safe_detail(problem, *keys))


def _quoted(value: object) -> str:
    """As a TOML string."""
    return json.dumps(str(value), ensure_ascii=False)
