"""The tombstones that each pattern's reads cross, and the limits that those pass.

>>> from harness.forecast.sizing import Sizings
>>> layout = planned(hotels, "denormalized", cassandra)
>>> crossings = worst_crossings(Sizings(layout, cassandra.cost_model(layout)), horizon_days=1000)
>>> crossings["q4_available_rooms"].tombstones  # nights are changed, and never deleted
0
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from harness.estimate.churn import Churn, Churns
from harness.estimate.estimator import TODAY
from harness.estimate.steps import StepCardinality
from harness.estimate.tombstones import ReadPage
from harness.forecast.breaches import breach_of
from harness.forecast.cost_model import Limit
from harness.forecast.model import Breach
from harness.forecast.sizing import Sizing, Sizings
from harness.plan.steps import LayoutPlan, Plan, Query
from harness.study.layouts import Collection
from harness.wording import duration, roughly

_UNCOUNTED = (
    "Cassandra's thresholds do not count this kind, but the read is slowed by each, and may time out."
)


class Pile(NamedTuple):
    """Tombstones in the way of one page."""

    tombstones: float = 0
    table: str = ""
    chief: Churn | None = None  # what leaves most of them
    per_day: float = 0  # how fast they pile up


class Crossing(NamedTuple):
    """The worst pages of a pattern."""

    tombstones: float  # of every kind
    counted: Pile  # those that the server's thresholds go by
    uncounted: Pile


def churns_of(sizings: Sizings, horizon_days: float) -> Churns:
    rule, today = sizings.cost_model.tombstones, sizings.at(TODAY)
    assert rule
    return Churns(
        sizings.layout,
        sizings.estimator,
        rule.grace_days,
        horizon_days,
        lambda c: today.rows(c).weight("cells").mean,
    )


def worst_crossings(sizings: Sizings, horizon_days: float) -> dict[str, Crossing]:
    """By pattern. It is empty where the database keeps no tombstones."""
    if not sizings.cost_model.tombstones:
        return {}
    churns, found = churns_of(sizings, horizon_days), {}
    for name, plan in sizings.layout.plans.items():
        piles = [(Pile(), Pile())]
        for query, met in _met(plan, sizings.at(TODAY), churns.of):
            piles.append((_pile(query.table, met, counted=True), _pile(query.table, met, counted=False)))
        found[name] = Crossing(
            max(counted.tombstones + uncounted.tombstones for counted, uncounted in piles),
            max((counted for counted, _ in piles), key=lambda pile: pile.tombstones),
            max((uncounted for _, uncounted in piles), key=lambda pile: pile.tombstones),
        )
    return found


def mean_crossings(
    layout: LayoutPlan, sizing: Sizing, churns: Mapping[Collection, list[Churn]]
) -> dict[Query, float]:
    """The tombstones in one page of each query, on average."""
    return {
        query: sum(page.crossed(churn).mean for page, churn in met)
        for plan in layout.plans.values()
        for query, met in _met(plan, sizing, lambda collection: churns.get(collection, []))
    }


def _met(
    plan: Plan, sizing: Sizing, churns: Callable[[Collection], list[Churn]]
) -> Iterator[tuple[Query, list[tuple[ReadPage, Churn]]]]:
    rule, counts = sizing.cost_model.tombstones, StepCardinality(plan.pattern, sizing.cardinality)
    assert rule
    for query in plan.queries:
        met = []
        for fetch in (fetch for fetch in query.fetches if churns(fetch.collection)):
            page = ReadPage(
                fetch, rule.seeking(fetch), rule.page_rows, counts, sizing.stored(fetch.collection)
            )
            met += [(page, churn) for churn in churns(fetch.collection)]
        yield query, met


def _pile(table: str, met: list[tuple[ReadPage, Churn]], counted: bool) -> Pile:
    met = [(page, churn) for page, churn in met if churn.counted == counted]
    crossed = [(page.crosses(churn), churn) for page, churn in met]
    _, chief = max(crossed, key=lambda each: each[0], default=(0, None))
    per_day = sum(page.daily_gain(churn) for page, churn in met)
    return Pile(sum(tombstones for tombstones, _ in crossed), table, chief, per_day)


def tombstone_breaches(limits: tuple[Limit, ...], pattern: str, crossing: Crossing) -> Iterator[Breach]:
    for limit in limits:
        if limit.of == "tombstones":
            yield from _breaches(limit, pattern, crossing.counted)
        if limit.of == "tombstones" and limit.hard:
            advice = limit._replace(name="uncounted tombstones", consequence=_UNCOUNTED, hard=False)
            yield from _breaches(advice, pattern, crossing.uncounted)


def _breaches(limit: Limit, pattern: str, pile: Pile) -> Iterator[Breach]:
    if pile.chief and pile.tombstones > limit.most:
        fact = (
            f"`{pattern}` crosses up to {roughly(pile.tombstones)} tombstones in one page of "
            f"`{pile.table}`, left by {pile.chief.cause}. That is over {limit.most:,.0f}"
        )
        if limit.hard and pile.per_day:
            fact += f", which pile up in about {duration(limit.most / pile.per_day)}"
        yield breach_of(limit, pattern, fact)
