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
from harness.estimate.distribution import Distribution
from harness.plan.places import Place, keyed
from harness.study import fields
from harness.study.entities import Entity, Path
from harness.study.fake import samples
from harness.study.fields import Value
from harness.study.formulas import compute
from harness.study.layouts import Collection
from harness.study.patterns import Search
from harness.study.percentiles import Percentiles
from harness.study.shapes import Row, Shape, passes

SAMPLES = 24
_FAKES = 1000  # enough to see that one surname in fifty is Smith
_RNG = KeyedRng("samples")
_TEXTS = 300  # that are searched for parts of one another

_MIXED = np.arange(SAMPLES) * 7 % SAMPLES  # an order in which the first few are a fair mix


def sample_row(collection: Collection, number: int, place: Place = (), members: range = range(0)) -> Row:
    """A row whose nests are empty, but for the way to `place`, which holds these members."""
    row = _row(collection.shape, number, place, members)
    for name, path in collection.shape.columns.items():
        if row[name] is None and path in collection.fan:  # Without a value there would be no row.
            row[name] = next((each for each in sample_values(path) if each is not None), "")
    return keyed(collection, row)


def sample_text(field: fields.Field, size: int, letter: str = "a") -> str:
    text = letter * size
    return b64encode(text.encode()).decode() if field.type.stored == "blob" else text


def _sizes(percentiles: Percentiles) -> list[int]:
    """Each sample stands for as many values as any other, and has their mean."""
    values, weights = percentiles.strata
    shares, sums = (np.cumsum([0, *each]) for each in (weights, values * weights))
    means = np.diff(np.interp(np.linspace(0, 1, SAMPLES + 1), shares, sums)) * SAMPLES
    return list(means.round().astype(int)[_MIXED].tolist())


def _some_absent(values: list[Value], field: fields.Field, rng: KeyedRng) -> list[Value]:
    absent = (rng / "absent").shuffle(SAMPLES) < round(field.optional * SAMPLES)
    return [None if is_absent else value for value, is_absent in zip(values, absent, strict=True)]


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
            sizes = _sizes(percentiles)
            items = maker(item, name, rng, SAMPLES).values(np.arange(max(sizes)), lambda _: [])
            return _some_absent([items[:size] for size in sizes], field, rng)
        case fields.Snapshot(path=path):
            return sample_values(path)
        case fields.Aggregate():
            return list(range(SAMPLES))
        case fields.Text(low=low, high=high, percentiles=percentiles):
            # They are evenly spread, so that the mean and both ends are exact.
            even = np.linspace(low, high, SAMPLES).round().astype(int)[rng.shuffle(SAMPLES)]
            sizes = _sizes(percentiles) if percentiles else even.tolist()
            texts = [sample_text(field, size, chr(ord("a") + n)) for n, size in enumerate(sizes)]
            return _some_absent(texts, field, rng)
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
