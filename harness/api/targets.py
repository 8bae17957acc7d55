"""Targets as the user names them: checked, and started if they are local."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from harness.api.observer import Observer, checked
from harness.backends.base import Backend, TargetUrl
from harness.backends.registry import backend_for
from harness.errors import BadInput
from harness.forecast.prices import Prices
from harness.local.servers import LAUNCHERS, RunningTarget


@dataclass(frozen=True)
class ChosenTarget:
    given: str  # a URL, or the name of a backend for a server that is started on this machine
    backend: Backend
    url: TargetUrl | None  # None for such a server

    @classmethod
    def of(cls, given: str) -> "ChosenTarget":
        backend = backend_for(given)
        if given != backend.name:
            return cls(given, backend, backend.parse_url(given))
        if given not in LAUNCHERS:
            raise BadInput(f"--target: the harness cannot start {given} itself. Give {backend.url_form}.")
        return cls(given, backend, None)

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
                running = stack.enter_context(LAUNCHERS[self.given](port, observer.note, prices or Prices()))
            yield running


@contextmanager
def serve(database: str, port: int = 0, observer: Observer | None = None) -> Iterator[str]:
    """Runs a local target for as long as the block lasts, and gives its URL. Its data goes with it."""
    if database not in LAUNCHERS:
        raise BadInput(f"There is no local target by that name. Give {' or '.join(LAUNCHERS)}.")
    with ChosenTarget.of(database).started(checked(observer), port) as running:
        yield running.url
