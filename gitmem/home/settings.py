"""The settings: their defaults and ranges, and how the layers that set them combine."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from gitmem.errors import InvalidInput
from gitmem.formats import text
from gitmem.home import disk
from gitmem.quick_typing import Any, NamedTuple

Value = bool | int | str
_PARSED = ".parsed"


class Settings(NamedTuple):
    enabled: bool = True
    enable_entry_injection: bool = True
    enable_relevance: bool = True
    enable_file_recall: bool = True
    enable_handoff: bool = True
    enable_team: bool = True
    enable_capture: bool = True
    enable_extraction: bool = True
    enable_compaction: bool = True
    max_relevant: int = 5
    relevance_top_k: int = 8
    relevance_budget_chars: int = 2000
    budget_standard_tokens: int = 8000
    budget_light_tokens: int = 1000
    classifier: str = "rules"
    classifier_timeout_ms: int = 3000
    hook_timeout_ms: int = 2000
    project_roots: str = "project"
    extraction_debounce_ms: int = 60000
    extraction_lookback: int = 40
    cue_topics_per_day: int = 100
    llm_provider: str = ""
    llm_model: str = ""
    llm_base_url: str = ""
    llm_api_key: str = ""
    llm_api_key_env: str = ""
    llm_max_tokens: int = 1024
    llm_timeout_ms: int = 60000
    sync_auto: bool = False
    sync_timeout_ms: int = 30000
    sync_archive: bool = False


def _key(field: str) -> str:
    return field.replace("_", ".", 1) if field.startswith(("llm_", "sync_", "budget_")) else field


# The key as people write it, and the field that holds it.
KEYS = {_key(field): field for field in Settings._fields}
RANGES = {
    "max_relevant": (1, 20),
    "relevance_top_k": (1, 40),
    "relevance_budget_chars": (200, None),
    "extraction_debounce_ms": (0, None),
    "extraction_lookback": (5, 200),
    "cue_topics_per_day": (0, None),
}
CHOICES = {
    "project_roots": ("project", "home"),
    "classifier": ("rules", "inline", "resident"),
    "llm.provider": ("", "harness", "openai"),
}
_SWITCH_WORDS = {"true": True, "yes": True, "on": True, "1": True}
_SWITCH_WORDS |= {"false": False, "no": False, "off": False, "0": False}


def _letters(key: str) -> str:
    return "".join(filter(str.isalnum, key)).lower()


_BY_LETTERS = {_letters(key): key for key in KEYS}


def known_key(spelling: str) -> str | None:
    """The key that a spelling means: `maxRelevant` and `MAX-RELEVANT` are `max_relevant`."""
    return _BY_LETTERS.get(_letters(spelling))


def check(key: str, value: object, where: str = "") -> Value:
    """A setting's value in its own type, from TOML or from the command line."""
    default = Settings._field_defaults[KEYS[key]]
    word = str(value).strip().lower()
    if isinstance(default, bool):
        if word in _SWITCH_WORDS:
            return _SWITCH_WORDS[word]
        wanted = "true or false"
    elif isinstance(default, int):
        low, high = RANGES.get(key, (1, None))
        if word.isdecimal() and len(word) < 13 and low <= int(word) <= (high or int(word)):
            return int(word)
        wanted = f"a whole number from {low}" + (f" to {high}" if high else " up")
    elif key in CHOICES:
        if word in CHOICES[key]:
            return word
        wanted = "one of " + ", ".join(choice or '""' for choice in CHOICES[key])
    elif key == "llm.base_url" and word and not word.startswith(("http://", "https://")):
        wanted = "an address that starts with http:// or https://"
    elif isinstance(value, str):
        return value.strip()
    else:
        wanted = "text in quotes"
    raise InvalidInput(
        f"{key}{where and ' in ' + where} must be {wanted}.", f"Run `gitmem config {key} VALUE`."
    )


def flatten(table: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def read_file(path: str) -> dict[str, object]:
    """A settings file's values, by dotted key, unchecked."""
    data = disk.read(path)
    return dict(_parse(data, path)) if data else {}


def keep_parsed(path: str) -> None:
    """Cache a settings file's values beside it: importing tomllib is a tenth of a hook's time.

    A string is stored as its offsets in the file, so that no API key is copied.
    """
    if not (data := disk.read(path)) or _kept(data, path) is not None:
        return
    noted: dict[str, object] = {}
    for key, value in _parse(data, path).items():
        if isinstance(value, str) and (at := data.find(value.encode())) >= 0:
            noted[key] = [at, at + len(value.encode())]
        elif isinstance(value, int):
            noted[key] = value
        else:
            return
    with suppress(OSError):
        disk.save_json(path + _PARSED, {_checksum(data): noted}, durable=False)


def _kept(data: bytes, path: str) -> dict[str, object] | None:
    with suppress(OSError, KeyError, AttributeError, TypeError, ValueError):
        return {
            key: value if isinstance(value, int) else data[slice(*value)].decode()
            for key, value in disk.load_json(path + _PARSED)[_checksum(data)].items()
        }
    return None


def _checksum(data: bytes) -> str:
    return disk.key(data.decode("latin-1"))


@lru_cache(maxsize=8)
def _parse(data: bytes, path: str) -> dict[str, object]:
    if (kept := _kept(data, path)) is not None:
        return kept
    import tomllib

    try:
        return dict(flatten(tomllib.loads(text.decode(data, path).removeprefix(text.BOM))))
    except tomllib.TOMLDecodeError as error:
        raise InvalidInput(f"{path} is not valid TOML: {error}.", "Mend that line.") from error


def load(config_path: str, overrides: Mapping[str, object], project_path: str) -> Settings:
    """Later layers win: `config.toml`, the harness's settings, the project's switches.

    A bad value is an error rather than the default, which might record or send what the user
    meant to keep private. An unknown key may be a newer version's, so only `status` names it.
    """
    fields: dict[str, Any] = {}
    for where, layer in (
        (config_path, read_file(config_path)),
        ("the harness's settings", dict(flatten(overrides))),
        (project_path, read_file(project_path)),
    ):
        for spelling, value in layer.items():
            if key := known_key(spelling):
                fields[KEYS[key]] = check(key, value, where)
    return Settings(**fields)
