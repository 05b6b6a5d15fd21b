"""How the rules classify model-labelled multi-turn prompts: `python -m tests.benchmarks.intent`.

This judges the rules alone. In use, a follow-up that strongly matches a memory on a new subject
is also turned from `continue` into `shift`.
"""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from gitmem.recall import intent

INTENTS = ("recall", "continue", "shift")


class Case(NamedTuple):
    split: str
    language: str
    prompt: str
    label: str
    verdict: intent.Verdict

    @property
    def intent(self):
        return "shift" if self.label == "single" else self.label


def cases():
    """Every prompt with the rules' verdict, each session played from its start."""
    played = []
    for line in Path(__file__).with_name("intent_prompts.txt").read_text("utf-8").splitlines():
        label, _, rest = line.partition(" ")
        if label == "@":
            split, language = rest.split()
            earlier = []
        elif label and label != "#":
            verdict = intent.classify(rest, earlier)
            earlier = intent.subject_after(rest, verdict, earlier)
            played.append(Case(split, language, rest, label, verdict))
    return played


def wrongly_continued(group):
    """The prompts that needed a search but were judged `continue`, and all that needed one."""
    needing = [case for case in group if case.intent != "continue"]
    return [case for case in needing if case.verdict.intent == "continue"], needing


def report():
    played = cases()
    print(f"Intent by rules, on {len(played)} model-labelled prompts")
    for split in ("tuning", "held-out"):
        group = [case for case in played if case.split == split]
        print(f"\n{split}")
        for language in ("en", "zh"):
            part = [case for case in group if case.language == language]
            wrong, needing = wrongly_continued(part)
            right = sum(case.intent == case.verdict.intent for case in part)
            print(
                f"  {language}: wrongly `continue` {len(wrong)} of {len(needing)}"
                f" ({len(wrong) / len(needing):.0%}); right {right} of {len(part)}"
            )
        counts = Counter((case.intent, case.verdict.intent) for case in group)
        print(f"  {'label / verdict':<16}" + "".join(f"{name:>10}" for name in INTENTS))
        for label in INTENTS:
            print(f"  {label:<16}" + "".join(f"{counts[label, name]:>10}" for name in INTENTS))
        light = Counter(case.label == "single" for case in group if case.verdict.single)
        singles = sum(case.label == "single" for case in group)
        print(f"  light budget: {light[True]} of {singles} one-off tasks, {light[False]} others")


if __name__ == "__main__":
    report()
