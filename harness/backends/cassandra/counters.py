"""Cassandra adds to a number without reading it only in a table of counters.

Such a table holds nothing else, so a read of the whole record takes a further request. The other way is a
plain column, which is read and then set under a condition. A layout may choose, or else the cheaper is taken.
"""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import lru_cache

from harness.backends.names import unused
from harness.errors import BadInput
from harness.estimate.estimator import TODAY, estimator_of
from harness.estimate.hot_keys import KeyShares, hot_keys
from harness.estimate.steps import StepCardinality
from harness.forecast.cost_model import Work
from harness.forecast.key_loads import KeyLoad
from harness.plan.effects import Effects, all_effects, changing, touched
from harness.plan.fanned import copied, is_gated
from harness.plan.inputs import PatternInputs
from harness.plan.replaced_values import replaced_values
from harness.plan.rules import Inexpressible
from harness.study.entities import Entity, Path
from harness.study.fields import INTEGERS
from harness.study.formulas import stored_behind
from harness.study.layouts import Collection, KeyPart, Layout
from harness.study.model import Study
from harness.study.mutability import Mutability
from harness.study.patterns import Guard
from harness.study.shapes import Shape

_MOST_CONDITIONAL_ADDS = 1  # a second, to one record; conditional writes that collide must wait and repeat


def plain_columns(study: Study, layout: Layout) -> Iterator[dict[str, Collection]]:
    """For each entity whose counters could as well be columns: its collections, with that choice made."""
    open_to_choice = [
        collection
        for collection in layout.collections.values()
        if collection.increments is None and not collection.slot and _counters(study, layout, collection)
    ]
    adds = _adds_to_busiest(study) if open_to_choice else {}
    for entity in dict.fromkeys(collection.entity for collection in open_to_choice):
        if adds.get(entity, 0) <= _MOST_CONDITIONAL_ADDS:
            its_own = (collection for collection in open_to_choice if collection.entity is entity)
            yield {collection.name: replace(collection, increments="column") for collection in its_own}


@lru_cache(maxsize=8)
def _adds_to_busiest(study: Study) -> dict[Entity, float]:
    """The increments a second that each entity's most popular record gets."""
    today, adds = estimator_of(study).at(TODAY), defaultdict[Entity, list[KeyLoad]](list)
    for pattern in study.patterns.values():
        counts, effects = StepCardinality(pattern, today), Effects(PatternInputs(pattern)).all
        for records in dict.fromkeys(each.records for each in effects if each.kind == "add"):
            entity = records.entity
            key = [KeyPart(attribute, Path(entity, (), attribute)) for attribute in entity.identity]
            shares = KeyShares(counts, today, records, dict(enumerate(key)))
            load = KeyLoad.of(counts, shares, Work(counts.members(records).mean), favourite=Work(1))
            adds[entity].append(load.times(pattern.rate))
    return {
        entity: max(
            sum(load.on(key).charge for load in loads) for key in hot_keys(each.shares for each in loads)
        )
        for entity, loads in adds.items()
    }


def _counters(study: Study, layout: Layout, collection: Collection) -> dict[str, Path]:
    """The columns that go to a counter table. Unless the layout insists, none that needs a condition does."""
    columns = _countable(study, layout, collection)
    if not columns or collection.increments or collection.slot or collection.unsafe:
        return columns
    tested = _under_conditions(study, layout)
    return {name: path for name, path in columns.items() if (path.holder, path.attribute) not in tested}


def _countable(study: Study, layout: Layout, collection: Collection) -> dict[str, Path]:
    """The columns that a counter table can hold. A view cannot be made of one, and it has no TTL."""
    if collection.increments == "column" or collection.ttl_s or collection.keep or collection.grouping:
        return {}
    shape, key = collection.shape, (*collection.partition, *collection.clustering)
    countable = _only_added_to(study)
    if not any((shape.entity, path.attribute) in countable for path in shape.columns.values()):
        return {}
    if any(collection.name in (each.name, each.base) for each in layout.collections.values() if each.base):
        return {}
    return {
        column: path
        for column, path in shape.columns.items()
        if (shape.entity, path.attribute) in countable
        and not (path.refs or path.field.type.stored)
        and path.field.type.name in INTEGERS
        and all(part.path != path for part in key)
        and column not in (collection.index or ())
    }


@lru_cache(maxsize=8)
def _only_added_to(study: Study) -> frozenset[tuple[Entity, str]]:
    """And never tested by an `if`, since a counter takes no condition."""
    setters = Mutability(study.patterns.values()).setters
    return touched(study, "add").difference(touched(study, "set"), setters)


@lru_cache(maxsize=8)
def _under_conditions(study: Study, layout: Layout) -> set[tuple[Entity, str]]:
    inputs = map(PatternInputs, study.patterns.values())
    return {
        *((records.entity, str(name)) for each in inputs for records, name in replaced_values(study, each)),
        *_compared_whole(study),
        *_taken_out_of_totals(study, layout),
        *_behind_stored_formulas(layout),
        *_copied_to_fanned_rows(study, layout),
    }


def _compared_whole(study: Study) -> Iterator[tuple[Entity, str]]:
    """`if: unchanged` covers all of a record's fields if the pattern sets none, as a delete does."""
    for pattern in study.patterns.values():
        if pattern.guard == Guard() and not pattern.assigned:
            yield from ((pattern.entity, name) for name in pattern.entity.fields)


def _taken_out_of_totals(study: Study, layout: Layout) -> Iterator[tuple[Entity, str]]:
    """The numbers that a write has to take out of a stored sum. That needs a condition on them."""
    collections = layout.collections.values()
    stored = {(path.holder, path.attribute) for collection in collections for path in collection.paths}
    rolled_up = {
        (collection.entity, str(tally.path))
        for collection in collections
        for tally in (collection.grouping.totals.values() if collection.grouping else ())
    }
    for effect in all_effects(study):
        if (effect.records.entity, effect.attribute) in stored:
            yield from ((records.entity, str(attribute)) for records, attribute in effect.goes_by)
        if effect.kind in ("delete", "relink"):
            yield from (each for each in rolled_up if each[0] is effect.records.entity)


def _behind_stored_formulas(layout: Layout) -> Iterator[tuple[Entity, str]]:
    """An increment of a counter does not tell what it has come to, so no result can be worked out from it."""
    safe = (collection for collection in layout.collections.values() if not collection.unsafe)
    for result in (path for each in safe for path in each.paths if path.computation):
        yield from ((path.holder, path.attribute) for path in stored_behind(result))


def _copied_to_fanned_rows(study: Study, layout: Layout) -> Iterator[tuple[Entity, str]]:
    """The numbers that such rows must hold themselves. They are stored as read, which needs a condition."""
    for collection in filter(is_gated, layout.collections.values()):
        rest = _without(collection.shape, _countable(study, layout, collection))
        yield from ((path.holder, path.attribute) for path in copied(replace(collection, shape=rest)))


def _without(shape: Shape, columns: Container[str]) -> Shape:
    return replace(shape, columns={name: path for name, path in shape.columns.items() if name not in columns})


def split_counters(study: Study, layout: Layout) -> dict[str, Collection]:
    hosts = {collection.host for collection in layout.collections.values()}
    stored: dict[str, Collection] = {}
    for name, collection in layout.collections.items():
        shape, key = collection.shape, (*collection.partition, *collection.clustering)
        counters = _counters(study, layout, collection)
        if collection.grouping and _only_adds_integers(collection):
            stored[name] = replace(collection, counters=tuple(collection.grouping.totals))
            continue
        if not set(collection.summed) <= set(counters):
            raise Inexpressible(
                f"the shards of `{name}` must be counters, which hold only integers that are added to"
            )
        if collection.increments == "counter" and not counters:
            raise BadInput(
                f"{layout.place}: `{name}` has `increments: counter`, but nothing that a counter can hold: "
                "an integer that is only added to, with no `if`, outside any key, index, view or ttl. "
                "Remove that option."
            )
        if not counters:
            stored[name] = collection
            continue
        # The same key lets one query fetch the counters of a whole list. A counter cannot move, though.
        plain = {part.path for part in key if not part.compute}
        same_key = {
            Path(shape.entity, (), attribute) for attribute in shape.entity.identity
        } <= plain and all(
            part.path in plain
            and not part.path.refs
            and (shape.entity, part.path.attribute) not in changing(study)
            for part in key
            if part.path
        )
        rest = _without(shape, counters)
        only_counters = same_key and not rest.nests and set(rest.columns.values()) <= plain
        if not only_counters or collection.host or collection.index or name in hosts:
            unsharded = tuple(part for part in collection.partition if part is not collection.slot)
            stored[name] = replace(collection, shape=rest, partition=unsharded, summed=())
            name = unused(f"{name}_counts", {*layout.collections, *stored})
        stored[name] = _counter_table(name, collection, counters, same_key)
    return stored


def _only_adds_integers(roll_up: Collection) -> bool:
    totals = roll_up.grouping.totals if roll_up.grouping else {}
    integers = all(roll_up.shape.columns[name].field.type.name in INTEGERS for name in totals)
    only_adds = all(tally.function in ("count", "sum") for tally in totals.values())
    return bool(totals) and integers and only_adds and not roll_up.ttl_s and roll_up.increments != "column"


def _counter_table(
    name: str, collection: Collection, counters: dict[str, Path], same_key: bool
) -> Collection:
    shape, partition, clustering = collection.shape, collection.partition, collection.clustering
    if not same_key:
        identity = [
            (c, p) for c, p in shape.columns.items() if not p.refs and p.attribute in shape.entity.identity
        ]
        partition, clustering = tuple(KeyPart(column, path) for column, path in identity), ()
    columns = {part.name: part.path for part in (*partition, *clustering) if part.path and not part.compute}
    return Collection(
        name,
        Shape(shape.entity, columns | counters),
        partition,
        clustering,
        group=collection.group,
        deferred=collection.deferred,
        scan=collection.scan,
        increments=collection.increments,
        counters=tuple(counters),
        summed=collection.summed,
        options=collection.options,
        logged=collection.logged,
    )
