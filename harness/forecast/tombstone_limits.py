"""The tombstones that each pattern's reads cross, and the limits that those pass.

>>> from harness.forecast.sizing import Sizings
>>> layout = planned(hotels, "denormalized", cassandra)
>>> crossings = worst_crossings(Sizings(layout, cassandra.cost_model(layout)), horizon_days=1000)
>>> crossings["q4_available_rooms"].tombstones  # nights are changed, and never deleted
0
"""

from collections.abc import Iterator
from typing import NamedTuple

from harness.estimate.churn import Churn, Churns
from harness.estimate.estimator import TODAY
from harness.estimate.steps import StepCardinality
from harness.estimate.tombstones import ReadPage
from harness.forecast.breaches import breach_of
from harness.forecast.cost_model import Limit
from harness.forecast.model import Breach
from harness.forecast.sizing import Sizings
from harness.wording import duration, roughly


class Crossing(NamedTuple):
    """The worst page of a pattern."""

    tombstones: float = 0
    table: str = ""
    chief: Churn | None = None  # what leaves most of them
    per_day: float = 0  # how fast they pile up in its way


def worst_crossings(sizings: Sizings, horizon_days: float) -> dict[str, Crossing]:
    """By pattern. It is empty where the database keeps no tombstones."""
    layout, rule, today = sizings.layout, sizings.cost_model.tombstones, sizings.at(TODAY)
    if not rule:
        return {}
    churns = Churns(
        layout, sizings.estimator, rule.grace_days, horizon_days, lambda c: today.rows(c).weight("cells").mean
    )
    found = {}
    for name, plan in layout.plans.items():
        counts, crossings = StepCardinality(plan.pattern, today.cardinality), [Crossing()]
        for query in plan.queries:
            crossed: dict[Churn, float] = {}
            per_day = 0.0
            for fetch in (fetch for fetch in query.fetches if churns.of(fetch.collection)):
                page = ReadPage(
                    fetch, rule.seeking(fetch), rule.page_rows, counts, today.stored(fetch.collection)
                )
                crossed |= {churn: page.crosses(churn) for churn in churns.of(fetch.collection)}
                per_day += sum(page.daily_gain(churn) for churn in churns.of(fetch.collection))
            chief = max(crossed, key=crossed.__getitem__, default=None)
            crossings.append(Crossing(sum(crossed.values()), query.table, chief, per_day))
        found[name] = max(crossings, key=lambda crossing: crossing.tombstones)
    return found


def tombstone_breaches(limits: tuple[Limit, ...], pattern: str, crossing: Crossing) -> Iterator[Breach]:
    for limit in limits:
        if limit.of == "tombstones" and crossing.chief and crossing.tombstones > limit.most:
            fact = (
                f"`{pattern}` crosses up to {roughly(crossing.tombstones)} tombstones in one page of "
                f"`{crossing.table}`, left by {crossing.chief.cause}. That is over {limit.most:,.0f}"
            )
            if limit.hard and crossing.per_day:
                fact += f", which pile up in about {duration(limit.most / crossing.per_day)}"
            yield breach_of(limit, pattern, fact)
