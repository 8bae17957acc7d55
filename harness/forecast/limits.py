"""Which limits production passes, now or as it grows, in plain words.

>>> limit = Limit("partition writes", "writes", 1000, "The rest is throttled.")
>>> [breach] = load_breaches((limit,), "events", TableLoad(writes=2500), "units")
>>> breach.when, breach.message.partition(", which")[0]
('now', 'The busiest partition of `events` needs 2,500 units a second for writes')
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Literal

from harness.forecast.cardinality import Cardinality
from harness.forecast.cost_model import GB, KB, MB, Limit
from harness.forecast.model import Breach, TableLoad
from harness.forecast.operations import StepLoad
from harness.forecast.sizing import Sizing
from harness.plan.steps import LayoutPlan
from harness.study.layouts import Collection
from harness.study.shapes import Nest

_YEAR = 365.25
_FORESEEN = 10 * _YEAR
_EVER = 1000 * _YEAR  # a list that grows without bound is worth a word, however slowly it does
_GRAVITY = ("now", "later", "advice")

# On some day: the worst case, and how many of what make it up.
_Gauge = Callable[[Sizing], tuple[float, float, str]]


def size_breaches(plan: LayoutPlan, today: Sizing) -> Iterator[Breach]:
    grows = any(entity.growth for entity in plan.study.entities.values())
    on_day = cache(lambda days: Sizing(today.sizer, Cardinality(production=True, days=days)))
    for limit in today.sizer.cost_model.limits:
        for subject, thing, gauge in _gauges(plan, limit, today.sizer.cost_model.row_noun):
            worst, count, noun = gauge(today)
            most = _amount(limit, limit.most)
            horizon = _EVER if limit.of == "row" else _FORESEEN
            if worst > limit.most:
                made_of = f", with {_round(count)} {noun}" if noun else ""
                fact = f"{thing} is {_amount(limit, worst)}{made_of}, which is over {most}"
                yield _breach(limit, subject, fact)
            elif grows and gauge(on_day(horizon))[0] > limit.most:
                days = _first_day(lambda day: gauge(on_day(day))[0] > limit.most, horizon)  # noqa: B023
                _, count, noun = gauge(on_day(days))
                at = f" at {_round(count)} {noun}" if noun else ""
                yield _breach(limit, subject, f"{thing} passes {most}{at}, in about {_duration(days)}", days)


def _gauges(plan: LayoutPlan, limit: Limit, row_noun: str) -> Iterator[tuple[str, str, _Gauge]]:
    for name, collection in plan.collections.items():
        if limit.of == "row":
            yield name, f"The largest {row_noun} of `{name}`", partial(_row, collection)
        if limit.of in ("partition key", "clustering key"):
            yield name, f"The largest {limit.of} of `{name}`", partial(_key, collection, limit.of)
        if limit.of == "columns" or (limit.of == "expiring columns" and collection.ttl_s):
            yield name, f"A write to `{name}`", partial(_columns, collection)
        for nest in collection.shape.nests.values() if limit.of == "list" else ():
            if nest.link.many:
                yield name, f"The largest `{nest.name}` in `{name}`", partial(_list, collection, nest)
    for name, table in plan.tables.items() if limit.of in ("partition", "cells") else ():
        yield name, f"The largest partition of `{name}`", partial(_partition, table, limit.of == "cells")


def _row(collection: Collection, sizing: Sizing) -> tuple[float, float, str]:
    lists = [_list(collection, nest, sizing) for nest in collection.shape.nests.values() if nest.link.many]
    _, count, noun = max(lists, default=(0, 0, ""))
    return sizing.collection(collection).row_bytes.worst, count, noun


def _key(collection: Collection, which: str, sizing: Sizing) -> tuple[float, float, str]:
    rows, among = sizing.rows(collection), sizing.cardinality.records(collection.entity)
    if which == "partition key":
        return rows.weight("key", [part.name for part in collection.partition]).worst(among), 0, ""
    return rows.weight("stored", [part.name for part in collection.clustering]).worst(among), 0, ""


def regular_columns(collection: Collection) -> int:
    key = {part.name for part in (*collection.partition, *collection.clustering)}
    return len(collection.shape.columns.keys() - key) + len(collection.shape.nests)


def _columns(collection: Collection, _: Sizing) -> tuple[float, float, str]:
    return regular_columns(collection), 0, ""


def _list(collection: Collection, nest: Nest, sizing: Sizing) -> tuple[float, float, str]:
    rows, among = sizing.rows(collection), sizing.cardinality.records(collection.entity)
    return rows.nest((nest,)).worst(among), rows.length((nest,)).worst(among), nest.name


def _partition(table: list[Collection], cells: bool, sizing: Sizing) -> tuple[float, float, str]:
    size = sizing.table(*table)
    extent = size.partition_cells if cells and size.partition_cells else size.partition_bytes
    rows = size.partition_rows.worst
    return extent.worst, rows, f"{sizing.sizer.cost_model.row_noun}s" if rows > 1 else ""


def _first_day(passed: Callable[[float], bool], horizon: float) -> float:
    """Bisects at the geometric mean, to within 1%."""
    early, late = 0.5, horizon
    while late > early * 1.01:
        middle = (early * late) ** 0.5
        early, late = (early, middle) if passed(middle) else (middle, late)
    return late


def batch_breaches(limits: tuple[Limit, ...], pattern: str, steps: list[StepLoad]) -> Iterator[Breach]:
    for limit in limits:
        step = max(steps, key=lambda step: step.batch.get(limit.of, 0), default=None)
        worst = step.batch.get(limit.of, 0) if step else 0
        if step and worst > limit.most:
            verb, place = ("deletes about", "from") if limit.of == "deleted" else ("sends up to", "to")
            fact = f"`{pattern}` {verb} {_amount(limit, worst)} {place} one partition of `{step.table}`"
            yield _breach(limit, pattern, f"{fact}, which is over {_amount(limit, limit.most)}")


def load_breaches(limits: tuple[Limit, ...], table: str, hottest: TableLoad, unit: str) -> Iterator[Breach]:
    loads = {"reads": hottest.reads, "writes": hottest.writes, "load": hottest.reads + hottest.writes}
    for limit in limits:
        load = loads.get(limit.of, 0)
        if load > limit.most:
            purpose = "" if limit.of == "load" else f" for {limit.of}"
            fact = f"The busiest partition of `{table}` needs {_round(load)} {unit} a second{purpose}"
            yield _breach(limit, table, f"{fact}, which is over {limit.most:,.0f}")


def crossing_breach(table: str, load: float, most: float, unit: str) -> Breach:
    limit = Limit(
        "cross-partition load", "load", most, "More partitions cannot help, so add a copy with that key."
    )
    fact = f"Queries that cross the partitions of `{table}` need {_round(load)} {unit} a second from each"
    return _breach(limit, table, f"{fact}, and one gives {most:,.0f}")


def gravest_first(breaches: list[Breach]) -> list[Breach]:
    return sorted(breaches, key=lambda b: (_GRAVITY.index(b.when), bool(b.only_on), b.days or 0))


def _breach(limit: Limit, subject: str, fact: str, days: float | None = None) -> Breach:
    when: Literal["now", "later", "advice"] = "later" if days else "now"
    return Breach(
        when=when if limit.hard and (days or 0) <= _FORESEEN else "advice",
        only_on=limit.only_on,
        limit=limit.name,
        subject=subject,
        message=f"{fact}. {limit.consequence}",
        days=days,
    )


def _amount(limit: Limit, value: float) -> str:
    if limit.of == "deleted":
        return f"{value:,.0f} rows"
    if limit.of in ("partition key", "clustering key"):
        return f"{value:,.0f} bytes"
    if limit.of in ("cells", "operations", "columns", "expiring columns"):
        return f"{value:,.0f} {limit.of}"
    unit, name = (GB, "GB") if value >= GB else (MB, "MB") if value >= MB else (KB, "KB")
    return f"{float(f'{value / unit:.3g}'):,g} {name}"


def _round(count: float) -> str:
    return f"{float(f'{count:.3g}'):,.0f}"


def _duration(days: float) -> str:
    length, name = (_YEAR, "year") if days > 3 * _YEAR else (_YEAR / 12, "month") if days > 60 else (1, "day")
    count = max(round(days / length), 1)
    return f"{count} {name}s" if count > 1 else f"1 {name}"
