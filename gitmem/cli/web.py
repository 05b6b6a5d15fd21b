"""The command that serves the web page."""

import threading
import webbrowser

import click

from gitmem.cli import output
from gitmem.cli.options import command, memory


@command("web", "web --port 8765 --no-open")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="Default: 0, which is any free one."
)
@click.option("--no-open", is_flag=True, help="Print the address without opening a browser.")
def web(port: int, no_open: bool) -> None:
    """See and edit memory in a browser, until Ctrl-C."""
    from gitmem.web.server import Server

    server = Server(memory().project, port)
    output.show({"url": server.url}, [server.url])
    output.note("Anyone on this machine with that address can change memory. Ctrl-C stops it.")
    if not no_open:
        threading.Thread(target=server.open_in, args=(webbrowser.open,), daemon=True).start()
    server.run()
