"""Seeded text whose words follow Zipf's law, in English or Chinese."""

import itertools
import random
import re
from collections import Counter
from functools import cache
from pydoc_data.topics import topics as PYTHON_MANUAL

VOCABULARY = 40_000
CHINESE_COMMONEST = (
    "的 是 在 了 我们 这个 不 有 和 可以 要 就 使用 一个 问题 需要 如果 文件 没有 配置"
)
# Texts come back to their subject, which a plain draw of words would not do.
SUBJECT_WORDS, SUBJECT_SHARE = 5, 0.1


@cache
def vocabulary(chinese):
    """Words by rank, with their cumulative weights. Real words lead, and made-up ones follow."""
    chance = random.Random(0)
    if chinese:
        # The 3,755 characters in everyday use.
        codes = (bytes([row, cell]) for row in range(0xB0, 0xD8) for cell in range(0xA1, 0xFF))
        parts = list(b"".join(codes)[: 2 * 3755].decode("gb2312"))
        chance.shuffle(parts)
        words, lengths = CHINESE_COMMONEST.split(), (2, 2, 2, 3)
    else:
        parts = [c + v for v in ("a", "e", "i", "o", "u", "an", "er") for c in "tsrnldcmpbgfvh"]
        counts = Counter(re.findall(r"\b[a-z]{2,}\b", " ".join(PYTHON_MANUAL.values())))
        words, lengths = [word for word, _ in counts.most_common(2000)], (3, 3, 4)
    weights = _zipf(len(parts), 10)
    found = dict.fromkeys(words)
    while len(found) < VOCABULARY:
        found["".join(chance.choices(parts, cum_weights=weights, k=chance.choice(lengths)))] = None
    return list(found), _zipf(VOCABULARY, 1.5)


def _zipf(count, offset):
    return list(itertools.accumulate(1 / (rank + offset) for rank in range(count)))


class Writer:
    """Writes about one subject. The number gives the subject; every third one is Chinese."""

    def __init__(self, number, seed=""):
        self.chinese = number % 3 == 0
        self.words, self.weights = vocabulary(self.chinese)
        self.subject = random.Random(number).sample(self.words[300:10_000], SUBJECT_WORDS)
        self.chance = random.Random(f"{number} {seed}")

    def join(self, words):
        return ("" if self.chinese else " ").join(words)

    def title(self):
        return self.join(self.subject[:3])

    def draw(self, count):
        words = self.chance.choices(self.words, cum_weights=self.weights, k=count)
        on_subject = (self.chance.random() < SUBJECT_SHARE for _ in words)
        return [
            self.chance.choice(self.subject) if swap else word
            for word, swap in zip(words, on_subject, strict=True)
        ]

    def lines(self, mean):
        """A sentence a line. Most texts are shorter than the mean, and a few much longer."""
        count = max(1, round(mean * self.chance.lognormvariate(-0.18, 0.6)))
        end = "。" if self.chinese else "."
        said = (self.join(self.draw(self.chance.randint(8, 18))) for _ in range(count))
        return "\n".join(sentence.capitalize() + end for sentence in said)

    def question(self):
        """About ten words, three of which name the subject."""
        words = self.chance.sample(self.subject, 3) + self.draw(5)
        return f"为什么{self.join(words)}？" if self.chinese else f"Why does {self.join(words)}?"

    def long_prompt(self):
        """The question under a pasted text of about 600 words."""
        pasted = "\n".join(self.lines(1) for _ in range(42))
        return f"{pasted}\n\n{self.question()}"
