"""The cues that are removed with a purged text, because they may repeat it in other words."""

from gitmem.formats import topic


class PurgedCues:
    """Removes each cue that a topic gained while it held the text, from all later versions too.

    Pass a topic's versions oldest first. Passing one again is harmless.
    """

    def __init__(self) -> None:
        self._is_purged: dict[tuple[str, str], bool] = {}  # by topic and cue
        # A moved topic arrives with the same list of cues.
        self._gone_from: dict[tuple[str, ...], set[str]] = {}

    def learn(self, place: str, content: str, purged: str) -> None:
        """Note which of a version's cues another machine's purge removed, and which it kept."""
        cues, kept = (topic.split_list(side, "cues")[1] for side in (content, purged))
        self._is_purged |= {(place, cue): cue not in kept for cue in cues}

    def without(self, place: str, content: str, holds_text: bool) -> str:
        rest, cues = topic.split_list(content, "cues")
        known = self._gone_from.get(cues, cues if holds_text else ())
        gone = {cue for cue in cues if self._is_purged.setdefault((place, cue), cue in known)}
        self._gone_from[cues] = gone
        if not gone:
            return content
        kept = [cue for cue in cues if cue not in gone]
        return topic.with_cues(content, kept) if kept else rest
