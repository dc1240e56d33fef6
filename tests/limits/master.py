"""Attempts on the limits of the API, its streams, archives and the agent."""
import hashlib
import io
import json
import os
import tarfile
from contextlib import AbstractContextManager, contextmanager
from itertools import chain
from typing import Iterable, Iterator
from urllib.parse import urlencode

from rig import Refused, call, expect, new_folder, repeated, run, started
from servers import hold_open, server

CLUSTER = "/api/v1/jobClusters/c"
JOB = {"name": "c", "jobFile": "mantis-source synthetic --workers 1:4 | mantis-sink sse"}


def master(*option: str) -> AbstractContextManager[str]:
    """On a Unix socket, since so many connections would use up the ports."""
    folder = new_folder()
    return server("mantis-master", "--listen", f"unix:{folder}/api", "--data", str(folder), *option)


@contextmanager
def cluster(owner: object = None, **definition: object) -> Iterator[str]:
    with master() as address:
        body = {"jobDefinition": JOB | definition, "owner": owner}
        call(address, "POST", "/api/v1/jobClusters", body)
        yield address


def define(**members: object) -> None:
    with cluster(**members) as address:
        expect(json.loads(call(address, "GET", "/api/v1/jobClusters"))["total"], 1)


def body_length(n: int) -> None:
    with master() as address:
        body = json.dumps({"jobDefinition": JOB}).ljust(n).encode()
        call(address, "POST", "/api/v1/jobClusters", body)


def connections(n: int, *option: str) -> None:
    with master(*option) as address:
        hold_open(n, address, "GET", "/healthcheck")


def labels(count: int, length: int) -> None:
    """Their values have that length in all."""
    define(labels=[{"name": f"k{i}", "value": "x" * (length // count + (i < length % count))}
                   for i in range(count)])


def machine(**asked: int) -> None:
    stage = {"numberOfInstances": 1, "machineDefinition": {"cpuCores": 1, "memoryMB": 256} | asked}
    define(schedulingInfo={"stages": {"1": stage}})


def add_rules(count: int, stage: object) -> None:
    rule = {"scalerConfig": {"stageConfigMap": {"1": stage}}}
    with cluster() as address:
        for _ in range(count):
            call(address, "POST", f"{CLUSTER}/scalerRules", rule)
        expect(len(json.loads(call(address, "GET", f"{CLUSTER}/scalerRules"))["rules"]), count)


def rolling_count(n: int) -> None:
    strategy = {"scaleUpAbovePct": 70, "rollingCount": {"count": 1, "of": n}}
    add_rules(1, {"scalingPolicy": {"min": 1, "max": 4, "strategies": {"CPU": strategy}}})


def backup_length(n: int) -> None:
    folder = new_folder()
    with master() as address:
        backup = run("env", f"MANTIS_MASTER={address}", "mantis", "export").encode()
    run("mantis-master", "--data", str(folder), "--import", "-",
        feed=chain([backup], repeated(b"\n", n - len(backup))))


# Streams


def connect(query: str) -> None:
    with cluster() as address:
        hold_open(1, address, "GET", "/jobconnectbyname/c?" + urlencode({"query": query}))


def query_length(n: int) -> None:
    connect("select a where b == '" + "x" * (n - 22) + "'")


def query_regexes(n: int) -> None:
    connect("select a where " + " or ".join(f"a ==~ /x{i}+/" for i in range(n)))


def query_processes(n: int) -> None:
    """Clients do not share a query that has a limit."""
    with cluster() as address:
        hold_open(n, address, "GET", "/jobconnectbyname/c?query=select+sum(a)+limit+1")


# Archives


def put_archive(entries: Iterable[tuple[str, int]], level: int = 1) -> None:
    """Each entry is the path and the size of a file of zeros."""
    packed = io.BytesIO()
    with open("/dev/zero", "rb") as zeros, \
            tarfile.TarFile.gzopen("a", "w", packed, level, format=tarfile.GNU_FORMAT) as archive:
        for path, size in entries:
            entry = tarfile.TarInfo(path)
            entry.size = size
            archive.addfile(entry, zeros)
    body = packed.getvalue()
    with master() as address:
        call(address, "PUT", f"/api/v1/artifacts/{hashlib.sha256(body).hexdigest()}", body)


def archive_entries(n: int) -> None:
    put_archive((f"f{i}", 0) for i in range(n))


def packed_length(n: int) -> None:
    put_archive([("f", n)], level=0)


def unpacked_length(n: int) -> None:
    put_archive([("f", n)])


def path_length(n: int) -> None:
    put_archive([((("x" * 199 + "/") * n)[:n - 1] + "x", 0)])


# The agent


def agent(address: str, ready: str, *option: str,
          confinement: str | None = "rlimit") -> AbstractContextManager[str]:
    confined = ["--confinement", confinement] if confinement else []
    return started(ready, "mantis-agent", "--master", address, "--data", str(new_folder()),
                   "--user", str(os.getuid()), *confined, *option)


def agent_connections(n: int) -> None:
    with master() as leader, agent(leader, "listening on", "--listen", ":0") as address:
        hold_open(n, address, "GET", "/metrics")


def run_job(text: str, secret: str = "") -> str:
    """Returns its log."""
    folder = new_folder()
    (folder / "job").write_text(text)
    (folder / "S").write_text(secret)
    with master() as address, agent(address, "has joined", "--secrets", str(folder)):
        client = ["env", f"MANTIS_MASTER={address}", "mantis"]
        run(*client, "submit", "--wait", "--max-failures", "1", str(folder / "job"))
        return run(*client, "logs", "job-1")


def secret_length(n: int) -> None:
    log = run_job("#mantis secret S\nsh -c 'echo length ${#S} >&2' | mantis-sink null", "x" * n)
    expect(f"length {n}\n" in log, True)


def set_metrics(names: Iterable[str]) -> None:
    lines = "\n".join('{"mantis.metric":"%s","value":1}' % name for name in names)
    if log := run_job(f"sh -c 'echo \"$0\" >&2' '{lines}' | mantis-sink null"):
        raise Refused(log)
