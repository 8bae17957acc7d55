"""What a column weighs if it can be large, and yet is often absent or far smaller.

A few sample rows would miss the one record in a thousand that has a large value. So such a column is left
out of the samples and weighed by itself, with the shares that the study gives.

>>> from harness.study.fields import Field, Text, Type
>>> attachment = Field("attachment", Type("text"), Text(200_000, 200_000), optional=0.999)
>>> sizes = field_weights(attachment, lambda value: len(value or ""), lambda name: [])
>>> round(sizes.mean), round(sizes.worst(among=1e6))
(200, 200000)
"""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from itertools import product

import numpy as np
import orjson

from harness.data.rng import KeyedRng
from harness.data.values import Siblings, maker
from harness.estimate.distribution import Distribution, total
from harness.estimate.samples import SAMPLES, sample_row, sample_text, sample_values
from harness.plan.places import Place, shape_at
from harness.study.entities import Path
from harness.study.field_sizes import most_bytes
from harness.study.fields import Field, Several, Snapshot, Struct, Text, Value
from harness.study.layouts import Collection
from harness.study.shapes import Row

Weigh = Callable[[Value], float]  # a row, with this value at one spot

_LARGE_BYTES = 200
_KNOTS = 8  # the sizes of a text or a list that are weighed. Those between are interpolated.
_RNG = KeyedRng("uneven")


@lru_cache(maxsize=4096)
def uneven_columns(collection: Collection, place: Place = ()) -> tuple[str, ...]:
    columns = shape_at(collection, place).columns.items()
    return tuple(name for name, path in columns if _is_uneven(_column_field(collection, path)))


def even_row(collection: Collection, number: int, place: Place = (), members: range = range(0)) -> Row:
    """A sample row, without the uneven columns of the records at the place."""
    row = sample_row(collection, number, place, members)
    columns = shape_at(collection, place).columns
    for record, name in product(_records_at(row, place), uneven_columns(collection, place)):
        record[name] = "" if _is_key(collection, columns[name]) else None
    return row


def column_weights(
    collection: Collection, place: Place, name: str, weigh_row: Callable[[Row], float]
) -> Distribution:
    """What an uneven column adds to one of the records at the place."""

    def weigh(value: Value) -> float:
        row = even_row(collection, 0, place, range(1))
        if value is not None:
            _records_at(row, place)[0][name] = value
        return weigh_row(row)

    path = shape_at(collection, place).columns[name]
    return field_weights(_column_field(collection, path), weigh, _siblings_of(path))


def mean_json_bytes(path: Path) -> float:
    """Of any column, uneven or not."""
    field = _field_behind(path)
    if _is_uneven(field):
        return field_weights(field, lambda value: len(orjson.dumps(value)), _siblings_of(path)).mean
    return len(orjson.dumps(sample_values(path))) / SAMPLES


def field_weights(field: Field, weigh: Weigh, siblings: Siblings) -> Distribution:
    """What its values weigh more than an absent one."""
    absent = weigh(None)
    present = _if_present(replace(field, optional=0), lambda value: max(weigh(value) - absent, 0), siblings)
    return Distribution([0, *present.values], [field.optional, *present.weights * (1 - field.optional)])


def _if_present(field: Field, weigh: Weigh, siblings: Siblings) -> Distribution:
    match field.source:
        case Text() as text:
            return _by_size(text, lambda size: weigh(sample_text(field, size)))
        case Struct(members=members):
            [struct] = _samples(field, siblings, 1)
            large = [name for name, member in members.items() if most_bytes(member) >= _LARGE_BYTES]
            rest = struct | dict.fromkeys(large)

            def member_weights(name: str) -> Distribution:
                return field_weights(
                    members[name], lambda value: weigh(rest | {name: value}), lambda other: [struct[other]]
                )

            return total(map(member_weights, large)) + weigh(rest)
        case Several(item=item, keys=keys) as several if most_bytes(item) >= _LARGE_BYTES:
            empty = weigh({} if keys else [])
            each = _if_present(item, lambda one: weigh({keys[0]: one} if keys else [one]) - empty, siblings)
            return _sizes(several).capped(len(keys) or None).sum_of(each) + empty
        case Several() as several:
            return _by_size(several, partial(_weight_of_several, field, several, weigh, siblings))
    return Distribution(list(map(weigh, _samples(field, siblings, SAMPLES))))


def _weight_of_several(field: Field, several: Several, weigh: Weigh, siblings: Siblings, size: int) -> float:
    sized = replace(field, source=replace(several, low=size, high=size, percentiles=None))
    return weigh(*_samples(sized, siblings, 1))


def _by_size(source: Text | Several, weigh_size: Callable[[int], float]) -> Distribution:
    knots = np.unique(np.geomspace(source.low + 1, source.high + 1, _KNOTS).round().astype(int) - 1)
    weights = list(map(weigh_size, knots.tolist()))
    return _sizes(source).map(lambda sizes: np.interp(sizes, knots, weights))


def _sizes(source: Text | Several) -> Distribution:
    if source.percentiles:
        return Distribution(*source.percentiles.strata)
    return Distribution(np.linspace(source.low, source.high, min(source.high - source.low + 1, 100)))


def _samples(field: Field, siblings: Siblings, count: int) -> list[Value]:
    return maker(field, field.name, _RNG / field.name, SAMPLES).values(np.arange(count), siblings)


def _siblings_of(path: Path) -> Siblings:
    return lambda name: sample_values(Path(path.origin[0], (), name))


def _column_field(collection: Collection, path: Path) -> Field:
    """A row always has its key."""
    field = _field_behind(path)
    return replace(field, optional=0) if _is_key(collection, path) else field


def _is_key(collection: Collection, path: Path) -> bool:
    key = [part.path for part in (*collection.partition, *collection.clustering)]
    return path in key or path.attribute in path.holder.identity


def _field_behind(path: Path) -> Field:
    """That which gives the path its values. It is absent as often as anything on the way is."""
    field, present = path.origin[1], path.present
    if isinstance(field.source, Snapshot):
        field = _field_behind(field.source.path)
        present = min(present, 1 - field.optional)
    return replace(field, optional=1 - present)


def _is_uneven(field: Field) -> bool:
    if most_bytes(field) < _LARGE_BYTES:
        return False
    match field.source:
        case Text(percentiles=percentiles):
            return bool(field.optional or percentiles)
        case Several(item=item, percentiles=percentiles):
            return bool(field.optional or percentiles) or _is_uneven(item)
        case Struct(members=members):
            return bool(field.optional) or any(map(_is_uneven, members.values()))
    return bool(field.optional)


def _records_at(row: Row, place: Place) -> list[Row]:
    records = [row]
    for nest in place:
        nested = [record[nest.name] for record in records if record[nest.name]]
        records = [member for members in nested for member in members] if nest.link.many else nested
    return records
