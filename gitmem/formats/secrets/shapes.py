"""Secrets known by their format, such as a provider's prefix."""

from collections.abc import Iterator

from gitmem.formats.secrets.scan import Span, compiled, starts_word

# Kind, prefixes, and what follows the prefix.
_KEYS = (
    ("Anthropic key", ("sk-ant-",), r"[\w-]{20,}"),
    ("API key", ("sk-",), r"[\w-]{20,}"),
    ("API key", ("gsk_", "xai-", "pplx-", "r8_", "nvapi-", "tvly-", "dop_v1_"), r"[\w-]{30,}"),
    ("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{20,}"),
    ("GitLab token", ("glpat-", "glrt-", "gldt-", "glptt-"), r"[\w-]{20,}(?:\.\w\w\.\w{9})?"),
    ("AWS key", ("AKIA", "ASIA"), r"[A-Z0-9]{16}\b"),
    ("Google key", ("AIza", "GOCSPX-"), r"[\w-]{28,}"),
    ("Google token", ("ya29.",), r"(?:\w\.)?[\w-]{30,}"),
    ("Slack token", ("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xapp-"), r"\d[\w-]{16,}"),
    ("Stripe key", ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"\w{16,}"),
    ("SendGrid key", ("SG.",), r"[\w-]{22}\.[\w-]{43}"),
    ("npm token", ("npm_",), r"[A-Za-z0-9]{36,}"),
    ("PyPI token", ("pypi-Ag",), r"[\w-]{30,}"),
    ("Hugging Face token", ("hf_",), r"[A-Za-z0-9]{30,}"),
    ("Alibaba Cloud key", ("LTAI",), r"[A-Za-z0-9]{12,}"),
    ("Tencent Cloud key", ("AKID",), r"[A-Za-z0-9][\w-]{27,}"),
    ("Volcengine key", ("AKLT", "AKTP"), r"[\w-]{20,}"),
    ("Baidu key", ("bce-v3/",), r"ALTAK-?[A-Za-z0-9]{10,}(?:/[A-Za-z0-9]+)?"),
    ("Baidu key", ("ALTAK",), r"-?[A-Za-z0-9]{16,}(?:/[0-9a-f]{20,})?"),
    ("JD Cloud key", ("JDC_",), r"[A-Z0-9]{28,}"),
    ("ModelScope token", ("ms-",), r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"),
    ("Vault token", ("hvs.", "hvb."), r"[\w-]{24,}"),
    ("Shopify token", ("shpat_", "shpss_", "shpca_"), r"[0-9a-f]{32}"),
    ("Docker token", ("dckr_pat_",), r"[\w-]{20,}"),
    ("Atlassian token", ("ATATT3",), r"[\w=-]{40,}"),
    ("API key", ("lin_api_", "glsa_", "sbp_", "sntrys_", "PMAK-", "dp.st."), r"[\w-]{30,}"),
    (
        "private key",
        ("LS0tLS1CRUdJTiBSU0EgUFJJVkFURS", "LS0tLS1CRUdJTiBQUklWQVRF"),
        r"[\w+/]{40,}=*",
    ),
    ("private key", ("AGE-SECRET-KEY-1",), r"[A-Z0-9]{50,}"),
)

# Between the lines of a key: a diff's signs, line numbers, comment marks, quoting, indentation,
# escaped line ends, joined string literals.
_GAP = (
    r"""(?:(?<=\n)[> ]{0,20}(?:[\w./-]{1,99}[:-](?=\d{1,6}[:-]))?"""
    r"""(?:\d{1,6}(?:\t|→|[:|]|-(?!-{3}[ EB]))|[+*]|//|-(?!-{3,4} ?END))"""
    r"""|[\s>"',#]|\\{1,2}[nr]|\\(?=\s)|\+(?=\s)){0,80}+"""
)
_ARMOUR = r"-{4,5} ?%s [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_PRIVATE_KEY = (
    rf"(?P<begin>{_ARMOUR % 'BEGIN'}"
    rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}){{0,4}}{_GAP})?"
    rf"(?(begin)(?=[\w+/]{{16}}|[\w+/=]{{4,15}}{_GAP}-{{4,5}} ?END)|(?<![\w+/\\])(?=[\w+/]{{16}}))"
    rf"[\w+/=]++(?:{_GAP}[A-Za-z0-9+/=]{{16,}}+)*+"
    rf"(?:(?P<end>(?:{_GAP}[\w+/=]{{1,15}}+){{0,2}}{_GAP}{_ARMOUR % 'END'})"
    rf"|{_GAP}[\w+/]{{1,15}}=+)?"
)


def keys(text: str) -> Iterator[Span]:
    """Keys with a provider's prefix, and JWTs."""
    for kind, prefixes, body in _KEYS:
        for prefix in prefixes:
            end = 0
            while (at := text.find(prefix, end)) >= 0:
                end = at + len(prefix)
                if starts_word(text, at) and (match := compiled(body).match(text, end)):
                    from gitmem.formats.secrets import values

                    end = match.end()
                    if values.is_key_body(match[0]):
                        yield at, end, kind
    if "eyJ" in text:
        for match in compiled(r"eyJ[\w-]{8,}(\.[\w-]{8,}(?:\.[\w-]+){0,3})?").finditer(text):
            if match[1] and starts_word(text, match.start()):
                yield *match.span(), "JWT"
    for match in compiled(r"\.(?<=[0-9a-f]{32}\.)[A-Za-z0-9]{16}\b").finditer(text):
        if starts_word(text, match.start() - 32) and not match[0].islower():
            yield match.start() - 32, match.end(), "Zhipu key"


def private_keys(text: str) -> Iterator[Span]:
    """Key blocks, also those that lost their first or last lines."""
    if "PRIVATE KEY" in text:
        for match in compiled(_PRIVATE_KEY).finditer(text):
            if (match["begin"] or match["end"]) and "REDACTED" not in match[0]:
                yield *match.span(), "private key"
