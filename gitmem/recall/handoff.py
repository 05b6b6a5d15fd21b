"""The handoff: where the project's last session stopped, for a new session and for "continue"."""

import math
import time
from collections.abc import Callable, Collection, Iterable

from gitmem.formats.conversation import Exchange
from gitmem.formats.private import without_private
from gitmem.formats.redact import redact
from gitmem.formats.text import clip, one_line
from gitmem.home.checkout import Position
from gitmem.home.project import Project
from gitmem.language import requests
from gitmem.language.terms import terms
from gitmem.outdated.verdicts import Verdicts
from gitmem.quick_typing import NamedTuple
from gitmem.recall import budget, changes, frame, intent, past_sessions, render, resume
from gitmem.recall.past_sessions import Session
from gitmem.recall.state import Receipt, State, key
from gitmem.search.hits import Hit

_HEADING = "Where the last session stopped"
ENTRY_CHARS = 1200
_ENTRY_DAYS = 7
_RESUME_CHARS = 4000
_MIN_CHARS = 300
_ALL_TIME = (-math.inf, math.inf)
# Work after midnight still belongs to "yesterday" and "last night".
_NIGHT_SECONDS = 5 * 3600
# After a pause this long, "last time" can mean the same session.
_PAUSE_SECONDS = 3 * 3600
_SUBJECT_HITS = 20
# In tokens, so that Chinese and English answers of the same content count alike.
_SHORT_ANSWER = 25
_UNFINISHED = (
    "left to|still |not yet|n't yet|remain|next step|next:|next,|next up|todo|to do|uncommitted|"
    "unfinished|half |n't wired|failing|blocked|"
    "还差|还没|还剩|还需|还要|剩下|剩余|尚未|未完|未提交|没提交|下一步|接下来|待办|一半"
)
_ROUTINE = (
    "commit|push|format|lint|prettier|thank|bye|good night|pull request| pr |run the tests|"
    "提交|推送|格式化|谢|再见|晚安|下班|辛苦|跑一下测试"
)


class Shown(NamedTuple):
    """What the handoff shows of one exchange: its question, and a stretch of its answer."""

    session: Session
    exchange: Exchange
    question: str
    answer: str
    unseen: int  # how much of the answer's start the reader still lacks


class Handoff(NamedTuple):
    """A handoff's text, and the exchanges in it."""

    text: str = ""
    shown: tuple[Shown, ...] = ()
    reason: str = "asks to resume"  # for `why`

    def hits(self, project: Project) -> tuple[Hit, ...]:
        return tuple(_hit(project, shown) for shown in self.shown)

    def note_in(self, state: State) -> None:
        """Record it as received, so that it is not repeated and can be retracted."""
        for session, exchange, _, answer, unseen in self.shown:
            state.handed[exchange.id] = unseen
            # Search may still bring an exchange of which only the end was shown.
            kind = "handoff" if unseen else "exchange"
            state.receipts.pop(key("archive", "handoff", exchange.id), None)
            path = session.paths.get(exchange.id, "")
            state.receive(Receipt("archive", kind, exchange.id, conversation=path))
            if answer:
                state.note_text(answer)


def at_start(
    project: Project, session: str, state: State, fits: Callable[[str], bool], verdicts: Verdicts
) -> Handoff:
    """The handoff for the entry block. It is empty if the last session is over a week old."""
    if not project.settings.enable_handoff or state.withdrawn is None:
        return Handoff()
    week = (time.time() - _ENTRY_DAYS * 86400, math.inf)
    found = past_sessions.latest(project, week, set(state.withdrawn), wait=False)
    heading = _HEADING
    if state.compacted_at and state.opened:
        heading = "Where another session stopped; this one may have got further since"
    chosen = _with_real_work(each for each in found if each.id != session)
    return _fitted(chosen, state, ENTRY_CHARS, fits, heading, verdicts)


def on_request(
    project: Project,
    session: str | None,
    state: State,
    request: resume.Request,
    fits: Callable[[str], bool],
) -> Handoff | None:
    """What a prompt that asks to resume gets, less what the session has.

    None if it turns out to be an ordinary prompt. `session` is None for a preview.
    """
    withdrawn = changes.withdrawn_exchanges(project) if session is None else state.withdrawn
    if withdrawn is None:
        return _refusal("memory's history is still being read") if request.certain else None
    hidden, wait = set(withdrawn), session is None
    recent = list(past_sessions.latest(project, _ALL_TIME, hidden, wait=wait))
    own = next((each for each in recent if each.id == session), None)
    if own and _means_own(request, own, is_last=own is recent[0]):
        return None
    recent = [each for each in recent if each.id != session]
    chosen, heading = _with_real_work(recent), _HEADING
    if request.subject:
        if about := _about(project, request.subject, recent, session, hidden):
            chosen, heading = [about], "Where the last session on this subject stopped"
        elif not request.certain:
            return None
    elif request.days:
        start, end = request.days[0]
        span = (start, end + _NIGHT_SECONDS)
        then = past_sessions.latest(project, span, hidden, wait=wait)
        if found := _with_real_work(each for each in then if each.id != session):
            chosen, heading = found, "Where the last session of that time stopped"
        elif request.date and end < time.time() - 2 * 86400:
            return None
    if not chosen:
        return _refusal("no earlier session is recorded")
    if chosen[-1].id in state.resumed:
        return _refusal("this session already has the handoff")
    # A subject's notes need room too.
    chars = _RESUME_CHARS // 2 if request.subject else _RESUME_CHARS
    if (given := _fitted(chosen, state, chars, fits, heading, Verdicts(project))).text:
        state.resumed.append(chosen[-1].id)
        return given
    has_it = any(exchange.id in state.handed for exchange in chosen[-1].exchanges)
    return _refusal("this session already has the handoff" if has_it else "the budget has no room")


def _refusal(cause: str) -> Handoff:
    return Handoff(reason=f"asks to resume, but {cause}")


def _means_own(request: resume.Request, own: Session, *, is_last: bool) -> bool:
    """Whether a request is about the history of the session that makes it."""
    if request.opening_only:
        # A session that was reopened has a history, even if its state has expired.
        return not all(resume.is_greeting(exchange.question) for exchange in own.exchanges)
    if request.subject or not _holds_work(own):
        return False
    reopened = time.time() - own.time > _PAUSE_SECONDS
    # If a later session continued the work, this session needs that handoff.
    return is_last and (not request.earlier or (reopened and not request.date))


def _with_real_work(sessions: Iterable[Session]) -> list[Session]:
    """The last session and, if that held little work of its own, the last one that held more.

    The main one comes last.
    """
    slight: list[Session] = []
    main = None
    for session in sessions:
        if _holds_work(session):
            # A later small task is the main session, unless it interrupted unfinished work.
            small = [each for each in slight if _tasks(each)]
            main = small[0] if small and not _ends_unfinished(session) else session
            break
        slight.append(session)
    else:
        asking = (each for each in slight if any(map(_has_own_question, each.exchanges)))
        main = next(filter(_tasks, slight), None) or next(asking, None)
    if main is None:
        return slight[:1]
    later = slight[: slight.index(main)] if main in slight else slight
    # A session that began with "continue" and made progress has the latest state of the work.
    went_on = [
        each for each in later if not _has_own_question(each.exchanges[0]) and _substantial(each)
    ]
    return [*(each for each in later if each in (*later[:1], *went_on[:1])), main]


def _about(
    project: Project,
    subject: str,
    recent: list[Session],
    own: str | None,
    hidden: Collection[str],
) -> Session | None:
    """The last session that was about `subject`, with real work preferred to a mention."""
    if project.is_global:
        return None
    from gitmem.search import find

    root = project.root("archive")
    hits = find.relevant(
        [root], subject, limit=_SUBJECT_HITS, gate=False, wait_for_index=own is None
    ).hits
    known = {session.id for session in recent}
    paths = {hit.session: hit.path for hit in sorted(hits, key=lambda hit: -hit.time)}
    older = (
        past_sessions.read(root, root.parts(path)[-1])
        for name, path in paths.items()
        if name not in known
    )
    wanted = {term for term in terms(subject) if len(term) > 1}
    mention = None
    for session in (*recent, *filter(None, older)):
        kept = [exchange for exchange in session.exchanges if exchange.id not in hidden]
        text = " ".join(f"{e.question[:300]} {e.answer[:300]} {e.branch}" for e in kept)
        shared = wanted.intersection(terms(f"{session.title} {text}"))
        # Of Chinese pairs, those that span two words are not expected to match.
        enough = (
            len(shared) > len(wanted) / 2 if subject.isascii() else len(shared) >= len(wanted) / 2
        )
        if kept and shared and enough and session.id != own:
            session = session._replace(exchanges=kept)
            if _holds_work(session):
                return session
            mention = mention or session
    return mention


def _holds_work(session: Session) -> bool:
    """False for a session of only "continue", chores, a small task or one passing question."""
    asked = []
    for exchange in reversed(session.exchanges):
        if _has_own_question(exchange) and not _is_chore(exchange):
            asked.append(exchange)
            if len(asked) > 1 or budget.tokens(exchange.question) > 2 * _SHORT_ANSWER:
                return True
    if asked and not _is_question(asked[0]):
        substantial = _substantial(session)
        if (
            len(substantial) > 1
            or sum(budget.tokens(each.answer) for each in substantial) > 3 * _SHORT_ANSWER
        ):
            return True
    return _ends_unfinished(session) and any(map(_has_own_question, session.exchanges))


def _tasks(session: Session) -> list[Exchange]:
    """The exchanges that ask for work, other than a chore."""
    return [
        exchange
        for exchange in session.exchanges
        if _has_own_question(exchange) and not (_is_chore(exchange) or _is_question(exchange))
    ]


def _substantial(session: Session) -> list[Exchange]:
    """The exchanges whose answers tell how the work stands, newest first."""
    return [
        exchange
        for exchange in reversed(session.exchanges)
        if _is_unfinished(exchange)
        or (budget.tokens(exchange.answer) > _SHORT_ANSWER and not _is_routine(exchange))
    ]


def _ends_unfinished(session: Session) -> bool:
    return any(map(_is_unfinished, _substantial(session)[:1]))


def _is_question(exchange: Exchange) -> bool:
    return requests.kind(exchange.question) in ("question", "general")


def _is_chore(exchange: Exchange) -> bool:
    return _is_routine(exchange) or requests.kind(exchange.question) == "chore"


def _has_own_question(exchange: Exchange) -> bool:
    """Whether the question says what the work is, which "ok" and "where were we?" do not."""
    question = exchange.question
    if intent.acknowledges(question) or resume.is_greeting(question):
        return False
    request = resume.parse(question)
    return request is None or bool(request.subject)


def _is_routine(exchange: Exchange) -> bool:
    """Whether it is a turn such as "commit" or "thanks"."""
    question = f" {exchange.question.lower()} "
    short = budget.tokens(exchange.question) <= 8
    return short and any(word in question for word in _ROUTINE.split("|"))


def _is_unfinished(exchange: Exchange) -> bool:
    """Whether the answer ends by saying that something is left to do."""
    end = exchange.answer[-600:].lower()
    return any(words in end for words in _UNFINISHED.split("|"))


def _by_importance(session: Session) -> list[Exchange]:
    """Where the work stood, how it began, the very last turn, and then the rest, newest first."""
    newest = session.exchanges[::-1]
    substantial = _substantial(session)
    tasks = (e for e in session.exchanges if _has_own_question(e) and not _is_routine(e))
    stood = substantial[:1] or [exchange for exchange in newest if not _is_routine(exchange)][:1]
    # The last answer that lists open work may be followed by long answers on other subjects.
    left = [exchange for exchange in substantial[:4] if _is_unfinished(exchange)][:1]
    opening = next(tasks, newest[0])
    return list(dict.fromkeys([*stood, *left, opening, newest[0], *substantial, *newest]))


def _fitted(
    sessions: list[Session],
    state: State,
    chars: int,
    fits: Callable[[str], bool],
    heading: str,
    verdicts: Verdicts,
) -> Handoff:
    """The longest handoff of at most `chars` that `fits`. The last session is the main one."""
    while sessions and chars >= _MIN_CHARS:
        blocks: list[Handoff] = []
        room = chars
        for session in reversed(sessions[:-1]):
            share = chars * (2 if _substantial(session) else 1) // (len(sessions) + 3)
            title = "A short session after that"
            blocks.append(_block(session, state, max(share, 240), title, verdicts))
            room -= len(blocks[-1].text) + 2
        blocks.insert(0, _block(sessions[-1], state, room, heading, verdicts))
        text = "\n\n".join(block.text for block in blocks if block.text)
        if not text or fits(text):
            return Handoff(text, tuple(shown for block in blocks for shown in block.shown))
        chars = chars * 3 // 4
    return Handoff()


def _block(session: Session, state: State, chars: int, heading: str, verdicts: Verdicts) -> Handoff:
    """One session in at most `chars`, without what `state` has received."""
    if any(exchange.id in state.handed for exchange in session.exchanges):
        heading = "More of the session that was handed off above"
    top = f"## {heading} ({_circumstances(session, verdicts)})"
    room = chars - len(top)
    wanted = [
        exchange
        for exchange in _by_importance(session)
        if key("archive", "exchange", exchange.id) not in state.receipts
    ]
    chosen: dict[str, Shown] = {}
    for rank, exchange in enumerate(wanted):
        # The first gets the most, but leaves room for the two after it.
        share = room if rank == len(wanted) - 1 else room * (3 if rank == 0 else 2) // 5
        share = max(share, min(room, 240))
        if share < 80:
            break
        shown = _excerpt(session, exchange, state.handed.get(exchange.id), share)
        if (size := len(_lines(shown)) + 1) <= room:
            chosen[exchange.id] = shown
            room -= size
    in_order = tuple(chosen[each.id] for each in session.exchanges if each.id in chosen)
    body = "\n".join(map(_lines, in_order))
    # The heading names only the branch that the session ended on.
    earlier = (it.exchange for it in in_order if it.exchange.branch != session.exchanges[-1].branch)
    branches = {
        it.branch: f"Part of it was on branch {render.label(_clean(it.branch))}{ending}"
        for it in earlier
        if (ending := verdicts.of_branch(Position(it.branch, it.commit))) is not None
    }
    top = ". ".join([top, *branches.values(), *verdicts.of_files(body)])
    return Handoff(f"{top}\n{body}", in_order) if chosen else Handoff()


def _excerpt(session: Session, exchange: Exchange, unseen: int | None, chars: int) -> Shown:
    """The question's start and the answer's end. `unseen` is where an earlier excerpt began."""
    answer = _clean(exchange.answer)[:unseen].rstrip()
    if exchange.annotation and unseen is None:
        answer += f" [The user's note on this: {clip(_clean(exchange.annotation), 200)}]"
    chars -= len("> User: \n> Agent: …\n")
    question = _clean(exchange.question) if unseen is None else ""
    question = clip(question, max(chars // 3, chars - len(answer)))
    start = _tail_start(answer, chars - len(question))
    return Shown(session, exchange, question, answer[start:], start)


def _tail_start(text: str, chars: int) -> int:
    """Where the last `chars` of a text begin: at a sentence if one is near, or else at a word."""
    if (start := len(text) - chars) <= 0:
        return 0
    for marks in ((". ", "。", "；", "; "), (" ", "，")):
        found = (text.find(mark, start, start + chars // 3) + len(mark) for mark in marks)
        if places := [at for at in found if at > max(start, 1)]:
            return min(places)
    return start


def _lines(shown: Shown) -> str:
    answer = f"…{shown.answer}" if shown.unseen else shown.answer
    if not shown.question:
        return frame.quote(f"Agent, earlier in an answer shown above: {answer}")
    return frame.quote(f"User: {shown.question}\nAgent: {answer}")


def _circumstances(session: Session, verdicts: Verdicts) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(session.time))
    parts = [f"{when}, {render.age(time.time() - session.time)}"]
    last = session.exchanges[-1]
    details = (
        ("in", session.harness, ""),
        ("on branch", last.branch, verdicts.of_branch(Position(last.branch, last.commit)) or ""),
        ("titled", session.title, ""),
    )
    parts += [f"{name} {render.label(_clean(text))}{end}" for name, text, end in details if text]
    return ", ".join(parts)


def _clean(text: str) -> str:
    """A file may have been edited by hand, so its text is redacted again."""
    return one_line(redact(without_private(text)).text)


def _hit(project: Project, shown: Shown) -> Hit:
    session, exchange = shown.session, shown.exchange
    return Hit(
        scope="archive",
        id=exchange.id,
        title=_clean(session.title) or clip(shown.question, 80),
        excerpt=f"{shown.question}\n\n{shown.answer}".strip(),
        score=0.0,
        kind="exchange",
        time=exchange.time,
        project=project.dir,
        path=session.paths.get(exchange.id, ""),
        version="",
        session=session.id,
        harness=session.harness,
        question=shown.question,
        answer=shown.answer,
        branch=_clean(exchange.branch),
        commit=_clean(exchange.commit),
    )
