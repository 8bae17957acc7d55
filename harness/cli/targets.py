"""Targets as the user names them: checked, and started if they are local."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from harness.backends import kind_of
from harness.backends.cassandra import settings as cassandra_settings
from harness.backends.cosmos import settings as cosmos_settings
from harness.cli.screen import errors, note
from harness.errors import BadInput
from harness.target import URL_SCHEMES, is_loopback

LOCAL = ("cosmos", "cassandra")


@dataclass(frozen=True)
class Running:
    url: str
    flush: Callable[[], None] | None = None


def check_name(target: str) -> None:
    if target not in LOCAL and not target.startswith(URL_SCHEMES):
        # It is not repeated, for it may be a connection string with its key.
        raise BadInput(
            "--target is unknown. Give cosmos, cassandra, https://ACCOUNT or cassandra://HOST:PORT."
        )


def is_remote(target: str) -> bool:
    """Also checks the URL, and the credentials that go with it."""
    check_name(target)
    if target in LOCAL:
        return False
    if kind_of(target) == "cosmos":
        return not cosmos_settings.parse(target).loopback
    return not all(is_loopback(host) for host, _ in cassandra_settings.parse(target).hosts)


@contextmanager
def started(target: str, port: int = 0) -> Iterator[Running]:
    if target == "cosmos":
        from harness.local import cosmos

        with cosmos.running(port) as url:
            yield Running(url)
    elif target == "cassandra":
        from harness.local import cassandra

        with ExitStack() as stack:
            with errors.status("Starting Cassandra"):
                server = stack.enter_context(cassandra.running(port, on_fetch=note))
            yield Running(server.url, server.flush)
    else:
        yield Running(target)
