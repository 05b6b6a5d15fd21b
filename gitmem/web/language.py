"""English and Chinese. Texts are written in English, and `chinese.toml` has the other of each."""

import re
import time
import tomllib
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from pathlib import Path

from starlette.requests import Request

CODES = ("en", "zh")
# "{n} topic[|s]": the first form is for n = 1.
_FORMS = re.compile(r"\[(\w*)\|(\w*)\]")


def mark(text: str) -> str:
    """A text that is translated later, marked so that the check of the catalogue finds it."""
    return text


@cache
def chinese() -> dict[str, dict[str, str]]:
    """`page` holds the page's own texts; `library` what the rest of gitmem says, as patterns."""
    return tomllib.loads(Path(__file__).with_name("chinese.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Language:
    code: str

    def say(self, text: str, /, **values: object) -> str:
        """One of the page's texts, with its `{names}` filled in."""
        if self.code == "zh":
            text = chinese()["page"].get(text, text)
        text = _FORMS.sub(lambda forms: forms[1 if values.get("n") == 1 else 2], text)
        return text.format_map({k: f"{v:,}" if type(v) is int else v for k, v in values.items()})

    def retell(self, said: str) -> str:
        """An error, a warning or a reason of the library's. One with no pattern stays English."""
        if self.code == "zh":
            for pattern, wording in chinese()["library"].items():
                if found := re.fullmatch(re.escape(pattern).replace(r"\{\}", "(.*?)"), said):
                    return wording.format(*map(self.retell, found.groups()))
        return said

    def day(self, day: date) -> str:
        back = (date.today() - day).days
        if back in (0, 1):
            return self.say("Yesterday") if back else self.say("Today")
        return self.date(day)

    def date(self, day: date) -> str:
        other_year = day.year != date.today().year
        if self.code == "zh":
            return f"{day.year}年" * other_year + f"{day.month}月{day.day}日"
        return f"{day.day} {day:%b}" + f" {day.year}" * other_year

    def when(self, moment: float) -> str:
        minutes = int(time.time() - moment) // 60
        if 0 <= minutes < 60:
            return self.say("{n} min ago", n=minutes) if minutes else self.say("just now")
        local = datetime.fromtimestamp(moment)
        return f"{self.day(local.date())} {local:%H:%M}"


def of(request: Request) -> Language:
    """The one chosen with the switch, else the first of the two that the browser asks for."""
    asked = request.headers.get("accept-language", "").lower().split(",")
    wishes = [request.query_params.get("lang"), request.cookies.get("gitmem-lang")]
    wishes += [re.split("[-;]", each.strip())[0] for each in asked]
    return Language(next((wish for wish in wishes if wish in CODES), "en"))
