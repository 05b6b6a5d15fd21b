"""The listening socket, and the application behind it."""

import mimetypes
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from gitmem.errors import InvalidInput
from gitmem.home.project import Project
from gitmem.web import routing
from gitmem.web.guard import Guard
from gitmem.web.pages import (
    bulk,
    changes,
    conversations,
    daily,
    duplicates,
    note,
    notes,
    profile,
    review,
    status,
    team,
    timeline,
)

# Windows takes these from its registry, which is often wrong, and a browser then refuses the file.
_STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


class Server:
    """Listens as soon as it is constructed, so that its `url` works as soon as it is printed."""

    def __init__(self, project: Project, port: int = 0) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InvalidInput(
                f"Port {port} is taken or not allowed.", "Leave --port out to take a free one."
            ) from error
        # Otherwise a response's body waits 40 ms for its header to be acknowledged.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._guard = Guard(_application(project), self._socket.getsockname()[1])
        self.url = self._guard.address(self._guard.token)
        config = uvicorn.Config(
            self._guard,
            lifespan="off",
            ws="none",
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=3,
        )
        self._uvicorn = uvicorn.Server(config)

    def open_in(self, browser: Callable[[str], object]) -> None:
        """Other users can read a browser's command line, so its token works only once."""
        self._guard.once = secrets.token_urlsafe(24)
        browser(self._guard.address(self._guard.once))

    def run(self) -> None:
        with suppress(KeyboardInterrupt):
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


def _application(project: Project) -> Starlette:
    parts = [timeline, review, changes, notes, note, profile, daily, team]
    parts += [conversations, duplicates, bulk, status]
    for ending, kind in _STATIC_TYPES.items():
        mimetypes.add_type(kind, ending)
    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    pages = [page for part in parts for page in part.PAGES]
    application = Starlette(routes=[static, *routing.routes(pages, project)])
    application.router.redirect_slashes = False  # it would leave the guard's folder out
    return application
