"""Real Git servers on loopback, each with keys and settings of its own."""

import base64
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

USER, PASSWORD = "mei", "plum-rain-4471"


@contextmanager
def http_backend(folder):
    """`git http-backend` for the repositories in a folder, behind a password. Gives its port."""
    wanted = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.headers.get("Authorization") != wanted:
                return self.answer(401, ['WWW-Authenticate: Basic realm="memory"'], b"")
            path, _, query = self.path.partition("?")
            env = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(folder),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "REMOTE_USER": USER,
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            }
            done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
            head, _, reply = done.stdout.partition(b"\r\n\r\n")
            headers = head.decode().splitlines()
            status = next((int(h.split()[1]) for h in headers if h.startswith("Status:")), 200)
            return self.answer(status, headers, reply)

        do_POST = do_GET

        def answer(self, status, headers, body):
            self.send_response(status)
            for header in (*headers, f"Content-Length: {len(body)}"):
                self.send_header(*header.split(": ", 1))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextmanager
def sshd(folder):
    """OpenSSH's server. Gives a client's config file, in which the host `vault` reaches it."""
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("sshd is not installed")
    if os.getuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)  # it needs this empty folder, when run as root
    folder.mkdir()
    for key in ("host", "user", "stranger"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\nUsePAM yes\n"
        f"PermitUserRC no\nSetEnv HOME={folder}\nKexAlgorithms curve25519-sha256\n"
    )
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "config").write_text(
        f"Host vault\nIdentityFile {folder}/user\nHost stranger\nIdentityFile {folder}/stranger\n"
        f"Host *\nHostName 127.0.0.1\nPort {port}\nIdentitiesOnly yes\nIdentityAgent none\n"
        f"UserKnownHostsFile {folder}/known\nGlobalKnownHostsFile none\n"
    )
    command = [program, "-D", "-E", folder / "log", "-f", folder / "sshd_config"]
    with subprocess.Popen(command, env={}) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                threading.Event().wait(0.02)
            assert server.poll() is None, (folder / "log").read_text()
            yield folder / "config"
        finally:
            server.terminate()
