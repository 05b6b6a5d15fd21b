"""A topic's `expires`: the last day on which it holds, written as YYYY-MM-DD."""

import re
from datetime import date

from gitmem.errors import InvalidInput


def parse(value: object) -> str:
    """The day in a YAML value or a model's reply, or "" if it is none. A time of day is ignored."""
    pattern = r"\s*(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?) ?日?(?:[T ]\d\d?:.*)?\s*"
    match = re.fullmatch(pattern, value) if value and isinstance(value, str) else None
    try:
        return date(*map(int, match.groups())).isoformat() if match else ""
    except ValueError:
        return ""


def checked(given: str | date) -> str:
    """The day that a caller gave, or "" for none. Raises InvalidInput if it is not a date."""
    written = str(given).strip()
    if not (day := parse(written)) and written.lower() not in ("", "never"):
        cause = f"{written[:100]!r} is not a day on which a topic can expire."
        raise InvalidInput(cause, "Write it as YYYY-MM-DD, or give never.")
    return day


def has_passed(expires: str, now: float) -> bool:
    """Whether the day is over, by the user's local calendar."""
    return bool(expires) and expires < date.fromtimestamp(now).isoformat()
