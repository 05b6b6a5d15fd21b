"""The hooks' short cut to compiled modules must never run one whose source has changed."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import gitmem

REPORT = """
from gitmem import quick_import
quick_import.install()
from gitmem.part import module
print(module.VALUE, type(module.__loader__).__name__, module.__file__)
"""


def test_a_module_is_compiled_anew_after_each_edit(tmp_path):
    package = tmp_path / "gitmem"
    (package / "part").mkdir(parents=True)
    shutil.copy(Path(gitmem.__file__).with_name("quick_import.py"), package)
    for folder in (package, package / "part"):
        (folder / "__init__.py").touch()
    source = package / "part" / "module.py"
    # The second edit keeps the file's size, and the third its time.
    for value, time in (("1", 1e9), ("2", 1e9 + 5), ("33", 1e9 + 5)):
        source.write_text(f"VALUE = {value}")
        os.utime(source, (time, time))
        for loader in ("SourceFileLoader", "_Importer"):
            command = [sys.executable, "-E", "-S", "-c", REPORT]
            printed = subprocess.check_output(command, cwd=tmp_path, text=True)
            assert printed.strip() == f"{value} {loader} {source}"
