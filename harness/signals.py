"""The signals on which the harness stops in order."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness.errors import Interrupted


def ending_signals() -> list[signal.Signals]:
    """Ctrl-C, a request to end, and the loss of the terminal. Under `nohup` the last stays ignored."""
    signals = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signals.append(signal.SIGHUP)
    return signals


@contextmanager
def handled_by(handler: Callable[[signal.Signals], object]) -> Iterator[None]:
    """Within the block. Only the main thread gets signals, so on any other this does nothing."""
    handled = ending_signals() if threading.current_thread() is threading.main_thread() else []
    before = {
        each: signal.signal(each, lambda number, _: handler(signal.Signals(number))) for each in handled
    }
    try:
        yield
    finally:
        for each, earlier in before.items():
            signal.signal(each, earlier)


@contextmanager
def interruptible() -> Iterator[None]:
    """Each signal unwinds the block as Ctrl-C does, and so stops its servers."""

    def interrupt(_: signal.Signals) -> None:
        raise Interrupted("Interrupted.")

    with handled_by(interrupt):
        yield


@contextmanager
def held_back() -> Iterator[list[signal.Signals]]:
    """For a block that must not be broken off. It gets the list of those that come meanwhile."""
    came: list[signal.Signals] = []
    with handled_by(came.append):
        yield came
