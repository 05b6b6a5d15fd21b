"""Recognise lines that state a standing rule, which the entry block keeps however old they are."""

RULE, CONVENTION = 2, 1

# For each weight: English words, an English phrase, and Chinese words.
_MARKS = (
    (
        RULE,
        frozenset(b"never|always|must|mustn't|don't|forbidden|banned".split(b"|")),
        b" do not ",
        "必须|务必|禁止|严禁|不要|不许|不准|不得|别用|一律|永远|始终|绝不|只能|只用".split("|"),  # noqa: SIM905
    ),
    (
        CONVENTION,
        frozenset(
            b"prefer|prefers|avoid|only|not|rule|rules|convention|conventions|policy|required|"
            b"important".split(b"|")
        ),
        b" instead of ",
        "约定|规范|规则|统一|优先|避免|不用|不能|而不是|重要".split("|"),  # noqa: SIM905
    ),
)
# Every line of MEMORY.md is read at a session's start. Translating bytes splits a line into its
# English words several times faster than `phrases.spaced`.
_WORD_BYTES = b"abcdefghijklmnopqrstuvwxyz0123456789'"
_TO_SPACES = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))


def weight(line: str) -> int:
    """`RULE`, `CONVENTION` or 0, by the strongest wording in the line."""
    spaced = f" {line} ".replace("’", "'").encode("ascii", "replace").lower().translate(_TO_SPACES)
    words = spaced.split()
    for found, english, phrase, chinese in _MARKS:
        if phrase in spaced or not english.isdisjoint(words):
            return found
        if not line.isascii() and any(map(line.__contains__, chinese)):
            return found
    return 0
