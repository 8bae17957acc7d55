"""Whether a fetch supplies a fact, and through which of its columns.

A row tells more than was asked for: a copied column is a fact about an ancestor, and a nest lists children.

>>> get = planned(customers, "embedded", cosmos).plans["get_customer"]
>>> [fetch] = get.queries[0].fetches
>>> addresses = get.root.to(get.root.entity.backs["addresses"])
>>> provision(fetch, Fact(addresses, "city"))
Provision(column='addresses')
>>> provision(fetch, Fact(get.root, Aspect.PRESENT))
Provision(column=None)
"""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.plan.facts import Aspect, Fact, RowIn
from harness.plan.places import Place, locate, shape_at
from harness.plan.record_sets import RecordSet, selection_covers
from harness.plan.steps import Fetch
from harness.study.entities import Link, Path
from harness.study.layouts import Collection


@dataclass(frozen=True)
class Provision:
    column: str | None = None  # the column or nest that the fetch must ask for; None if any row will do


def provision(fetch: Fetch, fact: Fact) -> Provision | None:
    """None if the fetch does not supply the fact."""
    records, about = fact
    grouping = fetch.collection.grouping
    if (fetch.total and fetch.total.totals) or (grouping and grouping.totals):
        return Provision() if fact == Fact(fetch.records, Aspect.TOTALS) else None
    if about is Aspect.TOTALS:
        return None
    if fetch.total:
        parent = fetch.records.parent
        return Provision() if parent and about == fetch.total.attribute and parent.covers(records) else None

    # The fact must be about the fetched records, or about records that are reached from them.
    depth = len(fetch.records.chain)
    if len(records.chain) < depth or not fetch.records.covers(records.chain[depth - 1]):
        return None
    collection = (grouping and grouping.records) or fetch.collection
    place, links_left = _follow(collection, fetch.place, records.chain[depth:])
    if isinstance(about, str):
        if collection.fan and about.endswith("[]") and records.chain[-1] is not fetch.records:
            return (
                None  # A row has one member of the set, which is enough only for the read that asks for it.
            )
        return _of_attribute(collection, place, links_left, about)
    if links_left:  # The row holds at most some copied values of these records.
        return None
    if isinstance(about, RowIn):
        return Provision() if about.collection is fetch.collection and not (about.whole and place) else None
    if about is Aspect.PRESENT:
        return Provision(place[0].name if place else None)
    if len(records.chain) == depth:
        return Provision() if fetch.finds and records.selection == fetch.records.selection else None
    is_that_list = place and place[-1].link is records.link and place[-1].selection == records.selection
    return Provision(place[0].name) if is_that_list else None


def _of_attribute(
    collection: Collection, place: Place, refs: tuple[Link, ...], name: str
) -> Provision | None:
    if any(link.back for link in refs):  # Only an ancestor's values can be copied into a column.
        return None
    location = locate(collection, place, Path(shape_at(collection, place).entity, refs, name))
    if not location:
        return None
    nests, column = location
    # A member's ref is stored as its container's key, but only the nest tells that there is such a member.
    nests = place or nests
    return Provision(nests[0].name if nests else column)


def _follow(
    collection: Collection, place: Place, steps: Sequence[RecordSet]
) -> tuple[Place, tuple[Link, ...]]:
    """Follows steps through a row as far as its nests go. Returns where that is, and the links left over."""
    for at, step in enumerate(steps):
        if place and place[-1].link.back and step.link is place[-1].link.inverse:
            place = place[:-1]  # from a member up to its container
            continue
        for nest in shape_at(collection, place).nests.values():
            if nest.link is step.link and selection_covers(nest.selection, step.selection):
                place = (*place, nest)
                break
        else:
            return place, tuple(rest.link for rest in steps[at:] if rest.link)
    return place, ()
