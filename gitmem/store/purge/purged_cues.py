"""The cues that go with a purged text. A cue may say the same in other words."""

from gitmem.formats import topic


class PurgedCues:
    """Takes out each cue that a topic got while it held the text, from then on.

    It must be shown a topic's versions oldest first, and may be shown them again.
    """

    def __init__(self) -> None:
        self._goes: dict[tuple[str, str], bool] = {}  # by topic and cue
        # A moved topic arrives with the same list of cues.
        self._gone_from: dict[tuple[str, ...], set[str]] = {}

    def learn(self, place: str, content: str, purged: str) -> None:
        """Note which of a version's cues went in another machine's purge, and which stayed."""
        cues, kept = (topic.split_list(side, "cues")[1] for side in (content, purged))
        self._goes |= {(place, cue): cue not in kept for cue in cues}

    def without(self, place: str, content: str, holds_text: bool) -> str:
        rest, cues = topic.split_list(content, "cues")
        known = self._gone_from.get(cues, cues if holds_text else ())
        gone = {cue for cue in cues if self._goes.setdefault((place, cue), cue in known)}
        self._gone_from[cues] = gone
        if not gone:
            return content
        kept = [cue for cue in cues if cue not in gone]
        return topic.with_cues(content, kept) if kept else rest
