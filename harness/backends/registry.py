"""Finds the backend for a name or a URL.

Another package adds a backend with an entry point in the group `nosql_harness.backends`, which names a
subclass of `Backend`. Every process of a run then finds it in the same way.
"""

from functools import cache
from importlib.metadata import entry_points

from harness.backends.base import Backend, Database
from harness.backends.cassandra.backend import CassandraBackend
from harness.backends.cosmos.backend import CosmosBackend
from harness.errors import BadInput

_BUILT_IN = (CosmosBackend, CassandraBackend)


@cache
def backends() -> dict[str, Backend]:
    added = [entry.load() for entry in entry_points(group="nosql_harness.backends")]
    return {each.name: each() for each in (*_BUILT_IN, *added)}


def backend_named(name: str) -> Backend:
    if name not in backends():
        raise BadInput(
            f"No backend is installed for the database `{name}`. There are {', '.join(backends())}."
        )
    return backends()[name]


def backend_for(target: str) -> Backend:
    """For a backend's name, or a URL with one of its schemes."""
    scheme, is_url, _ = target.partition("://")
    for backend in backends().values():
        if target == backend.name or (is_url and scheme in backend.schemes):
            return backend
    # The target is not repeated, for it may be a connection string with its key.
    *choices, last = [*backends(), *(backend.url_form for backend in backends().values())]
    raise BadInput(f"--target is unknown. Give {', '.join(choices)} or {last}.")


def connect(url: str) -> Database:
    return backend_for(url).connect(url)
