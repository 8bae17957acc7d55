"""Stores one worker's share of the layouts' rows, a chunk at a time."""

import time
from collections.abc import Callable, Iterator

import gevent

from harness.budget import Budget
from harness.meter import Meter, current_meter
from harness.plan.steps import table_of
from harness.run.context import RunContext
from harness.run.measurement import LoadFigures
from harness.run.messages import Failure
from harness.run.orders import LoadLayouts, Order, Reply
from harness.study.layouts import Collection

_FEWEST_ROWS = 16
_MOST_ROWS = 4096
_CHUNK_S = 0.5
_CHUNK_BYTES = 8_000_000


class Loader:
    def __init__(
        self, context: RunContext, task: LoadLayouts, order: Order, budget: Budget | None, reply: Reply
    ) -> None:
        """It keeps `reply` current, also when it fails."""
        self._context = context
        self._budget = budget
        self._reply = reply
        self._share = task.part * order.workers + order.worker_index
        self._shares = task.parts * order.workers
        self._began = time.perf_counter()
        self._errors: list[Exception] = []  # that are no layout's fault, and end all loading
        reply.loads = {layout: LoadFigures() for layout in task.layouts}

    def run(self, on_chunk: Callable[[], bool]) -> None:
        """`on_chunk` says whether to go on."""
        side_by_side = loads_side_by_side(self._context)
        queues: dict[tuple[str, str], list[Collection]] = {}
        for layout in self._reply.loads:
            for collection in self._context.to_load(layout):
                table = table_of(collection) if side_by_side else ""
                queues.setdefault((layout, table), []).append(collection)
            self._context.opened(layout)  # Or else each of its tables' loaders would open it at once.
        loaders = [gevent.spawn(self._load, layout, queue, on_chunk) for (layout, _), queue in queues.items()]
        try:
            gevent.joinall(loaders)
        finally:
            gevent.killall(loaders)
        if self._errors:
            raise self._errors[0]

    def _load(self, layout: str, collections: list[Collection], on_chunk: Callable[[], bool]) -> None:
        try:
            for collection in collections:
                for _ in self._chunks(layout, collection):
                    if self._errors or layout in self._reply.unloadable or not on_chunk():
                        return
                    gevent.idle()  # lets the heartbeat out
        except Exception as error:  # The others finish their chunks, so that every request is counted.
            failure = Failure.of(error)
            if failure.blame == "layout":
                self._reply.unloadable.setdefault(layout, failure.message)
            else:
                self._errors.append(error)

    def _chunks(self, layout: str, collection: Collection) -> Iterator[None]:
        """Stores one at each step."""
        context, figures = self._context, self._reply.loads[layout]
        count = context.to_load(layout)[collection]
        start, end = (count * each // self._shares for each in (self._share, self._share + 1))
        size = _FEWEST_ROWS
        while start < end:
            stop = min(start + size, end)
            meter, began = Meter(budget=self._budget), time.perf_counter()
            current_meter.set(meter)
            try:
                context.opened(layout).load(collection, context.dataset.rows(collection, start, stop))
            finally:
                for total in (figures, self._reply):
                    total.requests += meter.requests
                    total.charge += meter.charge
                figures.seconds = time.perf_counter() - self._began
            figures.rows += stop - start
            size = _next_size(stop - start, meter, time.perf_counter() - began)
            start = stop
            yield


def loads_side_by_side(context: RunContext) -> bool:
    """A target that bills by request limits each table's throughput. Any other is kept busy by one table."""
    return context.database.inspect().info.bills_by_request


def _next_size(rows: int, meter: Meter, seconds: float) -> int:
    """Large chunks keep the target busy. Small ones bound memory, and the gaps between heartbeats."""
    limits = [(_CHUNK_S, seconds), (_CHUNK_BYTES, meter.bytes)]
    growth = min([4.0, *(limit / used for limit, used in limits if used)])
    return max(_FEWEST_ROWS, min(_MOST_ROWS, int(rows * growth)))
