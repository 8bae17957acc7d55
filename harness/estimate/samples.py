"""A few made-up rows of each shape, to be weighed. Unlike a dataset, they cost the same at any size.

>>> collection = customers.layouts["embedded"].collections["customers"]
>>> row = sample_row(collection, 0, (collection.shape.nests["addresses"],), range(3))
>>> len(row["addresses"]), row["password"]
(3, None)
"""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Literal

import numpy as np

from harness.data.givens import searched_for
from harness.data.rng import KeyedRng
from harness.data.values import maker
from harness.estimate.distribution import Distribution, Floats
from harness.plan.places import Place, keyed
from harness.study import fields
from harness.study.entities import Entity, Path
from harness.study.fake import samples
from harness.study.fields import Value
from harness.study.formulas import compute
from harness.study.layouts import Collection
from harness.study.patterns import Search
from harness.study.percentiles import RAREST, Percentiles
from harness.study.shapes import Row, Shape, passes

SAMPLES = 24
_FAKES = 1000  # enough to see that one surname in fifty is Smith
_RNG = KeyedRng("samples")
_TEXTS = 300  # that are searched for parts of one another

# Where sizes are given by percentiles, each sample stands for one stratum. These are the shares above them.
_TAILS = np.array([*np.linspace(1, 0.08, 16), 0.04, 0.02, 0.01, 3e-3, 1e-3, 1e-4, 1e-5, RAREST, 0])
_STRATA = np.array([*(np.arange(17) * 7 % 17), *range(17, SAMPLES)])  # So the first few are a fair mix.


def sample_row(collection: Collection, number: int, place: Place = (), members: range = range(0)) -> Row:
    """A row whose nests are empty, but for the way to `place`, which holds these members."""
    row = _row(collection.shape, number, place, members)
    for name, path in collection.shape.columns.items():
        if row[name] is None and path in collection.fan:  # Without a value there would be no row.
            row[name] = next((each for each in sample_values(path) if each is not None), "")
    return keyed(collection, row)


def sample_weights(shape: Shape) -> Floats:
    """How many of the rows each sample stands for."""
    sources = [path.origin[1].source for path in shape.columns.values()]
    is_skewed = any(isinstance(each, fields.Text | fields.Several) and each.percentiles for each in sources)
    return -np.diff(_TAILS)[_STRATA] if is_skewed else np.ones(SAMPLES)


def _sizes(percentiles: Percentiles) -> list[int]:
    """The mean of each sample's stratum."""
    within = (np.arange(50) + 0.5) / 50
    shares = 1 - (_TAILS[:-1, None] + np.diff(_TAILS)[:, None] * within)
    return list(percentiles.at(shares).mean(axis=1).round().astype(int)[_STRATA].tolist())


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
    field, rng, numbers = Path(entity, (), name).field, _RNG / entity.name / name, np.arange(SAMPLES)
    match field.source:
        case fields.Member(names=(), field=item):
            return maker(item, name, rng, SAMPLES).values(numbers, lambda _: [])
        case fields.Formula() | fields.Member() as source:
            return [
                compute(source, partial(lambda n, path: sample_values(path)[n], n)) for n in range(SAMPLES)
            ]
        case fields.Several(percentiles=Percentiles() as percentiles, item=item, keys=()):
            items = maker(item, name, rng, SAMPLES).values(np.arange(percentiles.high), lambda _: [])
            return [items[:size] for size in _sizes(percentiles)]
        case fields.Snapshot(path=path):
            return sample_values(path)
        case fields.Aggregate():
            return list(range(SAMPLES))
        case fields.Text(low=low, high=high, percentiles=percentiles):
            # They are evenly spread, so that the mean and both ends are exact.
            even = np.linspace(low, high, SAMPLES).round().astype(int)[rng.shuffle(SAMPLES)]
            sizes = _sizes(percentiles) if percentiles else even.tolist()
            texts = [chr(ord("a") + n) * size for n, size in enumerate(sizes)]
            texts = (
                [b64encode(text.encode()).decode() for text in texts]
                if field.type.stored == "blob"
                else texts
            )
            absent = round(field.optional * SAMPLES)
            return [None if n < absent else text for n, text in enumerate(texts)]
    made = maker(field, f"{entity}.{name}", rng, SAMPLES)
    return made.values(numbers, lambda sibling: _values(entity, sibling))


@lru_cache(maxsize=256)
def fake_shares(fake: fields.Fake) -> Distribution:
    return _shares(samples(fake, _FAKES, _RNG.seed))


@lru_cache(maxsize=256)
def short_text_shares(path: Path) -> Distribution:
    """A few letters of prose are far from unique."""
    field = replace(path.origin[1], optional=0)
    return _shares(maker(field, str(path), _RNG / "texts", _FAKES).values(np.arange(_FAKES), lambda _: []))


def _shares(values: Iterable[object]) -> Distribution:
    """For the value of a random record, the share of the other records that have it too."""
    counts = np.array(list(Counter(map(str, values)).values()))
    shares, rare = (counts - 1) / (counts.sum() - 1), counts <= 2
    if rare.any():  # to be seen once rather than twice is mere chance
        shares[rare] = np.average(shares[rare], weights=counts[rare])
    return Distribution(shares, counts)


@lru_cache(maxsize=256)
def text_share(path: Path, operator: Literal["prefix", "contains"], wanted: str | None = None) -> float:
    """The share of the texts that pass, by a constant or by a part of another record's text."""
    _, field = path.origin
    while isinstance(field.source, fields.Snapshot):
        _, field = field.source.path.origin
    made = maker(field, str(path), _RNG / "texts", _TEXTS).values(np.arange(_TEXTS), lambda _: [])
    texts = [text for text in made if text is not None] or [""]
    if wanted is not None:
        return sum(passes(text, operator, wanted) for text in texts) / len(texts)
    parts = [searched_for(Search(path, operator), text) for text in texts]
    others = sum(passes(text, operator, part) for part in parts for text in texts) - len(texts)
    return max(others, 1) / len(texts) ** 2
