"""The web pages at the larger size, against the same pages at the smaller one."""

import threading
from contextlib import ExitStack, contextmanager

import httpx

from gitmem.web.server import Server
from tests.benchmarks import timing
from tests.benchmarks.prose import Writer

ROUTES = (
    "timeline",
    "timeline?op=extract",
    "timeline?scope=archive",
    "timeline?page=3",
    "commit?rev={commit}",
    "notes",
    "notes?page=3",
    "notes?q={words}",
    "note?scope=project&name=topic-1",
    "edit?scope=project&name=topic-1",
    "profile",
    "daily",
    "conversations",
    "conversations?page=3",
    "conversations?since=2024-06-01",
    "conversations?q={words}",
    "exchange?id=e1",
    "titles",
    "status",
)


def report(small, large):
    with ExitStack() as stack:
        visits = [stack.enter_context(_served(store)) for store in (small, large)]
        for route in ROUTES:
            rounds = [
                [timing.call(visit, route, number) for visit in visits]
                for number in range(small.size.rounds + 1)
            ]
            before, after = zip(*rounds[1:], strict=True)
            timing.compare(route, after, before, 2)


@contextmanager
def _served(store):
    server = Server(store.memory.project)
    thread = threading.Thread(target=server.run)
    thread.start()
    commit = store.memory.log("topic-1")[-1].id
    try:
        with httpx.Client(follow_redirects=True, trust_env=False, timeout=120) as client:
            base = client.get(server.url).url

            def visit(route, number):
                words = Writer(number % store.size.topics).title()
                client.get(base.join(route.format(commit=commit, words=words))).raise_for_status()

            yield visit
    finally:
        server.stop()
        thread.join()
