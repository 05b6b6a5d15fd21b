"""Runs tests with Windows' Python under Wine: `python -m tests.windows.wine PYTEST_ARGUMENTS`."""

import subprocess
import sys
import tempfile
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]
PYTHON = REPOSITORY / ".harnesses" / "windows-python" / "python.exe"
WINE = Path("/usr/lib/wine/wine64")  # Debian's `wine` script asks for the 32-bit build too
_LIBRARIES = (
    "ucrtbase=n,b",  # Microsoft's, which comes with Python: Wine's sets no errno for a held lock
    "mountmgr.sys=",  # off, since asking it for the disk makes each stat several times slower
    "mscoree,mshtml,winemenubuilder.exe=",  # off, or a new prefix offers downloads and adds menus
)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def run_pytest(folder, *arguments):
    """Run pytest on a new Windows in `folder`, and return its exit code. It prints as it goes."""
    python = PYTHON.resolve()
    env = {
        "PATH": "/usr/bin:/bin",
        "HOME": str(folder),
        "LANG": "C.UTF-8",  # for file names. Python's code page is still 1252
        "WINEPREFIX": str(folder / "windows"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": ";".join(_LIBRARIES),
        "WINEPATH": windows_path(f"{python.parent};Z:{python.parent}/Library/bin"),
    }

    def wine(*words):
        # Python under Wine takes only pipes as its streams.
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen([WINE, *words], cwd=REPOSITORY, env=env, **streams) as process:
            process.stdin.close()
            while text := process.stdout.read1():
                print(text.decode(errors="replace"), end="", flush=True)
        return process.returncode

    try:
        wine("winecfg", "-v", "win10")
        # This checkout is installed for the user, because hooks and the worker ignore PYTHONPATH.
        [user] = (folder / "windows/drive_c/users").glob("*/AppData/Roaming")
        (packages := user / "Python/Python311/site-packages").mkdir(parents=True)
        (packages / "gitmem.pth").write_text(windows_path(REPOSITORY))
        options = ["-p", "tests.windows.inside_wine", "-p", "no:cacheprovider"]
        options += ["--basetemp", windows_path(folder / "tmp")]
        return wine(python, "-m", "pytest", *options, *arguments)
    finally:
        # Ends what is left of this Windows alone, such as a worker that waits for a job.
        subprocess.run([WINE.with_name("wineserver"), "--kill"], env=env)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(run_pytest(Path(scratch), *sys.argv[1:]))
