"""A limit that is passed, in plain words.

>>> limit = Limit("item size", "row", 2 * 1024**2, "Cosmos DB refuses a larger item.")
>>> breach = breach_of(limit, "posts", f"The largest item of `posts` is {amount_of(limit, 3e6)}")
>>> breach.when, breach.message
('now', 'The largest item of `posts` is 2.86 MB. Cosmos DB refuses a larger item.')
"""

from collections.abc import Iterable, Iterator

from harness.forecast.cost_model import Limit, Limited
from harness.forecast.model import Breach, BreachKind, Money
from harness.forecast.operations import StepLoad
from harness.wording import size

_GRAVITY = ("now", "later", "advice")
_KINDS: dict[Limited, BreachKind] = {
    "partition": "large_partition",
    "cells": "large_partition",
    "tombstones": "tombstones",
    "reads": "hot_partition",
    "writes": "hot_partition",
    "load": "hot_partition",
    "conditional": "hot_partition",
}
_COUNTED = {
    "deleted": "rows",
    "partition key": "bytes",
    "clustering key": "bytes",
    "expiring columns": "columns",
}


def breach_of(limit: Limit, subject: str, fact: str) -> Breach:
    """One that is passed today."""
    return Breach(
        when="now" if limit.hard else "advice",
        kind=_KINDS.get(limit.of, "limit"),
        only_on=limit.only_on,
        not_on=list(limit.not_on),
        limit=limit.name,
        subject=subject,
        message=f"{fact}. {limit.consequence}",
    )


def amount_of(limit: Limit, value: float) -> str:
    if limit.of in ("row", "list", "partition", "batch", "logged batch"):
        return size(value)
    return f"{value:,.0f} {_COUNTED.get(limit.of, limit.of)}"


def batch_breaches(limits: tuple[Limit, ...], pattern: str, steps: list[StepLoad]) -> Iterator[Breach]:
    for limit in limits:
        step = max(steps, key=lambda step: step.batch.get(limit.of, 0), default=None)
        worst = step.batch.get(limit.of, 0) if step else 0
        if step and worst > limit.most:
            verb, place = ("deletes about", "from") if limit.of == "deleted" else ("sends up to", "to")
            where = (
                "in a logged batch"
                if limit.of == "logged batch"
                else f"{place} one partition of `{step.table}`"
            )
            fact = f"`{pattern}` {verb} {amount_of(limit, worst)} {where}"
            yield breach_of(limit, pattern, f"{fact}, which is over {amount_of(limit, limit.most)}")


def mode_breaches(money: Money, mode: str) -> Iterator[Breach]:
    """The way of paying that the study insists on may not serve the layout."""
    for bill in money.bills:
        if bill.name == mode and bill.total is None:
            message = f"No {mode} deployment serves it. {bill.note}"
            yield Breach(when="now", limit="way of paying", subject=mode, message=message)


def gravest_first(breaches: Iterable[Breach]) -> list[Breach]:
    """Without advice on what breaks the hard limit of the same name already."""
    found = list(breaches)
    broken = {(b.limit, b.subject) for b in found if b.when == "now" and not b.only_on}
    kept = [b for b in found if b.when != "advice" or (b.limit, b.subject) not in broken]
    return sorted(
        kept, key=lambda b: (not b.disqualifies, _GRAVITY.index(b.when), bool(b.only_on), b.days or 0)
    )
