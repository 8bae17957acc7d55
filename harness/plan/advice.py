"""Says why a pattern has no plan, and what would give it one.

>>> from harness.plan.inputs import PatternInputs
>>> pattern = hotels.patterns["q8_reservations_by_guest"]
>>> missing = Fact(PatternInputs(pattern).root, Aspect.MEMBERS)
>>> message = no_plan_message(pattern, hotels.layouts["denormalized"], missing, "Cassandra")
>>> "has that key, but not every such record and field" in message
True
"""

from collections.abc import Iterator

from harness.plan.facts import Aspect, Fact
from harness.plan.places import homes, locate
from harness.plan.record_sets import local
from harness.study.layouts import Layout
from harness.study.patterns import Pattern


def no_plan_message(pattern: Pattern, layout: Layout, missing: Fact, database: str) -> str:
    entity, about = missing.records.entity, missing.about
    wanted = f"read `{entity.name}.{about}`" if isinstance(about, str) else f"find `{entity.name}` records"
    keys = ", ".join(_known_keys(missing))
    how = f"by {keys}" if keys else "with no key"
    fixes = ", or ".join(_fixes(layout, missing, keys))
    return (
        f"{layout.place}: pattern `{pattern.name}` has to {wanted} {how}, "
        f"and layout `{layout.name}` has no way to do that on {database}. {fixes}."
    )


def _known_keys(missing: Fact) -> list[str]:
    """The attributes by which the records would have to be looked up."""
    records = missing.records
    if missing.about is not Aspect.MEMBERS and (records.parent or records.by_key):
        return list(records.entity.identity)
    if records.link and records.link.back:
        return list(records.link.leaves)
    tests = [each for each in records.selection.conditions if each.operator in ("=", "any")]
    return [str(each.path).removesuffix("[]") for each in tests]


def _fixes(layout: Layout, missing: Fact, keys: str) -> Iterator[str]:
    entity, about = missing.records.entity, missing.about
    partition = f"[{keys}]" if keys else "{constant: all}"
    keyed_so = [
        each.name
        for each in layout.collections.values()
        if each.entity is entity and keys == ", ".join(str(p.path).removesuffix("[]") for p in each.partition)
    ]
    if keyed_so:
        yield f"`{keyed_so[0]}` has that key, but not every such record and field. Add a collection that does"
    else:
        yield f"Add a collection {{of: {entity.name}, partition: {partition}}}"
    places = [home for home in homes(layout.collections.values(), entity) if not home[0].base]
    holding = [home for home in places if not isinstance(about, str) or locate(*home, local(entity, about))]
    if holding:
        collection, place = holding[0]
        if (
            keys
            and len(place) <= 1
            and not collection.index
            and not any(p.way_back for p in missing.records.selection.paths)
        ):
            yield f"put `index: [{place[0].name if place else keys}]` on `{collection.name}`"
        if not collection.scan:
            yield f"allow `scan: true` on `{collection.name}`"
        if missing.records.by_key:
            yield "list the rest of its key in the pattern's `by`"
    elif places:
        yield f"store `{about}` in `{places[0][0].name}`"
