"""What the DSH tests share: its patch file, and its web profile on a sealed-off machine."""

import json
import re
import subprocess
from contextlib import contextmanager

from gitmem.learn import cue_writer
from gitmem.learn.prompt import TASK
from tests.e2e.harnesses import program
from tests.e2e.model_server import strings

NOTE = "Staging deploys go through the zephyr bastion on port 2222."
QUESTION = "Which bastion do staging deploys go through?"
ENTRY = "[memory-entry]\n<gitmem-context>"
RELEVANCE = "[memory-relevance]\n<gitmem-context>"
DECISION = "We decided that the billing service listens on port 8443."
FACT = "The billing service listens on port 8443."
CUES = {"deploys": "jump host", "billing": "invoice server"}

# Choosing a folder in DSH's UI needs a desktop, so a plugin of the test's own adds it.
_WORKSPACE = """\
export const inject = ['workspaceRegistry']
export const apply = async (ctx, { folder }) => void (await ctx.workspaceRegistry.create(folder))
"""
# The 0.2 wheel lacks this package, and without it the UI does not load.
_FOLDER_PICKER = """\
const url = 'data:text/javascript,export class DirectoryPickerError extends Error {}'
require('node:module').registerHooks({
  resolve: (name, context, next) =>
    name === '@deepseek-ai/dsh-host-directory-picker'
      ? { url, shortCircuit: true }
      : next(name, context),
})
"""


def patch(machine, *entries):
    """Add entries to the patch file, under the row that the installer wrote."""
    with (machine.home / "cordis.patch.yml").open("a", encoding="utf-8") as file:
        file.writelines(f"- {json.dumps(entry)}\n" for entry in entries)


def failures(machine):
    return [failure["message"] for failure in machine.gitmem_json("status")["failures"]]


def history(request):
    """The messages' text alone: DSH 0.2 sends a copy of its session log beside them."""
    return "\n".join(strings(request.messages))


def has_system(request, prompt):
    return prompt in (request.body.get("system"), request.messages[0]["content"])


def is_extraction(request):
    return has_system(request, TASK)


def is_cue_request(request):
    return has_system(request, cue_writer.TASK)


def is_compaction(request):
    return "acting as a compaction engine" in request.new_text


def extraction_reply(request):
    item = {"scope": "project", "name": "billing", "summary": "ports", "content": FACT}
    return json.dumps({"topics": [item | {"quote": DECISION}] * (DECISION in history(request))})


def cue_reply(request):
    notes = re.findall(r"## Note (\d+)\n> name: (.+)", history(request))
    return json.dumps({"cues": {number: [CUES[name]] for number, name in notes}})


@contextmanager
def serving(machine, version):
    """Run the web profile of DSH 0.1 or 0.2, and give the address that it prints."""
    plugin, preload = machine.user_home / "workspace.mjs", machine.user_home / "picker.cjs"
    plugin.write_text(_WORKSPACE, encoding="utf-8")
    row = {"id": "folder", "name": str(plugin), "config": {"folder": str(machine.project)}}
    patch(machine, {"insert": [row]})
    if version == "0.1":
        parts = ("tools/node_modules/.bin/node", "app/node_modules/@deepseek-ai/dsh/lib/bin.js")
        command, extra = [program("dsh-web", f"dsh-web/{part}") for part in parts], {}
    else:
        preload.write_text(_FOLDER_PICKER, encoding="utf-8")
        command, extra = [program("dsh")], {"NODE_OPTIONS": f"--require {json.dumps(str(preload))}"}
    with subprocess.Popen(
        [*command, "--profile", "web", "--no-open", "--port", "0"],
        cwd=machine.user_home,
        env=machine.env | extra,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    ) as process:
        try:
            said = ""
            while not (address := re.search(r"http://127\.0\.0\.1:\d+\S*", said)):
                line = process.stdout.readline()
                assert line, f"DSH did not start:\n{said}"
                said += line
            yield address[0]
        finally:
            process.terminate()
