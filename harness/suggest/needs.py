"""What the patterns ask of each entity: which of its records, found by what, with which values."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from harness.study.entities import Entity, Link, Path
from harness.study.fields import Aggregate
from harness.study.formulas import stored_behind
from harness.study.model import Study
from harness.study.patterns import Pattern
from harness.study.shapes import Given, Selection, Shape, Sort

_RANGES = (">=", ">", "<", "prefix")


@dataclass(frozen=True)
class TableKey:
    """Of a collection. With no `partition`, all its rows are in one."""

    entity: Entity
    partition: tuple[Path, ...]
    order: tuple[Sort, ...] = ()

    @property
    def paths(self) -> tuple[Path, ...]:
        return (*self.partition, *(sort.path for sort in self.order))

    @property
    def is_partial(self) -> bool:
        """Whether some records would have no row under it, or several."""
        return any(path.several or path.optional for path in self.paths)

    def same_partition(self, other: "TableKey") -> bool:
        return self.entity is other.entity and set(self.partition) == set(other.partition)


@dataclass(frozen=True, eq=False)
class Need:
    pattern: Pattern
    key: TableKey  # that would answer it from one partition, in order
    held: frozenset[Path]  # the values that its records are found by
    via: Link | None = None  # the link that leads to them, unless they are the pattern's own
    selection: Selection = Selection()  # noqa: RUF009
    paths: tuple[Path, ...] = ()  # what a read wants of them
    lists: tuple[Link, ...] = ()  # the ways back that the pattern takes from them

    @property
    def entity(self) -> Entity:
        return self.key.entity

    @property
    def reads(self) -> bool:
        return self.pattern.kind == "read"

    @property
    def narrow_key(self) -> TableKey | None:
        """The key with the fields that a read fixes, if its own would leave them to a filter."""
        fixed = [
            c.path
            for c in self.selection.conditions
            if c.operator == "=" and c.path not in self.key.partition
        ]
        is_one_record = any(
            set(_own(self.entity, each)) <= set(self.key.partition) for each in self.entity.unique
        )
        if not (self.reads and fixed) or is_one_record:
            return None
        order = tuple(sort for sort in self.key.order if sort.path not in fixed)
        return TableKey(self.entity, (*self.key.partition, *dict.fromkeys(fixed)), order)

    @property
    def joined(self) -> list["Need"]:
        """What takes its place if a read through a way back is joined: the children, and then the records."""
        path = next((each for each in self.key.partition if each.way_back), None)
        if not path:
            return []
        *refs, back = path.way_back
        by_child = (Path(back.target, path.refs[len(refs) + 1 :], path.attribute),)
        by_parent = tuple(Path.of(self.entity, tuple(refs), name) for name in back.source.identity)
        key = _key(self.entity, by_parent, replace(self.selection, conditions=()))
        children = Need(self.pattern, TableKey(back.target, by_child), frozenset(by_child))
        return [children, replace(self, key=key, held=frozenset(by_parent))]

    def is_under(self, link: Link) -> bool:
        """Whether its records all belong to one known parent, at the start of this way back."""
        return self.entity is link.target and self.held.issuperset(parent_key(link).partition)


def key_of(entity: Entity, attributes: Iterable[str]) -> TableKey:
    return TableKey(entity, _own(entity, attributes))


def own_key(entity: Entity) -> TableKey:
    return key_of(entity, entity.identity)


def parent_key(link: Link) -> TableKey:
    return key_of(link.target, link.leaves)


def distinguishing(key: TableKey) -> Path | None:
    """The last part of a record's identity that the partition key lacks."""
    return next((path for path in own_key(key.entity).partition[::-1] if path not in key.partition), None)


def hierarchy_of(key: TableKey, needs: Iterable[Need]) -> tuple[Path, ...]:
    """Levels for a key: first the paths that most reads hold, so that those reads have a prefix.

    Empty if the key identifies a record already, or has no path to start from.
    """
    last = distinguishing(key)
    if not (last and key.partition):
        return ()
    held = [need.held for need in needs if need.entity is key.entity and need.reads]
    first = sorted(key.partition, key=lambda path: -sum(path in each for each in held))
    return (*first[:2], last)


def needs_of(study: Study) -> list[Need]:
    """The busiest first. Those that ask for no order take the key of one that does, and share its table."""
    patterns = sorted(study.patterns.values(), key=lambda pattern: -pattern.rate)
    needs = [need for pattern in patterns for need in _of_pattern(pattern)]
    reads = sorted(
        (need for need in needs if need.reads),
        key=lambda need: (not need.key.order, not need.selection.order),
    )

    def shared(key: TableKey) -> TableKey:
        # Either database reads a partition backwards as well.
        orders = key.order, tuple(replace(sort, descending=not sort.descending) for sort in key.order)
        alike = (need.key for need in reads if need.key.same_partition(key))
        return next((each for each in alike if each.order[: len(key.order)] in orders), key)

    return [replace(need, key=shared(need.key)) for need in needs]


def _of_pattern(pattern: Pattern) -> Iterator[Need]:
    entity = pattern.entity
    root = own_key(entity) if pattern.kind == "create" else _key(entity, pattern.by, pattern.selection)
    held = frozenset(() if pattern.kind == "create" else pattern.by)
    yield from _of_shape(Need(pattern, root, held, selection=pattern.selection), pattern.shape)
    for link in (link for change in pattern.changes for link in change.links):
        yield _along(pattern, link, Selection())


def _of_shape(need: Need, shape: Shape) -> Iterator[Need]:
    totals = need.pattern.totals.paths if need.pattern.totals and not need.via else ()
    wanted = (*_wanted(shape.entity, (), shape), *need.selection.paths, *totals) if need.reads else ()
    paths = tuple(stored for path in wanted if not path.way_back for stored in stored_behind(path))
    lists = tuple(nest.link for nest in shape.nests.values() if nest.link.back)
    yield replace(need, paths=paths, lists=lists)
    for nest in shape.nests.values():
        yield from _of_shape(_along(need.pattern, nest.link, nest.selection), nest.shape)


def _along(pattern: Pattern, link: Link, selection: Selection) -> Need:
    held = (parent_key(link) if link.back else own_key(link.target)).partition
    return Need(pattern, _key(link.target, held, selection), frozenset(held), link, selection)


def _wanted(root: Entity, refs: tuple[Link, ...], shape: Shape) -> Iterator[Path]:
    """A parent that is read along counts as so many fields that could be copied."""
    yield from (Path.of(root, (*refs, *path.refs), path.attribute) for path in shape.columns.values())
    for nest in shape.nests.values():
        if not nest.link.back:
            yield from _wanted(root, (*refs, nest.link), nest.shape)


def _key(entity: Entity, by: tuple[Path, ...], selection: Selection) -> TableKey:
    for unique in entity.unique:
        paths = _own(entity, unique)
        if set(paths) <= set(by):
            return TableKey(entity, paths)
    equal = tuple(c.path for c in selection.conditions if c.operator == "=")
    partition = by or equal or tuple(c.path for c in selection.conditions if c.operator == "any")[:1]
    ranges = (c for c in selection.conditions if c.operator in _RANGES and isinstance(c.value, Given))
    ranged = [Sort(path) for path in dict.fromkeys(c.path for c in ranges)]
    sorts = takewhile(
        lambda sort: not isinstance(sort.path.field.source, Aggregate), selection.order or ranged
    )
    return TableKey(entity, partition, tuple(sort for sort in sorts if sort.path not in partition))


def _own(entity: Entity, attributes: Iterable[str]) -> tuple[Path, ...]:
    return tuple(Path(entity, (), attribute) for attribute in attributes)
