"""`@patched` runs a test's body in a child process that gevent has patched. Its fixtures are pickled."""

if __name__ == "__main__":
    import locust  # noqa: F401  (patches, exactly as in a run)

import contextlib
import functools
import pickle
import runpy
import subprocess
import sys
import uuid
from pathlib import Path

from tests.command import RUN_MODULE


def patched(test):
    @functools.wraps(test)
    def in_child(**fixtures):
        child = subprocess.run(
            [*RUN_MODULE, "tests.cassandra.patched", test.__code__.co_filename, test.__name__],
            input=pickle.dumps(fixtures),
            capture_output=True,
            cwd=Path(__file__).parents[2],
            timeout=120,
        )
        # Anything on stderr is a failure too: a flooded log, or a greenlet that died.
        assert (child.returncode, child.stderr) == (0, b""), child.stderr.decode()

    return in_child


@contextlib.contextmanager
def connected(url, *tables):
    """A client and a keyspace of its own, which holds these tables."""
    from harness.backends.cassandra.client import CassandraClient
    from harness.target import Owned

    with contextlib.closing(CassandraClient(url)) as client:
        name = f"test_{uuid.uuid4().hex}"
        client.create_keyspace(name, "test")
        client.define(*(f"CREATE TABLE {name}.{table}" for table in tables))
        yield client, name
        client.drop(Owned(name, "test"))


def new_meter():
    from harness.meter import Meter, current_meter

    meter = Meter()
    current_meter.set(meter)
    return meter


def failure_of(pending):
    import pytest

    from harness.errors import RequestFailed

    with pytest.raises(RequestFailed) as caught:
        pending.get()
    return caught.value.kind


if __name__ == "__main__":
    test = runpy.run_path(sys.argv[1])[sys.argv[2]].__wrapped__
    try:
        test(**pickle.load(sys.stdin.buffer))
    finally:
        from cassandra.cluster import _shutdown_clusters

        _shutdown_clusters()  # the driver does this at exit too, but after the threads it needs are gone
