"""A few made-up rows of each shape, to be weighed. Unlike a dataset, they cost the same at any size.

>>> collection = customers.layouts["embedded"].collections["customers"]
>>> row = sample_row(collection, 0, (collection.shape.nests["addresses"],), range(3))
>>> len(row["addresses"]), row["password"]
(3, None)
"""

from collections import Counter
from functools import lru_cache

import numpy as np

from harness.data.rng import KeyedRng
from harness.data.values import maker
from harness.estimate.distribution import Distribution
from harness.plan.places import Place, keyed
from harness.study import fields
from harness.study.entities import Entity, Path
from harness.study.fake import samples
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.shapes import Row, Shape

SAMPLES = 24
_FAKES = 1000  # enough to see that one surname in fifty is Smith
_RNG = KeyedRng("samples")


def sample_row(collection: Collection, number: int, place: Place = (), members: range = range(0)) -> Row:
    """A row whose nests are empty, but for the way to `place`, which holds these members."""
    return keyed(collection, _row(collection.shape, number, place, members))


def _row(shape: Shape, number: int, place: Place = (), members: range = range(0)) -> Row:
    row = {name: sample_values(path)[number] for name, path in shape.columns.items()}
    row |= {name: [] if nest.link.many else None for name, nest in shape.nests.items()}
    if place:
        nest, *below = place
        rows = [_row(nest.shape, n, tuple(below), members) for n in ([number] if below else members)]
        row[nest.name] = rows if nest.link.many else next(iter(rows), None)
    return row


def sample_values(path: Path) -> list[Value]:
    return _values(path.holder, path.attribute)


@lru_cache(maxsize=4096)
def _values(entity: Entity, attribute: str) -> list[Value]:
    name, _, rest = attribute.partition(".")
    if rest:
        return _values(entity.refs[name].target, rest)
    field, rng, numbers = entity.fields[name], _RNG / entity.name / name, np.arange(SAMPLES)
    match field.source:
        case fields.Snapshot(path=path):
            return sample_values(path)
        case fields.Aggregate():
            return list(range(SAMPLES))
        case fields.Text(low=low, high=high):  # evenly spread, so that the mean and both ends are exact
            sizes = np.linspace(low, high, SAMPLES).round().astype(int)[rng.shuffle(SAMPLES)]
            absent = round(field.optional * SAMPLES)
            return [None if n < absent else chr(ord("a") + n) * size for n, size in enumerate(sizes.tolist())]
    made = maker(field, f"{entity}.{name}", rng, SAMPLES)
    return made.values(numbers, lambda sibling: _values(entity, sibling))


@lru_cache(maxsize=256)
def fake_shares(fake: fields.Fake) -> Distribution:
    """For the value of a random record, the share of the other records that have it too."""
    counts = np.array(list(Counter(map(str, samples(fake, _FAKES, _RNG.seed))).values()))
    shares, rare = (counts - 1) / (_FAKES - 1), counts <= 2
    if rare.any():  # to be seen once rather than twice is mere chance
        shares[rare] = np.average(shares[rare], weights=counts[rare])
    return Distribution(shares, counts)
