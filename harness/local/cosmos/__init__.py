"""A Cosmos DB simulator that speaks the REST protocol and charges as the cost model does."""

import json
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from harness.errors import TargetFailed

ACCOUNT_ID = "nosql-harness-simulator"


@contextmanager
def running(
    port: int = 0,
    *,
    partitions: int = 1,
    ru_limit: float | None = None,
    consistency: str = "Session",
    ignore_offers: bool = False,
    charges: Mapping[str, float] | None = None,
) -> Iterator[str]:
    """Runs the simulator as a child process and yields its URL. It takes its key as the client does.

    A container has at least `partitions` physical partitions, which get equal parts of its throughput.
    That is `ru_limit` RU/s if it is created with none, or with `ignore_offers`.
    `consistency` is the account's default, which a request can only weaken.
    `charges` changes constants of the formula.
    """
    command = [
        sys.executable,
        "-P",
        "-m",
        __name__,
        f"--port={port}",
        f"--partitions={partitions}",
        f"--consistency={consistency}",
        "--child",
    ]
    if ru_limit is not None:
        command.append(f"--ru-limit={ru_limit}")
    if ignore_offers:
        command.append("--ignore-offers")
    if charges:
        command.append(f"--charges={json.dumps(dict(charges))}")
    # A session of its own keeps Ctrl-C from it, so that the harness can still clean up.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as child:
        try:
            assert child.stdout
            line = child.stdout.readline().strip()
            if not line.startswith("http://"):
                raise TargetFailed(f"The Cosmos DB simulator did not start. {line}".strip())
            yield line
        finally:
            child.kill()  # It holds nothing that outlives it.
