"""The adapter for DeepSeek Harness (DSH), which runs a plugin instead of hooks.

The plugin in `hooks/dsh/` starts this package as its child process; see `bridge`.
"""

from gitmem.harness.adapter import Adapter


class Dsh(Adapter):
    name = "dsh"
    title = "DeepSeek Harness"
    model_uses = ("extraction", "classifier")


ADAPTER = Dsh()
