"""Targets as the user names them: checked, and started if they are local."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from harness.api.observer import Observer, checked
from harness.api.options import ServeOptions
from harness.backends.base import Backend, TargetUrl
from harness.backends.registry import backend_for
from harness.errors import BadInput
from harness.forecast.prices import Prices
from harness.local.servers import DEFAULT_NODES, LAUNCHERS, Launch, RunningTarget


@dataclass(frozen=True)
class ChosenTarget:
    given: str  # a URL, or the name of a backend for a server that is started on this machine
    backend: Backend
    url: TargetUrl | None  # None for such a server
    nodes: int | None = None  # to start

    @classmethod
    def of(cls, given: str, nodes: int | None = None) -> "ChosenTarget":
        backend = backend_for(given)
        if nodes and given not in DEFAULT_NODES:
            raise BadInput(
                "--nodes is for a Cassandra that is started for you. Leave it out, or use --target cassandra."
            )
        if given != backend.name:
            return cls(given, backend, backend.parse_url(given))
        if given not in LAUNCHERS:
            raise BadInput(f"--target: the harness cannot start {given} itself. Give {backend.url_form}.")
        return cls(given, backend, None, nodes or DEFAULT_NODES.get(given))

    @property
    def is_remote(self) -> bool:
        return self.url is not None and not self.url.loopback

    @contextmanager
    def started(
        self, observer: Observer, port: int = 0, prices: Prices | None = None
    ) -> Iterator[RunningTarget]:
        """A simulator charges by any constants that `prices` has, as the forecast does."""
        if self.url:
            yield RunningTarget(self.given)
            return
        with ExitStack() as stack:
            with observer.waiting(f"Starting {self.backend.rules().name}"):
                launch = Launch(observer.note, port, self.nodes, prices or Prices())
                running = stack.enter_context(LAUNCHERS[self.given](launch))
            yield running


@contextmanager
def serve(
    database: str, port: int = 0, observer: Observer | None = None, **options: Any
) -> Iterator[RunningTarget]:
    """Runs a local target for as long as the block lasts. Its data goes with it."""
    if database not in LAUNCHERS:
        raise BadInput(f"There is no local target by that name. Give {' or '.join(LAUNCHERS)}.")
    target = ChosenTarget.of(database, ServeOptions.of(options).nodes)
    with target.started(checked(observer), port) as running:
        yield running
