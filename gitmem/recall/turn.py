"""One prompt, from its intent to the text that it gets."""

import time
from collections.abc import Sequence

from gitmem.formats.private import without_private
from gitmem.formats.redact import redact
from gitmem.formats.text import clip
from gitmem.home.project import Project
from gitmem.outdated import verdicts
from gitmem.quick_typing import TYPE_CHECKING
from gitmem.recall import budget, frame, intent, render, resume
from gitmem.recall.budget import Limit, Window
from gitmem.recall.intent import Verdict
from gitmem.recall.outcome import Miss, Recall
from gitmem.recall.selection import Selection, receipt
from gitmem.recall.state import State
from gitmem.search.find import Hit

if TYPE_CHECKING:
    from gitmem.recall.classifier import Classifier

_PROMPT_CHARS = 1000
_RETRACTIONS_A_PROMPT = 10
_RETRACTED = "## Retracted since you received it; do not rely on it\n"
_SAVE_HINT = (
    "This prompt reads like a correction or a standing rule. If it will matter in later sessions "
    "and memory lacks it, save it with memory_write."
)


class Turn:
    """Works out what a prompt gets, and notes it in `state`. `session` is None for a preview."""

    def __init__(
        self,
        project: Project,
        session: str | None,
        state: State,
        prompt: str,
        classifier: "Classifier | None",
    ) -> None:
        self._project, self._session = project, session
        self._settings = project.settings
        self._state = state
        self._classifier = classifier
        self._verdicts = verdicts.Verdicts(project)
        self._request = without_private(frame.strip(prompt))
        # Redacting comes before the last cut, which could leave half a secret unrecognisable.
        self._prompt = clip(redact(self._request[: 8 * _PROMPT_CHARS]).text.strip(), _PROMPT_CHARS)
        self.selection = Selection(project, session, state, self._request)

    def run(self, window: Window, limit: Limit | None) -> Recall:
        """The prompt's retractions and, unless relevance is off, its memories."""
        retractions = self._retractions(limit)
        notices = [_RETRACTED + frame.quote("\n".join(retractions))] if retractions else []
        recall = Recall(retractions=retractions, prompt=self._prompt, window=window)
        blocks: list[str] = []
        if resumed := self._resume(recall, notices, limit):
            recall, blocks = resumed
        elif self._settings.enable_relevance:
            recall, blocks = self._recall(recall, notices, limit)
        if self._session is not None:
            verdicts.request(self._project, force=self._verdicts.saw_change)
        parts = [*notices, *blocks]
        if self._should_suggest_saving() and _within(_framed([*parts, _SAVE_HINT]), limit):
            parts.append(_SAVE_HINT)
        text = _framed(parts) if parts else ""
        used = budget.tokens(text)
        compact = self._settings.enable_compaction and budget.crowded(window, used * bool(blocks))
        return recall._replace(text=text, tokens=used, compact=compact, time=time.time())

    def _should_suggest_saving(self) -> bool:
        """Without a model nothing is extracted, so only the agent can save what the user says."""
        settings = self._settings
        is_wanted = self._session and settings.enable_relevance and not settings.llm_provider
        return bool(is_wanted) and intent.states_rule(self._request)

    def _retractions(self, limit: Limit | None) -> tuple[str, ...]:
        """Take the retractions that fit; the others wait for the next prompt."""
        lines = self._state.retractions[:_RETRACTIONS_A_PROMPT]
        while lines and not _within(_framed([_RETRACTED + frame.quote("\n".join(lines))]), limit):
            lines.pop()
        del self._state.retractions[: len(lines)]
        return tuple(lines)

    def _resume(
        self, recall: Recall, notices: list[str], limit: Limit | None
    ) -> tuple[Recall, list[str]] | None:
        """The handoff and the memories on its subject; None unless the prompt asks to resume."""
        project, state, settings = self._project, self._state, self._settings
        request = resume.asked(self._request, state)
        if not (request and settings.enable_handoff):
            return None
        from gitmem.recall import handoff

        allowed = budget.allowance(recall.window, light=False, cap=settings.budget_standard_tokens)

        def fits(block: str) -> bool:
            text = _framed([*notices, block])
            return budget.tokens(text) <= allowed and _within(text, limit)

        given = handoff.on_request(project, self._session, state, request, fits)
        # What was done may also stand in a note.
        if given is None or (not given.text and (request.recap or request.query)):
            return None
        given.note_in(state)
        verdict, handed = Verdict("recall", given.reason), given.hits(project)
        blocks, hits = [given.text] if given.text else [], []
        if request.query and settings.enable_relevance:
            self.selection = Selection(project, self._session, state, request.query)
            found = self.selection.search(settings.max_relevant, ()).hits
            found = [hit for hit in found if hit.id not in state.handed]
            more = self._show(found, verdict, [*notices, *blocks], allowed, limit)
            blocks, hits = blocks + more, found[: len(more)]
        state.subject = intent.subject_after(self._prompt, verdict, state.subject)
        recall = recall._replace(hits=(*handed, *hits), handoff=tuple(hit.id for hit in handed))
        return recall._replace(verdict="recall", reason=verdict.reason, budget=allowed), blocks

    def _recall(
        self, recall: Recall, notices: list[str], limit: Limit | None
    ) -> tuple[Recall, list[str]]:
        verdict, channel = self._classify()
        verdict, hits, misses = self._choose(verdict)
        self._state.subject = intent.subject_after(self._prompt, verdict, self._state.subject)
        settings, allowed = self._settings, 0
        if verdict.intent != "continue":
            cap = (
                settings.budget_light_tokens if verdict.single else settings.budget_standard_tokens
            )
            allowed = budget.allowance(recall.window, light=verdict.single, cap=cap)
        blocks = self._show(hits, verdict, notices, allowed, limit)
        misses = [*(Miss(hit, "no room in the budget") for hit in hits[len(blocks) :]), *misses]
        recall = recall._replace(
            hits=tuple(hits[: len(blocks)]),
            rejected=tuple(misses),
            verdict=verdict.intent,
            reason=verdict.reason,
            single=verdict.single,
            channel=channel,
            keywords=verdict.keywords,
            budget=allowed,
        )
        return recall, blocks

    def _classify(self) -> tuple[Verdict, str]:
        """The verdict of the first channel that gives one, and that channel."""
        model, state = self._classifier, self._state
        if model and not intent.acknowledges(self._prompt):
            verdict, channel = None, self._settings.classifier
            if channel == "resident":
                verdict = model.resident(self._prompt, state.side)
            if verdict is None:
                verdict, channel = model.inline(self._prompt, state.subject), "inline"
            if verdict and verdict.intent == "continue" and not state.subject:
                verdict = verdict._replace(intent="shift", reason="the first subject")
            if verdict:
                return verdict, channel
        self._classifier = None
        return intent.classify(self._request, state.subject), "rules"

    def _choose(self, verdict: Verdict) -> tuple[Verdict, list[Hit], list[Miss]]:
        """The hits to show and the near misses. They may overturn a `continue`."""
        if intent.acknowledges(self._prompt):
            return verdict, [], []
        if self._state.subject and resume.goes_on(self._request):
            return Verdict("continue", "asks to go on with this session"), [], []
        most = self._settings.max_relevant
        if verdict.intent != "continue" and (picked := self._pick(verdict, most)):
            return verdict, *picked
        found = self.selection.search(most, verdict.keywords)
        misses = [Miss(*miss) for miss in found.rejected]
        if verdict.intent != "continue":
            return verdict, found.hits, misses
        if any(map(self.selection.brings_subject, found.hits)):
            hits, reason = found.hits, "a follow-up with a new subject"
        else:
            hits = list(filter(self.selection.supersedes, found.hits))
            reason = "a follow-up on a memory that has changed"
        misses = [Miss(hit, "a follow-up") for hit in found.hits if hit not in hits] + misses
        return verdict._replace(intent="shift", reason=reason) if hits else verdict, hits, misses

    def _pick(self, verdict: Verdict, most: int) -> tuple[list[Hit], list[Miss]] | None:
        """The model's choice, which takes the place of the gate; None if there is none."""
        if self._classifier is None:
            return None
        top_k = self._settings.relevance_top_k
        hits = self.selection.search(top_k, verdict.keywords, gate=False).hits
        if not hits:
            return [], []
        picked = self._classifier.pick(self._prompt, [f"{h.title}\n{h.excerpt}" for h in hits])
        if picked is None:
            return None
        chosen = [hits[at] for at in picked[:most]]
        return chosen, [Miss(hit, "not picked by the model") for hit in hits if hit not in chosen]

    def _show(
        self,
        hits: Sequence[Hit],
        verdict: Verdict,
        notices: list[str],
        allowed: int,
        limit: Limit | None,
    ) -> list[str]:
        """A block for each of the first hits that there is room for, noted as received."""
        if not hits:
            return []

        def fits(blocks: list[str]) -> bool:
            text = _framed([*notices, *blocks])
            return budget.tokens(text) <= allowed and _within(text, limit)

        now, most = time.time(), self._settings.relevance_budget_chars
        whole = [render.prepare(hit, most, now, self._verdicts) for hit in hits]
        shown, chars = render.share(whole, fits)
        long = [at for at, item in enumerate(shown) if item.longest > chars]
        if long and self._classifier and not verdict.single:
            texts = [shown[at].body(most) for at in long]
            summaries = self._classifier.summarise(self._prompt, texts, chars) or []
            for at, summary in zip(long, summaries, strict=False):
                shown[at] = shown[at].summarised(summary)
            shown, chars = render.share(shown, fits)
        for item, original in zip(shown, whole, strict=False):
            # A summary stands for the whole excerpt.
            text = item.body(chars) if item is original else original.body(most)
            self._state.receive(receipt(item.hit, text))
            for _, passage in item.parts:
                self._state.note_text(passage.within(chars))
        return render.render(shown, chars)


def _framed(blocks: Sequence[str]) -> str:
    return frame.wrap("\n\n".join(blocks))


def _within(text: str, limit: Limit | None) -> bool:
    return limit is None or limit.measure(text) <= limit.size
