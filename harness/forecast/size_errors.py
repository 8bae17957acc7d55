"""How far the bytes that a run loads into a table stray from the model's, by the luck of its draws.

>>> from harness.estimate.estimator import RUN
>>> from harness.forecast.sizing import Sizings
>>> layout = planned(customers, "referenced", cassandra)
>>> run = Sizings(layout, cassandra.cost_model(layout)).at(RUN)
>>> round(size_error([layout.collections["addresses"]], run), 2)  # Nothing in it is uneven.
0.0
"""

from collections.abc import Iterator
from math import hypot, prod, sqrt

import numpy as np

from harness.data import fanout
from harness.estimate.counts import Counts
from harness.estimate.uneven import uneven_columns
from harness.forecast.sizing import Sizing
from harness.study.entities import Entity
from harness.study.layouts import Collection

_TAIL_STRATA = 100
_WITHIN_STRATUM = np.linspace(0.005, 0.995, 100)


def size_error(table: list[Collection], run: Sizing) -> float:
    """The standard error, as a share of the table's bytes."""
    errors = (error for collection in table for error in _errors_in_bytes(collection, run))
    return hypot(*errors) / max(run.table(*table).storage_bytes, 1)


def _errors_in_bytes(collection: Collection, run: Sizing) -> Iterator[float]:
    rows, counts = run.rows(collection), run.cardinality.counts
    for place, shape in collection.shape.places():
        lengths = (rows.length(place[: depth + 1]).mean for depth in range(len(place)))
        stored = run.row_count(collection) * prod(lengths)
        weight = rows.member(place, "stored") if place else rows.weight("stored")
        yield stored * weight.mean * _count_error(shape.entity, counts)
        for name in uneven_columns(collection, place):
            # The copies of one value are a single draw.
            draws = min(stored, counts.records(shape.columns[name].origin[0]))
            deviation = run.sizings.sizer.uneven(collection, place, name, "stored").deviation
            yield stored * deviation / sqrt(max(draws, 1))


def _count_error(entity: Entity, counts: Counts) -> float:
    """Of the number of its records, as a share.

    Each owner draws its number of children from a stratum of its own. Only those of the tail vary much.
    """
    if not entity.owner:
        return 0
    owners = max(round(counts.records(entity.owner.target)), 1)
    strata = np.arange(max(owners - _TAIL_STRATA, 0), owners)
    shares = (strata[:, None] + _WITHIN_STRATUM) / owners
    sizes = fanout.sizes(fanout.stated(entity.owner, production=False), shares)
    own = sqrt(sizes.var(axis=1).sum()) / max(counts.records(entity), 1)
    return hypot(own, _count_error(entity.owner.target, counts))
