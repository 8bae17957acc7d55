"""Figures of a study that cannot all hold, and which of them the estimates go by.

>>> from harness.estimate.estimator import estimator_of
>>> list(contradictions(estimator_of(customers), customers.layouts["embedded"].collections.values()))
[]
"""

from collections.abc import Iterable, Iterator

from harness.estimate.counts import Counts, step_days, time_series
from harness.estimate.estimator import TODAY, Estimator
from harness.study.entities import Entity
from harness.study.layouts import Bucket, Collection
from harness.units import DAY_S
from harness.wording import brief, duration, roughly

_APART = 2  # figures that differ by less than this factor are taken as roundings of one another


def contradictions(estimator: Estimator, collections: Iterable[Collection]) -> Iterator[str]:
    for collection in collections:
        counts = estimator.stored_in([collection], TODAY).counts
        yield from _of_growth(estimator, collection.entity, counts)
        if collection.ttl_s:
            yield from _of_ttl(estimator, collection, counts)
        yield from _of_buckets(estimator, collection, counts)


def _differ(one: float, other: float) -> bool:
    return max(one, other) > _APART * min(one, other)


def _rate(estimator: Estimator, entity: Entity) -> str:
    return f"the rates create {brief(estimator.flows[entity].created / DAY_S)} {entity} records a second"


def _of_growth(estimator: Estimator, entity: Entity, counts: Counts) -> Iterator[str]:
    flow, growth = estimator.flows[entity], counts.growth(entity)
    if flow.created and entity.growth and _differ(flow.net, growth):
        yield (
            f"the `growth` of {entity} comes to {roughly(growth)} records a day, but the rates add "
            f"{roughly(flow.net)}. Limits at the horizon go by `growth`, and the load by the rates."
        )


def _of_ttl(estimator: Estimator, collection: Collection, counts: Counts) -> Iterator[str]:
    entity, days = collection.entity, counts.ttl_days(collection.entity)
    stated, alive = estimator.at(TODAY).records(entity), counts.records(entity)
    created, growth = estimator.flows[entity].created, counts.growth(entity)
    implied = (created or growth) * days
    # Creation times that span more than the TTL explain why production has more records than are alive.
    explained = counts.past_arrivals(entity) * days or (alive if time_series(entity) else stated)
    if not implied or not _differ(implied, min(explained, stated)):
        return
    inflow = (
        _rate(estimator, entity) if created else f"`growth` adds {roughly(growth)} {entity} records a day"
    )
    facts = (
        f"{inflow}, so the ttl of {duration(days)} on `{collection.name}` keeps {roughly(implied)} alive, "
        f"but the production count is {roughly(stated)}."
    )
    if alive == stated:
        basis = "the production count"
    else:
        basis = "the rate and the ttl" if alive == implied else "the ttl and the records' times"
    limits = ", and limits the rate and the ttl" if implied > alive and not time_series(entity) else ""
    yield f"{facts} Costs use {basis} ({roughly(alive)} records){limits}."


def _of_buckets(estimator: Estimator, collection: Collection, counts: Counts) -> Iterator[str]:
    entity, added = collection.entity, estimator.flows[collection.entity].net
    for part in collection.partition:
        if not (part.path and part.path.origin[0] is entity):
            continue
        field = part.path.field
        is_day = not part.compute and field.type.name == "date" and field in estimator.study.clocks
        if not (is_day or isinstance(part.compute, Bucket)):
            continue
        if field is time_series(entity):
            parents = counts.records(entity.owner.target) if entity.owner else 1
            stated, used = parents / step_days(field), "Buckets are sized by that step"
        elif field in estimator.study.clocks:
            stated, used = counts.past_arrivals(entity), "Costs go by the count, and limits by the rates"
        else:
            continue
        if added > _APART * stated:
            source = "its step" if field is time_series(entity) else "its range and the production count"
            yield (
                f"the rates add {roughly(added)} {entity} records a day, but `{field.name}` has "
                f"{roughly(stated)} a day by {source}. {used}."
            )
