"""A short cut to gitmem's compiled modules, for hooks. They load some eighty each.

Python's own search for a module, and its checks, cost as much as running it. Any module whose
`.pyc` file is not plainly current is left to Python, which then also compiles it.
"""

import marshal
import os
import sys
from importlib.machinery import ModuleSpec
from importlib.util import MAGIC_NUMBER
from types import ModuleType

_ENDING = f".{sys.implementation.cache_tag}.pyc"


def install() -> None:
    sys.meta_path.insert(0, _Importer())


class _Importer:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("gitmem."):
            return None
        package, _, module = name.rpartition(".")
        folder = sys.modules[package].__path__[0]
        if is_package := os.access(f"{folder}{os.sep}{module}", os.F_OK):
            folder, module = f"{folder}{os.sep}{module}", "__init__"
        source = f"{folder}{os.sep}{module}.py"
        try:
            status = os.stat(source)
            with open(f"{folder}{os.sep}__pycache__{os.sep}{module}{_ENDING}", "rb", 0) as file:
                compiled = file.read()
        except OSError:
            return None
        # The header of PEP 552: no flags, then the source's time and size, in four bytes each.
        fields = (0, int(status.st_mtime) & 0xFFFFFFFF, status.st_size)
        if compiled[:16] != MAGIC_NUMBER + b"".join(it.to_bytes(4, "little") for it in fields):
            return None
        spec = ModuleSpec(name, self, origin=source, loader_state=compiled)  # type: ignore[arg-type]
        spec.submodule_search_locations = [folder] if is_package else None
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        spec = module.__spec__
        assert spec
        compiled, spec.loader_state, module.__file__ = spec.loader_state, None, spec.origin
        exec(marshal.loads(memoryview(compiled)[16:]), vars(module))
