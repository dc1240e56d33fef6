"""How each limit of mantis-limits(7) is tried. Its default and option are read from there."""
from dataclasses import dataclass
from typing import Callable

import crowds
import job_files
import master
import pipes
import servers

K, M, G = 1 << 10, 1 << 20, 1 << 30


@dataclass(frozen=True)
class Trial:
    attempt: Callable[..., None]  # Given an amount, and the option if that is lowered.
    words: str  # The refusal has these.
    far: int = 100  # Times the limit.
    below: float = 1  # The share of the limit that must work. If that is all, one more must not.
    lowered: int = 0  # For its option, in the short trial.
    slow: bool = False  # Left out of the short trial.
    cap: int = 256 * M  # On the memory of each program, at the default.
    files: int = 0  # The limit falls unless the machine allows so many open files for each.


@dataclass(frozen=True)
class Elsewhere:
    """Nothing is refused, or it takes other servers. A test in that suite goes past it."""
    suite: str
    words: str  # Of the test's name.


@dataclass(frozen=True)
class Untried:
    why: str


STALLED_CLIENT = Elsewhere("gateway.bats", "a client that stops reading")
HISTORY = Elsewhere("store-sqlite.bats", "history is bounded")

TABLE: dict[str, Trial | Elsewhere | Untried] = {
    "Event length": Trial(pipes.event_length, "--max-event", lowered=K),
    "Event nesting": Trial(pipes.event_nesting, "--max-depth", far=1000),
    "Record, in any format": Trial(pipes.record_length, "--max-event", 30, 0.98, lowered=4 * K),
    "Columns of CSV written": Trial(pipes.csv_columns, "16384", far=10),

    "Query length": Trial(pipes.query_length, "--max-query", lowered=K),
    "Query nesting": Trial(pipes.query_nesting, "nested deeper than 1000", below=0.99),
    "Regex steps for a value": Trial(pipes.regex_steps, "backtracked too far", 10**9, 0.25),
    "Result of concat": Trial(pipes.concat_length, "--max-event", 50, 0.99, lowered=10 * K),
    "Items of set or drop": Trial(pipes.edits, "1000", far=15),
    "Fields of a lookup row": Trial(pipes.lookup_fields, "1000", far=20),
    "Paths described": Trial(pipes.described_paths, "--max-paths", far=10, lowered=100),
    "Keys or groups": Trial(pipes.keys, "--max-keys", far=3, lowered=1000, cap=2 * G),
    "Open windows": Trial(pipes.windows, "--max-windows", far=10, lowered=1000, cap=G),
    "Distinct values": Trial(pipes.distinct_values, "--max-distinct", far=3, lowered=1000, cap=G),
    "Bytes held": Trial(pipes.held_bytes, "--max-buffer", 4, 0.95, lowered=M, cap=3 * G // 2),

    "Job file length": Trial(job_files.length, "1 MiB", far=20),
    "Commands": Trial(job_files.commands, "64"),
    "Parameters and secrets": Trial(job_files.parameters, "256"),
    "Labels": Trial(job_files.labels, "256"),
    "Place lines": Trial(job_files.place_lines, "256", slow=True),
    "Job name": Trial(job_files.name, "128"),
    "String parameter": Trial(job_files.string_value, "64 KiB", far=10),
    "SLA maximum": Trial(job_files.sla, "100", far=10**20),
    "Workers of a stage": Trial(job_files.workers, "1024", far=1000),

    "Archive, packed": Trial(master.packed_length, "413", 5, 0.99, slow=True),
    "Archive, unpacked": Trial(master.unpacked_length, "256 MiB", far=4, slow=True),
    "Archive entries": Trial(master.archive_entries, "10000", 10, slow=True),
    "Path length": Trial(master.path_length, "1023"),
    "Path levels": Trial(lambda n: master.put_archive([("/".join("x" * n), 0)]), "64", far=7),

    "URL and headers": Trial(servers.head_length, "64 KiB", below=0.99),
    "Time to send a request": Trial(servers.request_time, "408", below=0.8, slow=True),
    "Body for an http source": Trial(servers.posted_body, "--max-body", far=20, lowered=K),
    "The same, unpacked": Trial(servers.unpacked_body, "--max-body", far=20, lowered=K),
    "Body for a publish source": Trial(servers.published_body, "413", far=20),
    "Connections to a server": Trial(servers.connections, "--max-connections", far=4, lowered=8),
    "Connections to a master": Trial(master.connections, "--max-connections", far=2, lowered=8),
    "Connections to an agent": Trial(master.agent_connections, "--max-connections", far=4),

    "Terms of a filter": Trial(servers.filter_terms, "32"),
    "Sample, events a second": Trial(servers.sample_rate, "10000", far=10**20),
    "Sample period, in ms": Trial(servers.sample_period, "86400000", far=10**20),
    "Queue of a subscriber": Elsewhere("sse-slow.bats", "received plus dropped is matched"),
    "Queue of a publisher": Elsewhere("publish-library.bats", "the queue fills"),
    "Streams of a publisher": Elsewhere("publish-library.bats", "too many streams"),
    "Queries of a publisher": Elsewhere("unit/demand.c", "one_past_the_limit_waits_for_a_place"),
    "Clusters of a publisher": Trial(crowds.published_clusters, "64 clusters", 2, slow=True, cap=G),

    "API body": Trial(master.body_length, "413", far=4),
    "Name, user or reason": Trial(lambda n: master.define(user="x" * n), "1024"),
    "Parameters or labels": Trial(lambda n: master.labels(n, n), "256"),
    "Their values, in all": Trial(lambda n: master.labels(256, n), "256 KiB", far=20),
    "Owner": Trial(lambda n: master.define(owner={"name": "x" * n}), "16 KiB", below=0.99),
    "SLA minimum in the API": Trial(lambda n: master.define(slaMin=n, slaMax=100), "slaMin", 20),
    "cpuCores": Trial(lambda n: master.machine(cpuCores=n), "cpuCores", far=10**9),
    "memoryMB": Trial(lambda n: master.machine(memoryMB=n), "memoryMB", far=10**9),
    "networkMbps": Trial(lambda n: master.machine(networkMbps=n), "networkMbps", far=10**9),
    "Scaler rules": Trial(lambda n: master.add_rules(n, {"desireSize": 2}), "32"),
    "rollingCount": Trial(master.rolling_count, "64", far=10**9),
    "Backup to import": Trial(master.backup_length, "1 GiB", far=4, slow=True, cap=5 * G // 2),
    "Reply that is forwarded": Trial(crowds.forwarded_reply, "256 MiB", 8, slow=True, cap=G),

    "Query of a stream": Trial(master.query_length, "8 KiB", far=7),
    "Regexes in it": Trial(master.query_regexes, "32", far=10),
    "Processes for queries": Trial(master.query_processes, "429", far=4, slow=True),
    "Memory of each": Trial(crowds.query_memory, "out of memory", 4, 0.75, slow=True),
    "Keys of each": Elsewhere("gateway.bats", "a costly query harms only itself"),
    "Event of a stream": STALLED_CLIENT,
    "Kept for a subscription": STALLED_CLIENT,
    "Connections to workers": Trial(crowds.worker_connections, "to workers", 4, slow=True, files=2),
    "WebSocket message": Elsewhere("websocket.bats", "a bad frame closes the socket"),
    "Jobs in mantis top": Elsewhere("unit/top_view.c", "jobs_past_the_most_that_it_holds"),

    "Secret": Trial(master.secret_length, "64 KiB"),
    "Metrics of a worker": Trial(lambda n: master.set_metrics(map(str, range(n))), '"16"'),
    "Name of a metric": Trial(lambda n: master.set_metrics(["x" * n]), "xxx", slow=True),
    "Log of a worker": Elsewhere("agent-files.bats", "a log keeps its end"),
    "Logs of ended workers": Elsewhere("agent-files.bats", "the logs of ended workers are bounded"),
    "Cache of artifacts": Elsewhere("agent-files.bats", "the cache of artifacts is bounded"),
    "Threads of a worker": Trial(crowds.worker_threads, "new thread", 4, 0.99, slow=True, cap=G),
    "Versions of a cluster": HISTORY,
    "Ended jobs of a cluster": HISTORY,
    "Replaced workers of a job": HISTORY,
    "Ended jobs in all": Trial(crowds.ended_jobs, "20000 are kept", far=2, slow=True),

    "Kafka message": Elsewhere("kafka-sink.bats", "an event that is too long is set aside"),
    "Waiting for Kafka": Elsewhere("kafka-sink.bats", "a full queue and a leader that moves"),
    "Parts of an S3 object": Untried("it takes 80 GB"),
    "S3 keys remembered": Elsewhere("s3-source.bats", "behind a thousand keys"),
    "SQS messages held": Elsewhere("unit/custody.c", "what_is_doubted_are_bounded"),
    "HTTP rejections in a row": Elsewhere("http-faults.bats", "a receiver that refuses everything"),
}
