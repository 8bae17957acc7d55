"""Runs the independent requests of one operation at once."""

from collections.abc import Callable, Sequence
from contextvars import copy_context
from typing import Any, TypeVar

import gevent

T = TypeVar("T")

MAX_IN_FLIGHT = 32


def concurrently(calls: Sequence[Callable[[], T]]) -> list[T]:
    """Results in order. All calls are made, under the caller's meter, before the first failure is raised."""
    if len(calls) == 1:
        return [calls[0]()]
    results: list[Any] = [None] * len(calls)
    failures: list[Exception] = []
    waiting = enumerate(calls)

    def work() -> None:
        for index, call in waiting:
            try:
                results[index] = call()
            except Exception as failure:
                failures.append(failure)

    # The caller is one of the workers.
    others = [gevent.spawn(copy_context().run, work) for _ in range(min(len(calls), MAX_IN_FLIGHT) - 1)]
    try:
        work()
        for other in others:
            other.join()
    except BaseException:
        gevent.killall(others)
        raise
    if failures:
        raise failures[0]
    return results
