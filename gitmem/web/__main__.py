"""The page as a harness's plugin starts it. It prints its address, and ends when stdin closes.

The first line of stdin is a JSON list: the project, the home, and the plugin's own settings. They
may hold a key, which other users could read on a command line.
"""

import json
import os
import sys
import threading

from gitmem.home import moves
from gitmem.web.server import Server


def main() -> None:
    server = Server(moves.open_project(*json.loads(sys.stdin.readline())))
    print(server.url, flush=True)

    def stop_at_end_of_input() -> None:
        os.read(0, 1)
        server.stop()

    threading.Thread(target=stop_at_end_of_input, daemon=True).start()
    server.run()


if __name__ == "__main__":
    main()
