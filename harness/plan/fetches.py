"""The fetches that could be made for a node, and what each would tell."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from harness.plan.inputs import given_value
from harness.plan.places import Place, locate, seen_from, shape_at
from harness.plan.record_sets import (
    Aspect,
    Fact,
    RecordSet,
    RowIn,
    from_ancestor,
    local,
    selection_covers,
    value_of,
)
from harness.plan.rules import Rules
from harness.plan.steps import Address, Each, Fetch, Operand, Predicate, Total
from harness.study.entities import Link, Path
from harness.study.layouts import Bucket, Collection, KeyPart, Label


class _Requirement(NamedTuple):
    path: Path  # from the node
    operator: str
    source: Operand


class _Approach(NamedTuple):
    """A way to single out a node's records, whatever they are stored in."""

    outer: RecordSet | None
    finds: bool
    ranks: bool  # the server can apply the node's order and limit
    tests: list[_Requirement]
    # For a path from the node, the path from the driver that has its value. A key may ask for these.
    in_outer: Callable[[Path], Path | None]


def fetches_for(record_set: RecordSet, collection: Collection, place: Place, rules: Rules) -> Iterator[Fetch]:
    for approach in _approaches(record_set):
        for fetch in _FetchBuilder(record_set, collection, place, rules, approach).fetches():
            if narrowed := rules.narrow(fetch):
                yield narrowed


def totals_for(
    record_set: RecordSet, attribute: str, collection: Collection, rules: Rules
) -> Iterator[Fetch]:
    """Fetches that have the server count or add up the children behind a tally."""
    aggregate = record_set.entity.aggregates[attribute]
    column = (
        collection.shape.column(local(collection.entity, aggregate.attribute))
        if aggregate.attribute
        else None
    )
    if not aggregate.link.many or (aggregate.attribute and not column):
        return
    approach = _from_above(record_set.to(aggregate.link), record_set, [])
    total = Total(attribute, column, tuple(test.source for test in approach.tests))
    for fetch in _FetchBuilder(record_set.to(aggregate.link), collection, (), rules, approach).fetches():
        if fetch.access != "point" and (narrowed := rules.narrow(replace(fetch, total=total))):
            yield narrowed


def _approaches(record_set: RecordSet) -> Iterator[_Approach]:
    selection = [_Requirement(c.path, c.operator, c.value) for c in record_set.selection.conditions]
    for step in reversed(record_set.chain):
        if not (step.parent and step.link and step.link.back):
            break
        yield _from_above(record_set, step.parent, selection)
    if not record_set.parent and not record_set.pinned:
        yield _Approach(None, True, True, selection, lambda path: None)
    for unique in record_set.entity.unique:
        paths = [local(record_set.entity, attribute) for attribute in unique]
        yield _Approach(
            record_set,
            False,
            False,
            [_Requirement(p, "=", _source(record_set, p)) for p in paths],
            lambda path: path,
        )


def _from_above(record_set: RecordSet, ancestor: RecordSet, selection: list[_Requirement]) -> _Approach:
    """All the node's records under an ancestor at once: its children, or its children's children."""
    refs = tuple(step.link.inverse for step in reversed(record_set.chain[len(ancestor.chain) :]) if step.link)
    tests = [
        _Requirement(
            Path.of(record_set.entity, refs, attribute),
            "=",
            _source(ancestor, local(ancestor.entity, attribute)),
        )
        for attribute in ancestor.entity.identity
    ]
    ranks = ancestor is record_set.parent  # a limit holds for each parent
    return _Approach(
        ancestor, True, ranks, tests + selection, lambda path: from_ancestor(path, record_set, ancestor)
    )


def _source(outer: RecordSet, path: Path) -> Operand:
    # A value that the caller holds lets the fetch start at once, before the driver's records are known.
    return given_value(value_of(outer, path)) or Each(path)


class _FetchBuilder(NamedTuple):
    record_set: RecordSet
    collection: Collection
    place: Place
    rules: Rules
    approach: _Approach

    def fetches(self) -> Iterator[Fetch]:
        """One fetch for each amount of the key that the driver could supply: more is cheaper, if known."""
        tests = self.approach.tests
        record_set, needed = self.record_set, [test.path for test in tests]
        if self.approach.finds:  # the client must be able to sort the records, and tell whose they are
            needed += [sort.path for sort in record_set.selection.order]
            needed += (
                [local(record_set.entity, leaf) for leaf in record_set.link.leaves] if record_set.link else []
            )
        if not all(map(self._locate, needed)):
            return
        partition = self.collection.partition
        plain = [part for part in partition if not part.compute]
        whole = [*partition, *self.rules.row_key(self.collection)]
        for extra in dict.fromkeys(self._supplied(parts) for parts in ([], plain, partition, whole)):
            addresses = [self._address(part, [*tests, *extra]) for part in partition]
            if all(addresses):
                yield self._fetch([*tests, *extra], tuple(filter(None, addresses)))
        if not all((address := self._address(part, tests)) and not address.spreads for part in partition):
            yield self._fetch(tests, ())

    def _locate(self, path: Path) -> tuple[Place, str] | None:
        return locate(self.collection, self.place, path)

    def _supplied(self, parts: Sequence[KeyPart]) -> tuple[_Requirement, ...]:
        outer = self.approach.outer
        tested = {test.path for test in self.approach.tests if test.operator == "="}
        paths = dict.fromkeys(seen_from(self.place, part.path) for part in parts if part.path)
        return tuple(
            _Requirement(path, "=", _source(outer, known))
            for path in paths
            if outer and path not in tested and (known := self.approach.in_outer(path))
        )

    def _address(self, part: KeyPart, tests: list[_Requirement]) -> Address | None:
        if isinstance(part.compute, Label) or part.path is None:
            return Address(part)
        path = seen_from(self.place, part.path)
        sources = {test.operator: test.source for test in tests if test.path == path}
        if "=" in sources:
            return Address(part, sources["="])
        if isinstance(part.compute, Bucket):
            return Address(part, low=sources.get(">="), high=sources.get("<"))
        return Address(part) if part.compute else None

    def _fetch(self, tests: list[_Requirement], partition: tuple[Address, ...]) -> Fetch:
        addressed = {address.part.name: address.equal for address in partition}
        predicates = [
            Predicate(*found, test.operator, test.source)
            for test in tests
            if (found := self._locate(test.path))
        ]
        predicates = [
            t for t in predicates if t.nests or t.operator != "=" or addressed.get(t.column) != t.source
        ]
        equal = {
            predicate.column: predicate
            for predicate in predicates
            if not predicate.nests and predicate.operator == "="
        }
        row_key = [part.name for part in self.rules.row_key(self.collection)]
        point = bool(partition) and all(name in equal for name in row_key)
        if point:
            predicates = [equal[name] for name in row_key]
        sources = [*(t.source for t in predicates), *(s for a in partition for s in (a.equal, a.low, a.high))]
        order = () if point else self._order()
        return Fetch(
            self.collection,
            self.record_set,
            self.place,
            self.approach.outer if any(isinstance(source, Each) for source in sources) else None,
            self.approach.finds,
            "point" if point else "partition" if partition else "scan",
            partition,
            tuple(predicates),
            order,
            self.record_set.selection.limit if order else None,
        )

    def _order(self) -> tuple[tuple[str, bool], ...]:
        if self.place or not self.approach.ranks:
            return ()
        columns = [
            (self.collection.shape.column(s.path), s.descending) for s in self.record_set.selection.order
        ]
        order = tuple((column, descending) for column, descending in columns if column)
        return order if len(order) == len(columns) else ()


def tells(fetch: Fetch, fact: Fact) -> str | None:
    """The column or nest through which a fetch makes a fact known: "" if any will do, None if none does."""
    record_set, about = fact
    if fetch.total:
        parent = fetch.record_set.parent
        return "" if parent and about == fetch.total.attribute and parent.covers(record_set) else None
    depth = len(fetch.record_set.chain)
    if len(record_set.chain) < depth or not fetch.record_set.covers(record_set.chain[depth - 1]):
        return None
    place, copied = _walk(fetch.collection, fetch.place, record_set.chain[depth:])
    if about is Aspect.MEMBERS:
        if len(record_set.chain) == depth:
            return "" if fetch.finds and record_set.selection == fetch.record_set.selection else None
        listed = (
            not copied
            and place
            and place[-1].link is record_set.link
            and place[-1].selection == record_set.selection
        )
        return place[0].name if listed else None
    if isinstance(about, RowIn):
        return (
            "" if about.collection is fetch.collection and not (copied or (about.whole and place)) else None
        )
    if not isinstance(about, str):
        return None if copied else place[0].name if place else ""
    if any(link.back for link in copied):
        return None
    found = locate(fetch.collection, place, Path(shape_at(fetch.collection, place).entity, copied, about))
    if not found:
        return None
    within = place or found[0]  # a member's pointer is its container's key, but it takes the member too
    return within[0].name if within else found[1]


def _walk(collection: Collection, place: Place, steps: Sequence[RecordSet]) -> tuple[Place, tuple[Link, ...]]:
    """Follow steps through a row as far as its nests go. Returns where that is, and the links left over."""
    for at, step in enumerate(steps):
        if place and place[-1].link.back and step.link is place[-1].link.inverse:
            place = place[:-1]
            continue
        nests = shape_at(collection, place).nests.values()
        nest = next(
            (n for n in nests if n.link is step.link and selection_covers(n.selection, step.selection)), None
        )
        if not nest:
            return place, tuple(rest.link for rest in steps[at:] if rest.link)
        place = (*place, nest)
    return place, ()
