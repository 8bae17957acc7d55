"""Advice on partition keys that do not do what they seem to.

>>> from harness.forecast.sizing import Sizings
>>> layout = planned(customers, "referenced", cosmos)
>>> list(key_advice(Sizings(layout, cosmos.cost_model(layout))))
[]
"""

from collections.abc import Iterator

from harness.estimate.estimator import TODAY
from harness.estimate.matches import identifies, key_matches
from harness.forecast.model import Breach
from harness.forecast.sizing import Sizing, Sizings
from harness.study.layouts import Collection, Shard
from harness.wording import roughly

_MOST_COPIES = 10_000  # At a millisecond each, a hundred writers take a tenth of a second over these.


def key_advice(sizings: Sizings) -> Iterator[Breach]:
    for collection in sizings.layout.layout.collections.values():
        yield from _idle_shards(collection)
        yield from _wide_fan_out(collection, sizings.at(TODAY))


def _idle_shards(collection: Collection) -> Iterator[Breach]:
    plain = key_matches(part for part in collection.partition if not part.compute)
    is_one_record = identifies(collection.entity, plain)
    for part in collection.partition if not collection.hierarchical else ():
        if not (isinstance(part.compute, Shard) and part.path):
            continue
        count, values = part.compute.count, part.path.origin[1].choices
        fact = f"The hash of `{part.path}` in the key of `{collection.name}`"
        if is_one_record:
            message = (
                f"{fact} spreads nothing, since a partition holds one {collection.entity} anyway. To spread "
                f"one record's increments over several rows, write {{shards: {count}}} in its place."
            )
        elif any(match.path == part.path for match in plain):
            message = (
                f"{fact} spreads nothing, since all rows of a partition share it. Hash a value that differs."
            )
        elif values and values < count:
            message = f"{fact} fills at most {values} of its {count} shards. Hash a path with more values."
        else:
            continue
        yield Breach(when="advice", limit="shards", subject=collection.name, message=message)


def _wide_fan_out(collection: Collection, sizing: Sizing) -> Iterator[Breach]:
    path = next((path for path in collection.fan if path.way_back), None)
    if not path:
        return
    most = sizing.counts(collection).copies().worst(sizing.cardinality.records(path.way_back[-1].source))
    if most > _MOST_COPIES:
        message = (
            f"One {collection.entity} is written to up to {roughly(most)} partitions of `{collection.name}`. "
            "The bill has only the mean of that, so queue such writes, or read those few at their source."
        )
        yield Breach(when="advice", limit="fan-out", subject=collection.name, message=message)
