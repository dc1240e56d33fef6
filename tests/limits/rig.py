"""Runs programs and servers under a cap on memory and time, and tells a refusal from a fault."""
import gzip
import http.client
import json
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import Any, Callable, Iterable, Iterator

PATIENCE = 600  # Seconds, for each program and each reply. Only a failing trial waits that long.
SANITIZED = bool(os.environ.get("MANTIS_TEST_CFLAGS"))  # Such a program reserves terabytes.
TOKEN = "the-token-of-the-trial"
cap = 0  # Bytes of data that each program from now on may have.
pids: dict[str, int] = {}  # Of the server that was last started, for each program.


class Refused(Exception):
    """Holds what the user was told."""


class Fault(Exception):
    """It neither worked nor refused."""


class Unable(Exception):
    """This machine lacks what the trial needs."""


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise Fault(f"got {str(found)[:200]}, not {str(wanted)[:200]}")


def wait_until(holds: Callable[[], bool]) -> None:
    began = time.monotonic()
    while not holds():
        if (waited := time.monotonic() - began) > PATIENCE:
            raise Fault(f"{holds.__qualname__} never held")
        time.sleep(0.001 + waited / 10)


def capped(command: Iterable[str]) -> list[str]:
    return [*([] if SANITIZED else ["prlimit", f"--data={cap}"]), *command]


def run(*command: str, feed: Iterable[bytes] = (), output: bool = True) -> str:
    """Returns its standard output; or without `output` its standard error."""
    with TemporaryFile("w+") as out, TemporaryFile("w+", errors="replace") as err:
        process = subprocess.Popen(["timeout", "--signal=KILL", str(PATIENCE), *capped(command)],
                                   stdin=subprocess.PIPE, stderr=err,
                                   stdout=out if output else subprocess.DEVNULL)
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.writelines(feed)
        status = process.wait()
        out.seek(0)
        err.seek(0)
        if status in (1, 2, 3):
            raise Refused(err.read())
        if status != 0:
            raise Fault(f"{command[0]} ended with status {status}: {err.read(500)}")
        return (out if output else err).read()


def repeated(piece: bytes, count: int) -> Iterator[bytes]:
    """In blocks, so that a gigabyte need not be held."""
    for start in range(0, count, 1 << 16):
        yield piece * min(1 << 16, count - start)


def new_folder() -> Path:
    return Path(mkdtemp(dir="."))


@contextmanager
def started(ready: str, *command: str) -> Iterator[str]:
    """Yields what follows `ready` in its log. It must still be running when the caller is done."""
    log = new_folder() / "log"
    with log.open("w") as err:
        process = subprocess.Popen(capped(command), stdin=subprocess.PIPE,
                                   stdout=subprocess.DEVNULL, stderr=err)
    pids[command[0]] = process.pid
    try:
        deadline = time.monotonic() + PATIENCE
        while not (said := re.search(f"{ready} (.*)\n", log.read_text())):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Fault(f"{command[0]} did not start: {log.read_text()}")
            time.sleep(0.005)
        yield said[1]
    finally:
        status = process.poll()
        process.kill()
        process.communicate()
        if status is not None:
            raise Fault(f"{command[0]} ended with status {status}: {log.read_text()[-500:]}")


class Connection(http.client.HTTPConnection):
    def __init__(self, address: str) -> None:
        self.path = address.removeprefix("unix:") if address.startswith("unix:") else None
        super().__init__("localhost" if self.path else address.removeprefix("http://"),
                         timeout=PATIENCE)

    def connect(self) -> None:
        if not self.path:
            return super().connect()
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(PATIENCE)
        self.sock.connect(self.path)

    def ask(self, method: str, path: str, body: Any = None,
            packed: bool = False) -> http.client.HTTPResponse:
        """A body is bytes, or else is sent as JSON."""
        headers = {"Authorization": f"Bearer {TOKEN}"}
        if not isinstance(body, bytes | None):
            body = json.dumps(body).encode()
        if packed:
            body, headers["Content-Encoding"] = gzip.compress(body, 1), "gzip"
        with suppress(BrokenPipeError, ConnectionResetError):  # A refusal need not wait for it all.
            self.request(method, path, body, headers)
        return accepted(self.getresponse())


def accepted(reply: http.client.HTTPResponse) -> http.client.HTTPResponse:
    if reply.status >= 400:
        raise Refused(f"{reply.status} {reply.read().decode()}")
    return reply


def call(address: str, method: str, path: str, body: Any = None, packed: bool = False) -> bytes:
    connection = Connection(address)
    return connection.ask(method, path, body, packed).read()
