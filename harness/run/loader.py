"""Stores one worker's share of a layout's rows, a chunk at a time."""

import time
from collections.abc import Callable

import gevent

from harness.budget import Budget
from harness.meter import Meter, current_meter
from harness.plan.steps import table_of
from harness.run.context import RunContext
from harness.run.orders import LoadLayout, Order, Reply
from harness.study.layouts import Collection

_FEWEST_ROWS = 16
_MOST_ROWS = 4096
_CHUNK_S = 0.5
_CHUNK_BYTES = 8_000_000


def load_share(
    context: RunContext,
    task: LoadLayout,
    order: Order,
    budget: Budget | None,
    reply: Reply,
    on_chunk: Callable[[], bool],
) -> None:
    """Keeps `reply` current, also when it fails. `on_chunk` says whether to go on."""
    storage = context.opened(task.layout)
    # A target that bills by request limits each table's throughput, so its tables are loaded side by side.
    side_by_side = context.database.inspect().info.bills_by_request
    queues: dict[str, list[Collection]] = {}
    counts = context.to_load(task.layout)
    for collection in counts:
        queues.setdefault(table_of(collection) if side_by_side else "", []).append(collection)
    failures: list[Exception] = []
    share, shares = task.part * order.workers + order.worker_index, task.parts * order.workers

    def load_collection(collection: Collection) -> bool:
        start, end = (counts[collection] * each // shares for each in (share, share + 1))
        size = _FEWEST_ROWS
        while start < end:
            stop = min(start + size, end)
            meter, began = Meter(budget=budget), time.perf_counter()
            current_meter.set(meter)
            try:
                storage.load(collection, context.dataset.rows(collection, start, stop))
            finally:
                reply.requests += meter.requests
                reply.charge += meter.charge
            reply.rows += stop - start
            size = _next_size(stop - start, meter, time.perf_counter() - began)
            start = stop
            if failures or not on_chunk():
                return False
            gevent.idle()  # lets the heartbeat out
        return True

    def load_queue(collections: list[Collection]) -> None:
        try:
            for collection in collections:
                if not load_collection(collection):
                    return
        except Exception as failure:  # The others finish their chunks, so that every request is counted.
            failures.append(failure)

    loaders = [gevent.spawn(load_queue, collections) for collections in queues.values()]
    try:
        gevent.joinall(loaders)
    finally:
        gevent.killall(loaders)
    if failures:
        raise failures[0]


def _next_size(rows: int, meter: Meter, seconds: float) -> int:
    """Large chunks keep the target busy. Small ones bound memory, and the gaps between heartbeats."""
    limits = [(_CHUNK_S, seconds), (_CHUNK_BYTES, meter.bytes)]
    growth = min([4.0, *(limit / used for limit, used in limits if used)])
    return max(_FEWEST_ROWS, min(_MOST_ROWS, int(rows * growth)))
