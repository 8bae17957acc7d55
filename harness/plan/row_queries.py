"""Queries for rows whose keys are known only while an operation runs. They bring their own values.

>>> passwords = customers.layouts["referenced"].collections["passwords"]
>>> point_query(passwords, ()).lead.access, search_query(passwords).lead.access
('point', 'scan')
"""

from dataclasses import replace
from functools import cache

from harness.plan.places import Place, locate, shape_at
from harness.plan.record_sets import RecordSet, local
from harness.plan.steps import Address, Fetch, Predicate, Query
from harness.study.consistency import Consistency
from harness.study.layouts import Collection, KeyPart
from harness.study.shapes import Given

UNUSED = Given("")  # in place of an operand


@cache
def point_query(collection: Collection, row_key: tuple[KeyPart, ...]) -> Query:
    return Query((_fetch(collection, [part.name for part in row_key], in_partition=True),))


def latest_query(collection: Collection, row_key: tuple[KeyPart, ...], level: Consistency) -> Query:
    """For a row with every write that has finished."""
    return Query((replace(point_query(collection, row_key).lead, latest=level),))


@cache
def search_query(collection: Collection, place: Place = ()) -> Query:
    """For the rows that may hold a record at a place, in whichever partition they are."""
    return Query((_fetch(collection, list(searched_columns(collection, place).values()), False),))


def searched_columns(collection: Collection, place: Place) -> dict[str, str]:
    """The parts of a record's identity that are columns of the row itself, each with its column."""
    entity = shape_at(collection, place).entity
    found = {name: locate(collection, place, local(entity, name)) for name in entity.identity}
    return {name: at[1] for name, at in found.items() if at and not at[0]}


def keys_query(collection: Collection) -> Query:
    """For the keys of all the rows in a partition."""
    parts = (*collection.partition, *collection.clustering)
    columns = frozenset(collection.shape.column(part.path) or "" for part in parts if part.path)
    return Query((replace(_fetch(collection, [], in_partition=True), access="partition", columns=columns),))


def _fetch(collection: Collection, columns: list[str], in_partition: bool) -> Fetch:
    return Fetch(
        collection=collection,
        records=RecordSet(collection.entity),
        place=(),
        outer=None,
        finds=False,
        access="point" if in_partition else "scan",
        partition=tuple(Address(part, UNUSED) for part in collection.partition if in_partition),
        predicates=tuple(Predicate((), column, "=", UNUSED) for column in columns),
    )
