"""Starting and stopping a workspace's own Prefect server. Nothing here imports Prefect."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from filelock import FileLock, Timeout

from pilah.errors import InputError, PilahError
from pilah.notices import progress
from pilah.workspace import Workspace
from pilah.workspace.files import write_atomically

HOST = "127.0.0.1"

_STOP_SECONDS = 60


@dataclass(frozen=True)
class Server:
    api_url: str
    password: str | None = None
    """Of a workspace's own server. For any other, Prefect's settings hold the credentials."""

    @property
    def ui_url(self) -> str:
        return self.api_url.removesuffix("/api")


class Home:
    """The folder in a workspace that holds its server's database, password and log.

    Whoever runs the server holds the lock, since two would race on the database's migrations.
    """

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.path = workspace, workspace.root / "prefect"
        self.password_file, self.log = self.path / "password", self.path / "server.log"
        self._address, self._lock = self.path / "address", self.path / "server.lock"

    def served(self) -> Server | None:
        """The server of a `pilah serve` that is up."""
        with suppress(FileNotFoundError, PermissionError):
            server = Server(self._address.read_text(), self.password_file.read_text().strip())
            try:
                with FileLock(self._lock, timeout=0):
                    self._address.unlink()  # Left behind by one that was killed.
            except Timeout:
                return server
        return None

    @contextmanager
    def embedded(self) -> Iterator[Server]:
        """A server for the length of the block, without the UI or schedules."""
        with self._turn() as other:
            if other:
                yield other
            else:
                with self._running(0, "embedded") as (server, _):
                    yield server

    @contextmanager
    def serving(self, port: int) -> Iterator[tuple[Server, "subprocess.Popen[bytes]"]]:
        """The whole server and its process. Other commands in the workspace will find it."""
        with self._turn() as other:
            if other:
                raise InputError(f"This workspace is already being served, at {other.ui_url}.")
            with self._running(port, "full") as (server, process):
                write_atomically(self._address, server.api_url)
                try:
                    yield server, process
                finally:
                    self._address.unlink(missing_ok=True)

    @contextmanager
    def _turn(self) -> Iterator[Server | None]:
        """Wait for the lock, or for a `pilah serve` that can be used instead."""
        self.workspace.create()
        self.path.mkdir(mode=0o700, exist_ok=True)
        lock = FileLock(self._lock)
        while not (lock.is_locked or (other := self.served())):
            try:
                lock.acquire(timeout=1)
            except Timeout:
                progress("Waiting for another run to finish with the embedded Prefect server")
        try:
            yield other
        finally:
            lock.release()

    @contextmanager
    def _running(self, port: int, mode: str) -> Iterator[tuple[Server, "subprocess.Popen[bytes]"]]:
        progress("Starting the Prefect server; its first start in a workspace is the slowest")
        if not self.password_file.exists():
            write_atomically(self.password_file, f"pilah:{secrets.token_urlsafe(18)}\n")
            self.password_file.chmod(0o600)
        with _listening(port) as listener, self.log.open("wb") as log:
            url = f"http://{HOST}:{listener.getsockname()[1]}/api"
            server = Server(url, self.password_file.read_text().strip())
            descriptor = listener.fileno()
            process = subprocess.Popen(
                [sys.executable, "-m", "pilah.flows.server_process", str(descriptor), mode],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=self.path,
                env=self._environment(server),
                pass_fds=[descriptor],
                start_new_session=True,  # Ctrl-C must not stop it before its clients have finished.
            )
        try:
            if not (process.stdout and process.stdout.readline()):
                raise PilahError(f"The Prefect server did not start. {self.log} says why.")
            yield server, process
        finally:
            progress("Stopping the Prefect server")
            try:
                process.communicate(timeout=_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()

    def _environment(self, server: Server) -> dict[str, str]:
        """The user's environment, except that the address, password and database are our own."""
        return {
            "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
            **os.environ,
            "PREFECT_HOME": str(self.path),
            "PREFECT_PROFILES_PATH": str(self.path / "profiles.toml"),
            "PREFECT_PROFILE": "ephemeral",
            "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{self.path}/prefect.db",
            "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(self.path / "ui"),
            "PREFECT_SERVER_UI_API_URL": "/api",
            "PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS": server.ui_url,
            "PREFECT_SERVER_API_AUTH_STRING": server.password or "",
            "PREFECT_API_AUTH_STRING": server.password or "",
            "PREFECT_API_URL": server.api_url,
        }


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Cannot use port {port}: {reason}. Give another with --port.") from error
