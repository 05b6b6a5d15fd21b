"""The files that one of Codex's shell commands or patches reads or edits."""

_PATCH_START = "*** Begin Patch"
_PATCH_LINES = ("*** Update File:", "*** Add File:", "*** Delete File:", "*** Move to:")
# Programs that show or edit the files that they are given. `ls` and `git add` do neither.
_READERS = {"cat", "head", "tail", "nl", "less", "more", "bat", "tac", "tee"}
_READERS |= {"type", "get-content", "gc", "set-content", "add-content"}
# Their first operand is a script or a pattern.
_SCRIPTED = {"sed", "awk", "grep", "rg", "jq", "yq"}
_SHELLS = {"bash", "sh", "zsh", "pwsh", "powershell"}
_MAX_COMMAND_CHARS = 4000


def files(command: str) -> list[str]:
    """The paths as they were written. Some of a shell command's may not be files."""
    before, is_patch, patch = command.partition(_PATCH_START)
    if is_patch:
        lines = (line for line in patch.splitlines() if line.startswith(_PATCH_LINES))
        folder = _read_by(before)[1]
        return [_below(folder, line.partition(":")[2].strip()) for line in lines]
    return _read_by(command)[0]


def _read_by(script: str) -> tuple[list[str], str]:
    """The files that a script reads or writes, and the folder that its `cd` leads to."""
    found, folder, outer = [], "", []
    for program, *words in _commands(script[:_MAX_COMMAND_CHARS]):
        name = program.rpartition("/")[2].lower().removesuffix(".exe")
        operands = [word for word in words if not word.startswith("-") and not word.isdigit()]
        if name == "(":
            outer.append(folder)
        elif name == ")" and outer:
            folder = outer.pop()
        elif name == "cd" and operands:
            folder = _below(folder, operands[0])
        elif name in _SHELLS and operands:
            found += [_below(folder, path) for path in _read_by(operands[-1])[0]]
        elif name in _READERS or name in _SCRIPTED:
            found += [_below(folder, path) for path in operands[name in _SCRIPTED :]]
    return found, folder


def _commands(script: str) -> list[list[str]]:
    """The words of each simple command. shlex is slower, and drops the `\\` of Windows paths."""
    commands: list[list[str]] = [[]]
    word = quote = ""
    for at, char in enumerate(script + "\n"):
        if char == quote:
            quote = ""
        elif quote:
            word += char
        elif char in "'\"":
            quote = char
        elif char in " \t\r<>\n;|&()":
            if word and (commands[-1] or "=" not in word):  # NAME=value may precede the program
                commands[-1].append(word)
            if script.startswith("<<", at):  # what follows is a here-document, and not commands
                break
            if char in "()":
                commands.append([char])
            if char in "\n;|&()":
                commands.append([])
            word = ""
        else:
            word += char
    return [words for words in commands if words]


def _below(folder: str, path: str) -> str:
    is_absolute = path.startswith(("/", "\\", "~")) or path[1:2] == ":"
    return path if is_absolute or not folder else f"{folder}/{path}"
