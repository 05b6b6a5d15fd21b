"""Misses and false alarms of redaction: `python -m tests.benchmarks.redaction`.

The two sets are model-written, and every secret is invented. A line is one text, in which `⏎` is a
line end, `⇥` a tab and `§` the place of a value. `@ GROUP` says which values go there:

- `password`: passwords with any punctuation but quotes;
- `quoted`: the same, and also some with spaces;
- `plain`: passwords without the punctuation that would end them in that syntax;
- `token`: long random strings;
- `harmless`: a commit hash. These texts must stay as they are.
"""

import random
import string
import sysconfig
from collections import Counter
from importlib import metadata
from pathlib import Path

from gitmem.formats.redact import MARKER, redact

PLAIN = ("Xk9fT2qLm7Zr44", "Tr0ub4dor!x", "Summer_2024", "q7w-Zp.3kd")
PASSWORDS = (*PLAIN, "Xk9f;T2qLm7Zr44", "p4,Wd&9(zQ#r", "N8$v}k<2=Lx|u", "Zq7@x/m:2%Vb")
COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"
VALUES = {
    "password": PASSWORDS,
    "quoted": (*PASSWORDS, "Xk9f T2qLm7 Zr44"),
    "plain": PLAIN,
    "token": ("u8Jq2LmZ0xVt7RbN4cWy9KdE1sHf6PaG", "5d1c7e09b3a84f62c0de97a1b45f8e23"),
    "harmless": (COMMIT,),
}


def cases(name):
    """Each text of a set, as its group, its template and a value for it."""
    for line in Path(__file__).with_name(f"redaction_{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("@ "):
            group = line[2:]
        elif line and not line.startswith("# "):
            for value in VALUES[group]:
                yield group, line.replace("⏎", "\n").replace("⇥", "\t"), value


def outcome(group, template, value):
    """`right`, `false alarm`, `missed`, `half`, or `too much` where text beside it went too."""
    text = template.replace("§", value)
    result = redact(text).text
    if group == "harmless":
        return "right" if result == text else "false alarm"
    if result == template.replace("§", MARKER):
        return "right"
    if value in result:
        return "missed"
    pieces = (value[at : at + 3] for at in range(len(value) - 2))
    is_left = any(piece in result and piece not in template for piece in pieces)
    is_longer = len(result.replace(MARKER, "§")) > len(template)
    return "half" if is_left or is_longer else "too much"


def changed_lines(text):
    kept = set(redact(text).text.split("\n"))
    return [line for line in text.split("\n") if line not in kept]


def real_texts():
    """Code and prose that hold no real secret. Tests are left out, since theirs look real."""
    library = Path(sysconfig.get_path("stdlib"))
    left_out = {"test", "tests", "idle_test", "site-packages"}
    code = [
        file.read_text("utf-8", "replace")
        for file in sorted(library.rglob("*.py"))
        if not left_out & set(file.relative_to(library).parts)
    ]
    readmes = {package.read_text("METADATA") or "" for package in metadata.distributions()}
    return {"Python's standard library": code, "The installed packages' READMEs": sorted(readmes)}


def random_passwords(count):
    """As a password manager makes them: 16 characters, with digits and any marks but quotes."""
    chance = random.Random(1)
    alphabet = string.ascii_letters + string.digits + "!#$%&()*+,-./:;<=>?@[]^_{|}~"
    return ["".join(chance.choices(alphabet, k=16)) for _ in range(count)]


def report():
    for name in ("tuning", "held_out"):
        played = [(case[0] == "harmless", outcome(*case)) for case in cases(name)]
        secrets = Counter(result for harmless, result in played if not harmless)
        others = Counter(result for harmless, result in played if harmless)
        print(
            f"Redaction, {name} set: of {secrets.total()} secrets, {secrets['missed']} missed, "
            f"{secrets['half']} left in part, {secrets['too much']} took other text along; "
            f"{others['false alarm']} false alarms in {others.total()} harmless texts"
        )
    for template in ("DB_PASSWORD=§", 'password = "§"', "  password: §", "密码：§"):
        results = Counter(outcome("password", template, each) for each in random_passwords(1000))
        print(f"1,000 random passwords in {template.strip()}: {dict(results)}")
    for name, texts in real_texts().items():
        changed = sum(len(changed_lines(text)) for text in texts)
        total = sum(text.count("\n") for text in texts)
        print(f"{name}: {changed} of {total:,} lines changed")


if __name__ == "__main__":
    report()
