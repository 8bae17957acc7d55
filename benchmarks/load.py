"""Operations and loaded rows for each unit of the generator's time, beside the official SDKs."""

import os
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.tools import HERE, Line, Run, clean, compare, scratch

USERS = 64
SECONDS = 6
PATTERNS = {
    "read": "{rate: 1, read: customer}",
    "write": "{rate: 1, create: customer}",
    "query": "{rate: 1, read: address, by: customer.id}",
}
CUSTOMERS_ALONE = """
entities:
  customer:
    count: 1000
    fields: {first_name: first_name, last_name: last_name, email: email, phone: phone_number}
patterns: {read: {rate: 1, read: customer}}
layouts: {plain: {customers: {of: customer}}}
"""


def _compare(text: str, url: str, *options: object) -> Run:
    with scratch() as folder:
        (folder / "study.yaml").write_text(text)
        return compare(folder / "study.yaml", url, *options)


def _output(*arguments: object, **variables: str) -> str:
    command = [sys.executable, "-m", *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=True
    ).stdout


def points(work: str) -> str:
    return (HERE / "studies" / "points.yaml").read_text() + f"  {work}: {PATTERNS[work]}\n"


def ours(url: str, work: str) -> tuple[float, str]:
    """Operations for each CPU second of the command, the master and the worker, and where the data stays."""
    run = _compare(points(work), url, "--users", USERS, "--duration", SECONDS, "--keep")
    return run.operations / run.spent("measure")[1], f"nh_{run.result['settings']['run']}_plain"


def _operations(name: str, url: str, work: str, target: float) -> Line:
    rate, namespace = ours(url, work)
    baseline = _output(
        *("locust", "-f", HERE / "baselines" / "locustfile.py", "--headless", "--only-summary"),
        *("--host", url, "--users", USERS, "--spawn-rate", USERS, "--run-time", 120),
        WORK=work,
        NAMESPACE=namespace,
        SECONDS_MEASURED=str(SECONDS),
    )
    clean(url)
    return Line.of_rates(f"{name}, operations per CPU second", rate, float(baseline), target)


def _loading(url: str, rows: int, baseline_rows: int) -> tuple[Run, list[float]]:
    baseline = _output("benchmarks.baselines.loaders", url, baseline_rows)
    run = _compare(CUSTOMERS_ALONE, url, "--scale", rows / 1000, "--duration", 0.5, "--rate", 100)
    return run, list(map(float, baseline.split()))


def cosmos(url: str) -> Iterator[Line]:
    yield _operations("Cosmos point read", url, "read", 3)
    yield _operations("Cosmos point write", url, "write", 3)
    yield _operations("Cosmos in-partition query", url, "query", 2)
    run, (_, baseline) = _loading(url, 30_000, 8_000)
    yield Line.of_rates("Loading Cosmos, records per CPU second", 30_000 / run.spent("load")[1], baseline, 3)


def cassandra(url: str) -> Iterator[Line]:
    yield _operations("Cassandra one-row read", url, "read", 4)
    yield _operations("Cassandra insert", url, "write", 2)
    run, (baseline, _) = _loading(url, 200_000, 60_000)
    yield Line.of_rates("Loading Cassandra, records a second", 200_000 / run.spent("load")[0], baseline, 3)
