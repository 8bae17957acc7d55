"""The choices that the rules allow. With none made, each entity is apart, under each key it is read by."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from harness.estimate.estimator import TODAY, estimator_of
from harness.estimate.uneven import mean_json_bytes
from harness.study.entities import Entity, Link, Path
from harness.study.model import Study
from harness.study.mutability import Mutability
from harness.study.shapes import Selection
from harness.suggest.needs import Need, TableKey, own_key

FEW = 50  # the longest list that is embedded
_BINS = ("hour", "day")
_LARGE_BYTES = 1024  # both databases charge a write by the kilobyte


@dataclass(frozen=True)
class Placement:
    """Puts children with their parent: all of them or the newest few in its row, or in its partition."""

    entity: Entity
    link: Link
    how: Literal["embed", "newest", "share"]
    selection: Selection = Selection()  # noqa: RUF009


@dataclass(frozen=True)
class Copy:
    """Stores the fields that reads take from an ancestor."""

    entity: Entity
    refs: tuple[Link, ...]


@dataclass(frozen=True)
class Keep:
    """Stores a count or a sum."""

    entity: Entity
    aggregate: str


@dataclass(frozen=True)
class Split:
    """Moves the fields that a pattern changes to a collection of their own."""

    entity: Entity
    fields: frozenset[str]
    pattern: str


@dataclass(frozen=True)
class Forgo:
    """Gives reads by this key no collection of their own."""

    entity: Entity
    key: TableKey


@dataclass(frozen=True)
class Lookup:
    """Adds a collection of keys, by which a pattern finds rows without a scan, or keeps a value unique."""

    entity: Entity
    key: TableKey
    pattern: str


@dataclass(frozen=True)
class Subdivide:
    """Makes a key the first levels of a hierarchy, whose last level gives each record a partition."""

    entity: Entity
    key: TableKey


@dataclass(frozen=True)
class Bucketed:
    """Adds a bucket of time to a key."""

    entity: Entity
    key: TableKey
    path: Path
    every: str  # "1d"


@dataclass(frozen=True)
class Sharded:
    """Adds a hash of each record's identity to a key."""

    entity: Entity
    key: TableKey
    shards: int


@dataclass(frozen=True)
class Narrow:
    """Gives reads that filter on fixed values a collection with those fields in its key."""

    entity: Entity
    key: TableKey


@dataclass(frozen=True)
class Capped:
    """Keeps only the first rows of each partition, in a copy."""

    entity: Entity
    key: TableKey
    rows: int


@dataclass(frozen=True)
class ShardedCounter:
    """Moves the numbers that are only added to into several rows for each record."""

    entity: Entity
    key: TableKey
    shards: int


@dataclass(frozen=True)
class MergeOnRead:
    """Joins a read through a way back, and stores no copy of a record for each child."""

    entity: Entity
    key: TableKey


@dataclass(frozen=True)
class Binned:
    """Packs a stretch of time into each row."""

    entity: Entity
    key: TableKey
    every: str


@dataclass(frozen=True)
class RollUp:
    """Stores the totals that a read wants."""

    entity: Entity
    pattern: str


Cure = (
    Subdivide | Bucketed | Sharded | Capped | ShardedCounter
)  # for a partition that is too large or too busy
Choice = Placement | Copy | Keep | Split | Forgo | Lookup | Narrow | MergeOnRead | Binned | RollUp | Cure
Choices = tuple[Choice, ...]


def toggled(made: Choices, choice: Choice) -> Choices:
    """Without the choice if it is made, and else with it in place of its rivals."""
    if choice in made:
        return tuple(each for each in made if each != choice)
    return (*(each for each in made if not _rivals(each, choice)), choice)


def _rivals(one: Choice, other: Choice) -> bool:
    if isinstance(one, Placement) and isinstance(other, Placement):
        return one.link is other.link
    if isinstance(one, Binned) and isinstance(other, Binned):
        return one.key == other.key
    return isinstance(one, Split) and isinstance(other, Split) and one.entity is other.entity


def longest(study: Study, link: Link) -> float | None:
    """The most children that a parent has in production, or None if they grow without bound."""
    cardinality = estimator_of(study).at(TODAY)
    if link.many and link.target.growth:
        return None
    return cardinality.family(link).worst(cardinality.records(link.source))


def offered(study: Study, needs: list[Need]) -> list[Choice]:
    found: list[Choice] = []
    for entity in study.entities.values():
        own = [need for need in needs if need.entity is entity]
        paths = [path for need in own for path in need.paths]
        found += [place for ref in entity.refs.values() for place in _places(study, ref.inverse, own)]
        found += [Copy(entity, path.refs) for path in paths if path.refs]
        found += [Keep(entity, p.attribute) for p in paths if not p.refs and p.attribute in entity.aggregates]
        found += _splits(study, entity)
        keys = dict.fromkeys(need.key for need in own if need.reads)
        found += [Narrow(entity, need.narrow_key) for need in own if need.narrow_key]
        found += [MergeOnRead(entity, need.key) for need in own if need.joined]
        found += [RollUp(entity, need.pattern.name) for need in own if need.pattern.totals and not need.via]
        found += [Binned(entity, key, every) for key in keys if _is_a_series(study, key) for every in _BINS]
        found += [Forgo(entity, key) for key in keys if len(keys) > 1]
    return list(dict.fromkeys(found))


def _is_a_series(study: Study, key: TableKey) -> bool:
    values = estimator_of(study).at(TODAY).values
    first = key.order[0].path if key.order else None
    return bool(first and first.field.type.name == "timestamp" and values.follows_creation(first))


def _places(study: Study, link: Link, needs: list[Need]) -> Iterator[Placement]:
    together = [need for need in needs if need.is_under(link)]
    if link.source is link.target or not (together or not link.many):
        return
    most = longest(study, link)
    if most is not None and most <= FEW:
        yield Placement(link.target, link, "embed")
    for need in together:
        selection = need.selection
        plain = not selection.conditions and selection.order == need.key.order[: len(selection.order)]
        if need.via is link and plain and selection.limit and selection.limit <= FEW:
            yield Placement(link.target, link, "newest", selection)
    if any(need.via is link for need in together):
        yield Placement(link.target, link, "share")


def _splits(study: Study, entity: Entity) -> Iterator[Split]:
    for pattern in sorted(study.patterns.values(), key=lambda pattern: -pattern.rate):
        changes = [change for change in pattern.changes if change.entity is entity]
        busy = frozenset(each.attribute for change in changes for each in change.assignments)
        quiet = [Path(entity, (), name) for name in entity.fields if name not in busy]
        apart = [path for path in quiet if busy and path not in own_key(entity).partition]
        if sum(map(mean_json_bytes, apart)) >= _LARGE_BYTES:
            yield Split(entity, busy, pattern.name)


def added_to(study: Study, entity: Entity) -> Split | None:
    """The entity's fields that patterns add to and none sets, with the busiest such pattern."""
    patterns = sorted(study.patterns.values(), key=lambda pattern: -pattern.rate)
    setters = Mutability(patterns).setters
    adds = [
        (each.attribute, pattern.name)
        for pattern in patterns
        for change in pattern.changes
        for each in change.assignments
        if change.entity is entity and (entity, each.attribute) not in setters
    ]
    return Split(entity, frozenset(name for name, _ in adds), adds[0][1]) if adds else None


def stances(choices: list[Choice], needs: list[Need]) -> dict[str, Choices]:
    """Layouts that each follow one line of thought throughout: the search starts from them."""
    walked = {need.via for need in needs}

    def taking(*chosen: Choice) -> Choices:
        made: Choices = ()
        for choice in reversed(chosen):  # so that the first of two rivals stays
            made = toggled(made, choice)
        return made

    def places(how: str) -> list[Placement]:
        return [c for c in choices if isinstance(c, Placement) and c.how == how and c.link in walked]

    stored = [choice for choice in choices if isinstance(choice, Copy | Keep)]
    splits = [choice for choice in choices if isinstance(choice, Split)]
    found = {"referenced": (), "denormalized": taking(*stored)}
    for name, chosen in (
        ("embedded", places("embed")),
        ("colocated", places("share")),
        ("split", splits),
        ("merged_on_read", [choice for choice in choices if isinstance(choice, MergeOnRead)]),
        ("rolled_up", [choice for choice in choices if isinstance(choice, RollUp)]),
        ("keyed", [choice for choice in choices if isinstance(choice, Narrow)]),
    ):
        found |= {name: taking(*chosen, *stored)} if chosen else {}
    newest = places("newest")
    if newest:
        found["newest_embedded"] = taking(*newest, *places("embed"), *stored)
    return found
