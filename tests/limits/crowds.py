"""Attempts on the limits that only many jobs, workers or bytes can reach."""
import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import chain
from pathlib import Path
from typing import Any, Iterator
from urllib.parse import urlencode

import rig
from master import agent, master
from rig import (Connection, Refused, Unable, call, expect, new_folder, repeated, run,
                 wait_until)
from servers import server

SUBMISSION = {"jobSla": {"durationType": "FromJobFile"}}


def get(address: str, path: str) -> Any:
    return json.loads(call(address, "GET", f"/api/v1{path}"))


def submit(address: str, name: str, text: str) -> None:
    call(address, "POST", "/api/v1/jobs", SUBMISSION | {"name": name, "jobFile": text})


@contextmanager
def platform(confinement: str | None = "rlimit") -> Iterator[str]:
    """Its agent claims room for any number of workers."""
    with master() as address, \
            agent(address, "has joined", "--cpu", "1000", "--memory", "1000G",
                  confinement=confinement):
        yield address


def listen(held: ExitStack, address: str, job: str, **parameters: str) -> Iterator[bytes]:
    connection = held.enter_context(closing(Connection(address)))
    path = f"/api/v1/jobconnectbyid/{job}?{urlencode(parameters)}"
    return held.enter_context(connection.ask("GET", path))


def published_clusters(n: int) -> None:
    """Each takes one stream, and has a subscriber."""
    events = [b'{"mantisStream":"s%d"}\n' % i for i in range(n)]

    def all_that_may_be_sent_is() -> bool:
        *problems, stats = run("env", f"MANTIS_MASTER={address}", "mantis-sink", "publish", "--app",
                               "app", "--stats", feed=events, output=False).splitlines()
        sent = json.loads(stats)["out"]
        if sent < n and any(f"at most {sent} clusters" in problem for problem in problems):
            raise Refused("\n".join(problems))
        return bool(sent == n)

    with platform() as address, ExitStack() as held:
        for i in range(n):
            submit(address, f"c{i}", f"#mantis label publish.app.s{i}=true\n"
                                     "mantis-source publish | mantis-sink sse")
            listen(held, address, f"c{i}-1", criterion=f"select * from s{i}")
        wait_until(lambda: all(get(address, f"/jobs/c{i}-1")["jobMetadata"]["state"] == "Launched"
                               for i in range(n)))
        wait_until(all_that_may_be_sent_is)


class WordyLeader(BaseHTTPRequestHandler):
    """Passes for a leader. Its reply to /N has N bytes."""

    def do_GET(self) -> None:
        token = b'{"token":"a-guest"}'
        length = int(self.path[1:]) if self.path[1:].isdigit() else len(token)
        self.send_response(200)
        self.send_header("Content-Length", str(length))
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.writelines(chain([token], repeated(b" ", length - len(token))))

    def log_message(self, format: str, *args: Any) -> None:
        pass


def forwarded_reply(n: int) -> None:
    with ThreadingHTTPServer(("127.0.0.1", 0), WordyLeader) as leader:
        threading.Thread(target=leader.serve_forever, daemon=True).start()
        try:
            with server("env", f"MANTIS_MASTER=:{leader.server_port}", "mantis-master",
                        "--api-only", "--listen", ":0") as front:
                expect(len(call(front, "GET", f"/{n}")), n)
        finally:
            leader.shutdown()


def has_read(pid: str, count: int) -> bool:
    """Or has ended."""
    try:
        return int(Path(f"/proc/{pid}/io").read_text().split()[1]) >= count
    except OSError:
        return True


def query_memory(n: int) -> None:
    """The keys of its groups have so many bytes. Each waits for the last, so none is dropped."""
    size, pipe = 1 << 18, new_folder().resolve() / "events"
    os.mkfifo(pipe)
    with platform() as address, ExitStack() as held:
        submit(address, "c", f"mantis-source exec 'cat {pipe}' | mantis-sink sse --wait-for 1")
        stream = listen(held, address, "c-1", query="select count(*) as n group by k")
        pid = subprocess.check_output(["pgrep", "-P", str(rig.pids["mantis-master"])], text=True)
        with pipe.open("wb", buffering=0) as events:
            for i in range(n // size):
                events.write(b'{"k":"%*d"}\n' % (size, i))
                wait_until(lambda: has_read(pid.strip(), (i + 1) * size))
        told = [line.decode() for line in stream if line.startswith(b"data: ")]
        if errors := [line for line in told if "the query has failed" in line]:
            raise Refused(errors[0])
        expect(told.count('data: {"n":1}\n'), n // size)


def worker_connections(n: int) -> None:
    """Clients with ids of their own share nothing, so each costs one for each worker."""
    workers = 16
    clients = -(-n // workers)

    def count_of(member: str) -> list[Any]:
        return [worker.get(member) for worker in get(address, "/jobs/c-1")["workerMetadataList"]]

    refusals = []
    with platform() as address, ExitStack() as held:
        submit(address, "c", f"mantis-source publish --workers {workers} | mantis-sink sse")
        wait_until(lambda: count_of("state") == ["Started"] * workers)
        for i in range(clients):
            try:
                listen(held, address, "c-1", clientId=f"client{i}")
            except Refused as refusal:
                refusals.append(refusal)
        wait_until(lambda: all(counters and counters["subscribers"] == clients - len(refusals)
                               for counters in count_of("counters")))
    if refusals:
        raise refusals[0]


THREADS = """
import sys, threading
threading.stack_size(1 << 16)
for _ in range(int(sys.argv[1])):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
"""


def worker_threads(n: int) -> None:
    job = new_folder() / "job"
    job.write_text(f"/usr/bin/python3 -c '{THREADS}' {n} | mantis-sink --memory 1G null")
    with platform(confinement=None) as address:
        if get(address, "/agents")["list"][0]["confinement"] == "rlimit":
            raise Unable("it needs control groups")
        run("env", f"MANTIS_MASTER={address}", "mantis", "submit", "--wait", "--max-failures", "1",
            str(job))


def ended_jobs(n: int) -> None:
    """New jobs end the old, and disabling ends the rest. No cluster gets more than it may keep."""
    each = 1000

    def fill(first: int) -> None:
        name = f"c{first}"
        submit(address, name, "#mantis sla 0:1\nmantis-source synthetic")
        with closing(Connection(address)) as connection:
            for _ in range(1, min(each, n - first)):
                connection.ask("POST", "/api/v1/jobs", SUBMISSION | {"name": name}).read()
        call(address, "POST", f"/api/v1/jobClusters/{name}/actions/disableCluster",
             {"name": name, "user": "trial"})

    with master() as address, ThreadPoolExecutor(10) as pool:
        fill(0)
        list(pool.map(fill, range(each, n, each)))
        kept = get(address, f"/jobs?jobState=Terminal&pageSize=1&limit={n}")["total"]
        try:
            get(address, "/jobs/c0-1")
        except Refused:
            raise Refused(f"the oldest is forgotten, and {kept} are kept")
        expect(kept, n)
