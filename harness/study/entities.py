"""Entities, the links between them, and the paths that walk those links."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from harness.study.fields import Aggregate, Field, Value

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


@dataclass(eq=False, repr=False)
class Link:
    """One direction of a ref: from child to parent, or `back` from parent to children."""

    name: str
    source: Entity
    target: Entity
    back: bool
    many: bool  # a list; only ever true on the way back
    # Both directions of a ref carry the same four values below.
    each: Fanout | None = None  # in the run, on the one ref that gives an entity its size
    each_in_production: Fanout | None = None
    pick: Skew = "uniform"  # how any other ref chooses its parent
    fixed: bool = True  # no pattern adds or removes children other than along with the parent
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

    @property
    def owner(self) -> Link | None:
        """The ref whose `each` gives this entity its size."""
        return next((ref for ref in self.refs.values() if ref.each), None)

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Path:
    """An attribute of a record, or of one of its ancestors.

    It takes as few refs as it can: from an address, `customer.id` is an attribute of the address itself,
    while `customer.name` takes one ref.
    """

    entity: Entity
    refs: tuple[Link, ...]
    attribute: str

    @classmethod
    def of(cls, entity: Entity, refs: tuple[Link, ...], attribute: str) -> Path:
        while refs and attribute in refs[-1].target.identity:
            refs, attribute = refs[:-1], f"{refs[-1].name}.{attribute}"
        return cls(entity, refs, attribute)

    @property
    def holder(self) -> Entity:
        return self.refs[-1].target if self.refs else self.entity

    @property
    def field(self) -> Field:
        return self.holder.attributes[self.attribute]

    @property
    def origin(self) -> tuple[Entity, Field]:
        """The field that gives the values, with its entity. For `customer.id` that is the customer."""
        entity, (*refs, name) = self.holder, self.attribute.split(".")
        for ref in refs:
            entity = entity.refs[ref].target
        return entity, entity.fields[name]

    def beyond(self, ref: Link) -> Path | None:
        """The same value as seen from the parent at `ref`, if the path leads there."""
        if self.refs:
            return Path(ref.target, self.refs[1:], self.attribute) if self.refs[0] is ref else None
        if self.attribute in ref.leaves:
            return Path(ref.target, (), self.attribute.removeprefix(f"{ref.name}."))
        return None

    def __str__(self) -> str:
        return ".".join([*(ref.name for ref in self.refs), self.attribute])

    __repr__ = __str__
