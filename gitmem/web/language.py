"""English and Chinese. Texts are written in English, and `chinese.toml` translates them."""

import re
import time
import tomllib
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

from starlette.requests import Request

from gitmem.formats import profile, times
from gitmem.web import messages

CODES = ("en", "zh")
# "{n} topic[|s]": the first form is for n = 1.
_FORMS = re.compile(r"\[(\w*)\|(\w*)\]")


def mark(text: str) -> str:
    """A text that is translated later, marked so that the check of the catalogue finds it."""
    return text


@cache
def chinese() -> dict[str, dict[str, str]]:
    """The catalogue. `page` has the page's texts, `library` patterns for other gitmem messages."""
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

    def translate_message(self, message: str) -> str:
        """Translate a message from outside the web package. Without a pattern it stays English."""
        if self.code == "zh":
            for pattern, wording in chinese()["library"].items():
                if found := re.fullmatch(re.escape(pattern).replace(r"\{\}", "(.*?)"), message):
                    return wording.format(*map(self.translate_message, found.groups()))
        return messages.for_page(message)

    def sections(self, text: str) -> str:
        """The profile's text, or a commit's subject, with section titles that the reader knows."""
        return text if self.code == "zh" else profile.in_english(text)

    def day(self, day: date) -> str:
        back = (date.today() - day).days
        if back in (0, 1):
            return self.say("Yesterday") if back else self.say("Today")
        return self.date(day)

    def date(self, day: date) -> str:
        other_year = day.year != date.today().year
        if self.code == "zh":
            return (f"{day.year}年" if other_year else "") + f"{day.month}月{day.day}日"
        return f"{day.day} {day:%b}" + (f" {day.year}" if other_year else "")

    def when(self, moment: float) -> str:
        minutes = int(time.time() - moment) // 60
        if 0 <= minutes < 60:
            return self.say("{n} min ago", n=minutes) if minutes else self.say("just now")
        local = times.local(moment)
        return f"{self.day(local.date())} {local:%H:%M}"


def of(request: Request) -> Language:
    """The language chosen with the switch, else the browser's first that is supported."""
    accepted = request.headers.get("accept-language", "").lower().split(",")
    choices = [request.query_params.get("lang"), request.cookies.get("gitmem-lang")]
    choices += [re.split("[-;]", each.strip())[0] for each in accepted]
    return Language(next((choice for choice in choices if choice in CODES), "en"))
