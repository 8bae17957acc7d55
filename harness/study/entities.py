"""Entities, the links between them, and the paths that walk those links."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from harness.study.fields import Aggregate, Field, Formula, Member, Value
from harness.study.percentiles import Percentiles

Skew = Literal["uniform", "zipf", "newest"]

# A record maps attributes to values. Its attributes are its own fields (`city`) and the identity of each
# parent (`customer.id`, `room.hotel.id`). Its key is the values of its entity's identity, in order.
Record = dict[str, Value]
Key = tuple[Value, ...]


@dataclass(frozen=True)
class Fanout:
    """How many children a parent has: from `low` to `high`, evenly or with a long tail (`zipf`)."""

    low: int
    high: int
    skew: Skew = "uniform"
    percentiles: Percentiles | None = None  # in place of the skew

    @property
    def mean(self) -> float:
        if self.percentiles:
            return self.percentiles.mean
        if self.skew == "uniform":
            return (self.low + self.high) / 2
        # Rank r of n has the weight log(1 + 1/r) / log(n + 1), and the sum of r x log(1 + 1/r) up to n
        # comes to n x log(n + 1) - log(n!).
        count = self.high - self.low + 1
        return self.low - 1 + count - math.lgamma(count + 1) / math.log(count + 1)


@dataclass(eq=False, repr=False)
class Link:
    """One direction of a ref: from child to parent, or `back` from parent to children."""

    name: str
    source: Entity
    target: Entity
    back: bool
    many: bool  # a list; only ever true on the way back
    # Both directions of a ref carry the same six values below.
    each: Fanout | None = None  # in the run, on the one ref that gives an entity its size
    each_in_production: Fanout | None = None
    pick: Skew = "uniform"  # how any other ref chooses its parent
    fixed: bool = True  # no pattern adds or removes children other than along with the parent
    optional: float = 0.0  # the share of children that have no parent
    changes: bool = False  # some pattern gives a child another parent
    inverse: Link = field(init=False)

    @cached_property
    def leaves(self) -> tuple[str, ...]:
        """The child's attributes that hold the parent's key."""
        ref = self.inverse if self.back else self
        return tuple(f"{ref.name}.{attribute}" for attribute in ref.target.identity)

    def __repr__(self) -> str:
        return f"{self.source.name}.{self.name}"


@dataclass(eq=False, repr=False)
class Entity:
    name: str
    fields: dict[str, Field] = field(default_factory=dict)
    # Formulas, and the members of structs and sets that some path names. No record holds these.
    computed: dict[str, Field] = field(default_factory=dict)
    refs: dict[str, Link] = field(default_factory=dict)
    backs: dict[str, Link] = field(default_factory=dict)
    identity: tuple[str, ...] = ("id",)  # attributes
    # Every set of attributes that identifies a record: the identity first, then unique fields and sets,
    # and the leaves of a ref that a parent has at most one of.
    unique: tuple[tuple[str, ...], ...] = ()
    count: int | None = None  # records in the run, after --scale; None when a ref's `each` gives the size
    production: int | None = None
    growth: float = 0.0  # records a day in production: for each parent where a ref gives the size

    @cached_property
    def attributes(self) -> dict[str, Field]:
        """Each attribute, aggregates included, with the field that defines its values."""
        inherited = {leaf: self._field_of(leaf) for ref in self.refs.values() for leaf in ref.leaves}
        return self.fields | inherited

    def _field_of(self, attribute: str) -> Field:
        name, _, rest = attribute.partition(".")
        return self.refs[name].target._field_of(rest) if rest else self.fields[name]

    @cached_property
    def aggregates(self) -> dict[str, Aggregate]:
        return {name: f.source for name, f in self.fields.items() if isinstance(f.source, Aggregate)}

    def expected(self, production: bool) -> float:
        """How many records the study gives it."""
        owner = self.owner
        if not (owner and owner.each):
            return (production and self.production) or self.count or 1
        return (
            owner.target.expected(production) * ((production and owner.each_in_production) or owner.each).mean
        )

    @property
    def lineage(self) -> list[Entity]:
        """It and all that it descends from."""
        found = [self]
        for each in found:  # which grows on the way
            found += dict.fromkeys(ref.target for ref in each.refs.values() if ref.target not in found)
        return found

    @property
    def owner(self) -> Link | None:
        """The ref whose `each` gives this entity its size."""
        return next((ref for ref in self.refs.values() if ref.each), None)

    def __repr__(self) -> str:
        return self.name


class Path(NamedTuple):
    """An attribute of a record, or of one of its ancestors.

    It takes as few refs as it can: from an address, `customer.id` is an attribute of the address itself,
    while `customer.name` takes one ref.

    In a condition or a partition key, one of its links may be a way back. It then has `several` values.
    """

    entity: Entity
    refs: tuple[Link, ...]
    attribute: str

    @classmethod
    def of(cls, entity: Entity, refs: tuple[Link, ...], attribute: str) -> Path:
        while refs and not refs[-1].back and attribute in refs[-1].target.identity:
            refs, attribute = refs[:-1], f"{refs[-1].name}.{attribute}"
        return cls(entity, refs, attribute)

    @property
    def holder(self) -> Entity:
        return self.refs[-1].target if self.refs else self.entity

    @property
    def field(self) -> Field:
        return self.holder.computed.get(self.attribute) or self.holder.attributes[self.attribute]

    @property
    def computation(self) -> Formula | Member | None:
        source = self.field.source
        return source if isinstance(source, Formula | Member) else None

    @property
    def way_back(self) -> tuple[Link, ...]:
        """The links up to and including the way back, if it takes one."""
        for at, link in enumerate(self.refs):
            if link.back:
                return self.refs[: at + 1]
        return ()

    @property
    def is_member(self) -> bool:
        """Whether it stands for each member of a set or a list."""
        source = self.field.source
        return isinstance(source, Member) and not source.names

    @property
    def several(self) -> bool:
        return self.is_member or bool(self.way_back)

    @property
    def links(self) -> tuple[Link, ...]:
        """Its refs, and then those within its attribute."""
        links, entity = list(self.refs), self.holder
        for name in self.attribute.split(".")[:-1]:
            links.append(entity.refs[name])
            entity = links[-1].target
        return tuple(links)

    @property
    def present(self) -> float:
        """The share of the records that have a value."""
        refs = (link for link in self.links if not link.back)
        return (1 - self.field.optional) * math.prod(1 - ref.optional for ref in refs)

    @property
    def optional(self) -> bool:
        return self.present < 1

    @property
    def origin(self) -> tuple[Entity, Field]:
        """The field that gives the values, with its entity. For `customer.id` that is the customer."""
        entity, (*refs, name) = self.holder, self.attribute.split(".")
        for ref in refs:
            entity = entity.refs[ref].target
        found = entity.computed.get(name) or entity.fields[name]
        return entity, found.source.field if isinstance(found.source, Member) else found

    def beyond(self, ref: Link) -> Path | None:
        """The same value as seen from the parent at `ref`, if the path leads there."""
        if self.refs:
            return Path(ref.target, self.refs[1:], self.attribute) if self.refs[0] is ref else None
        if not ref.back and self.attribute in ref.leaves:
            return Path(ref.target, (), self.attribute.removeprefix(f"{ref.name}."))
        return None

    def __str__(self) -> str:
        return ".".join([*(ref.name for ref in self.refs), self.attribute])

    def __repr__(self) -> str:
        return str(self)


def short_name(path: Path | str) -> str:
    """What a path's column is called by default.

    >>> short_name("room.hotel.id"), short_name("customer.customer_id"), short_name("tags[]")
    ('hotel_id', 'customer_id', 'tags_member')
    """
    *_, owner, last = ["", *str(path).split(".")]
    repeats = not owner or f"{last}_".casefold().startswith(f"{owner}_".casefold())
    return (last if repeats else f"{owner}_{last}").replace("[]", "_member")
