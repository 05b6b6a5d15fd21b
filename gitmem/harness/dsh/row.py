"""The settings in the plugin's row of a DSH patch file, spelled as dsh-plugin-memory's were."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gitmem.errors import InvalidInput
from gitmem.home import settings

_WHERE = "gitmem's row in cordis.patch.yml"


@dataclass(frozen=True)
class Row:
    """A row's settings. `provider` is a DSH route to use instead of the session's own."""

    overrides: dict[str, settings.Value] = field(default_factory=dict)
    provider: str = ""
    problems: tuple[str, ...] = ()


def parse(config: object) -> Row:
    """Keep what is usable, and say what is not: a bad row must not keep DSH from starting."""
    if not isinstance(config, Mapping):
        return Row(problems=(f"The config of {_WHERE} is not a mapping. Write `key: value`.",))
    overrides: dict[str, settings.Value] = {}
    provider = ""
    problems = []
    for spelling, value in settings.flatten(config):
        if value is None:
            continue
        key = settings.known_key(spelling)
        if key is None:
            problems.append(f"{_WHERE} has an unknown key, {spelling}. Correct or remove it.")
            continue
        try:
            overrides[key] = settings.check(key, value, _WHERE)
        except InvalidInput as error:
            if key == "llm.provider" and isinstance(value, str):
                overrides[key], provider = "harness", value.strip()
                continue
            # An unreadable switch counts as off: the user may have meant to disable something.
            if isinstance(settings.Settings._field_defaults[settings.KEYS[key]], bool):
                overrides[key] = False
                problems.append(f"{error.cause} It is off until you correct it.")
            else:
                problems.append(f"{error.cause} It is ignored until you correct it.")
    return Row(overrides, provider, tuple(problems))
