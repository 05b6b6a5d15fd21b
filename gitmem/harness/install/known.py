"""The harnesses that gitmem can be installed in."""

from gitmem.harness.install import claude_code, codex, dsh, gemini
from gitmem.harness.install.plan import Installer

INSTALLERS: dict[str, Installer] = {
    "dsh": dsh,
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
}
