"""Where records and values lie within a collection's rows. A place is the nests that lead there from the row.

>>> address = customers.entities["address"]
>>> [(collection, place)] = homes(customers.layouts["embedded"].collections.values(), address)
>>> collection, [nest.name for nest in place]
(customers, ['addresses'])
>>> locate(collection, place, Path(address, (), "customer.id"))  # an address's ref is its row's key
((), 'id')
"""

from collections.abc import Iterable, Iterator
from functools import cache

from harness.plan.record_sets import RecordSet
from harness.study.entities import Entity, Link, Path
from harness.study.formulas import stored_behind
from harness.study.layouts import BinLink, Collection
from harness.study.shapes import Nest, Row, Shape

Place = tuple[Nest, ...]


def homes(collections: Iterable[Collection], entity: Entity) -> Iterator[tuple[Collection, Place]]:
    """The places that hold each record of an entity just once, unless it lacks a parent on the way."""
    for collection in (each for each in collections if each.is_complete and not each.grouping):
        for place, shape in collection.shape.places():
            if shape.entity is entity and all(nest.link.back and not nest.selection.limit for nest in place):
                yield collection, place


def holds_all(place: Place, records: RecordSet) -> bool:
    """A record with no parent is in no nest. So the set must come from that parent, or test it."""
    came = tuple(step.link.inverse for step in reversed(records.chain) if step.link)
    known = [came, *(tuple(each.path.links) for each in records.selection.conditions)]
    way = way_up(place)
    ends = [depth for depth, ref in enumerate(way, 1) if ref.optional]
    return not ends or any(links[: ends[-1]] == way[: ends[-1]] for links in known)


def shape_at(collection: Collection, place: Place) -> Shape:
    return place[-1].shape if place else collection.shape


def way_up(place: Place) -> tuple[Link, ...]:
    """The links from a nested record to the record of its row."""
    return tuple(nest.link.inverse for nest in reversed(place) if not isinstance(nest.link, BinLink))


def seen_from(place: Place, path: Path) -> Path:
    """A path of the row's record, as a path of a record nested in it."""
    return Path.of(place[-1].shape.entity, way_up(place) + path.refs, path.attribute) if place else path


def locate(collection: Collection, place: Place, path: Path) -> tuple[Place, str] | None:
    """The column that holds a path of the records at a place: in a container, at the place, or in a copy."""
    above = path.beyond(place[-1].link.inverse) if place and place[-1].link.back else None
    if above and (found := locate(collection, place[:-1], above)):
        return found
    shape = shape_at(collection, place)
    column = shape.column(path)
    if column:
        return place, column
    for nest in shape.nests.values():
        if not nest.selection.limit and (copied := path.beyond(nest.link)):
            return locate(collection, (*place, nest), copied)
    return None


def locate_test(collection: Collection, place: Place, path: Path) -> tuple[Place, str] | None:
    """The same for a condition, which can look for a member in the column of its set or list."""
    found = locate(collection, place, path)
    return found or (locate(collection, place, stored_behind(path)[0]) if path.is_member else None)


@cache
def member_key(nest: Nest) -> tuple[str, ...]:
    """The columns that tell the members of a nested list apart."""
    if not nest.link.many:
        return ()
    own = [attribute for attribute in nest.shape.entity.identity if attribute not in nest.link.leaves]
    names = {path.attribute: name for name, path in nest.shape.columns.items() if not path.refs}
    return tuple(names[attribute] for attribute in own)


def keyed(collection: Collection, row: Row) -> Row:
    """Add to a row the parts of its key that the client computes."""
    for part in collection.partition:
        if part.compute and not (part is collection.slot and part.name in row):
            source = collection.shape.column(part.path) if part.path else None
            row[part.name] = part.compute(row[source] if source else None)
    return row
