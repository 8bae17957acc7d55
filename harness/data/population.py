"""Who belongs to whom. A record is only an index here: the loaded ones first, then those created."""

from __future__ import annotations

import copy
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from harness.data import fanout
from harness.data.parents import Parents, Slot, choose
from harness.data.rng import NOTHING, Ints, KeyedRng, expand
from harness.data.uniqueness import chosen_fields, unique_slots
from harness.data.values import Maker
from harness.errors import BadInput
from harness.study.entities import Entity, Link, Skew
from harness.study.fields import Field
from harness.study.model import Study

Compact = NDArray[np.int32]  # for the arrays that are as long as an entity
NO_PARENT = -1  # the index at an optional ref that is not set
_MOST_RECORDS = 2**31 - 1


class Groups:
    """Finds the members of groups, given the group of each member."""

    def __init__(self, groups: Ints | Compact) -> None:
        self.of: Compact = groups.astype(np.int32, copy=False)

    @cached_property
    def _order(self) -> Compact | None:
        in_order = (self.of[:-1] <= self.of[1:]).all()
        return None if in_order else np.argsort(self.of, kind="stable").astype(np.int32)

    @cached_property
    def _sorted(self) -> Compact:
        return self.of if self._order is None else self.of[self._order]

    @cached_property
    def _places(self) -> Compact | None:
        return None if self._order is None else np.argsort(self._order).astype(np.int32)

    def _starts(self, groups: Ints | Compact) -> Ints:
        return np.searchsorted(self._sorted, groups.astype(np.int32))

    def sizes(self, groups: Ints) -> Ints:
        return self._starts(groups + 1) - self._starts(groups)

    def members(self, groups: Ints) -> tuple[Ints, Ints]:
        """For each member, in order: where its group stands in `groups`, and the member."""
        owners, ranks = expand(self.sizes(groups))
        places = self._starts(groups)[owners] + ranks
        return owners, places if self._order is None else self._order[places].astype(np.int64)

    def ranks(self, members: Ints) -> Ints:
        places = members if self._places is None else self._places[members]
        return places - self._starts(self.of[members])


class Population:
    def __init__(self, study: Study, rng: KeyedRng, chosen: dict[Field, Maker]) -> None:
        self._rng = rng
        self.chosen = chosen  # the fields whose codes are kept here, as parents are
        self.loaded: dict[Entity, int] = {}
        self.counts: dict[Entity, int] = {}  # created ones included, deleted or not
        self._loaded: dict[Slot, Groups] = {}
        self._created: dict[Slot, Groups] = {}
        self._orders: dict[tuple[Entity, Skew], Compact] = {}
        self._longest: dict[Link, int] = {}  # of the loaded lists, at each ref that has `each`
        self._first_children: dict[Link, Ints] = {}  # those that were created along with their parents
        for entity in study.entities.values():
            self._load(entity, rng / entity.name)

    def fork(self) -> Population:
        """A copy that can grow without changing this one."""
        fork = copy.copy(self)
        fork.counts, fork._created = dict(self.counts), dict(self._created)
        fork._first_children = dict(self._first_children)
        return fork

    def add(self, entity: Entity, count: int, parents: Parents) -> Ints:
        for ref, indexes in parents.items():
            self._created[ref] = Groups(np.concatenate([self._created[ref].of, indexes]))
        self.counts[entity] += count
        return np.arange(self.counts[entity] - count, self.counts[entity])

    def note_first_children(self, ref: Link, children: Ints) -> None:
        self._first_children[ref] = np.concatenate([self.first_children(ref), children])

    def first_children(self, ref: Link) -> Ints:
        """The records that were created along with their parent at this ref, in order."""
        return self._first_children.get(ref, NOTHING)

    def parents(self, ref: Slot, children: Ints) -> Ints:
        loaded = len(self._loaded[ref].of)
        old, new = (children < loaded) & (children != NO_PARENT), children >= loaded
        parents = np.full(len(children), NO_PARENT)
        parents[old] = self._loaded[ref].of[children[old]]
        parents[new] = self._created[ref].of[children[new] - loaded]
        return parents

    def follow(self, link: Link, records: Ints) -> tuple[Ints, Ints]:
        """For each record at the other end, in order: where its origin stands in `records`, and its index."""
        if not link.back:
            parents = self.parents(link, records)
            return np.flatnonzero(parents != NO_PARENT), parents[parents != NO_PARENT]
        records = np.where(
            records == NO_PARENT, NO_PARENT - 1, records
        )  # Those with no parent are no family.
        origins, children = self._loaded[link.inverse].members(records)
        if not len(self._created[link.inverse].of):
            return origins, children
        more_origins, more = self._created[link.inverse].members(records)
        origins = np.concatenate([origins, more_origins])
        order = np.argsort(origins, kind="stable")
        return origins[order], np.concatenate([children, more + self.loaded[link.target]])[order]

    def family_sizes(self, ref: Link, parents: Ints) -> Ints:
        return self._loaded[ref].sizes(parents) + self._created[ref].sizes(parents)

    def largest_family(self, ref: Link) -> int:
        return int(self.family_sizes(ref, np.arange(self.counts[ref.target])).max(initial=0))

    def late_starts(self, ref: Link, parents: Ints) -> Ints:
        """How many steps each parent's series must start late, to end where the longest loaded one does."""
        of_new_parents = Groups(self.parents(ref, self.first_children(ref)))
        children = self._loaded[ref].sizes(parents) + of_new_parents.sizes(parents)
        return np.maximum(self._longest[ref] - children, 0)

    def latest_rank(self, ref: Link) -> int:
        """The furthest step that any series has come to, counting its late start."""
        parents = np.arange(self.counts[ref.target])
        return int((self.late_starts(ref, parents) + self.family_sizes(ref, parents)).max(initial=0)) - 1

    def ranks(self, ref: Link, children: Ints) -> Ints:
        """How many children each one's parent had got before it."""
        old = children < self.loaded[ref.source]
        new = children[~old] - self.loaded[ref.source]
        loaded, created = self._loaded[ref], self._created[ref]
        ranks = np.empty(len(children), np.int64)
        ranks[old] = loaded.ranks(children[old])
        ranks[~old] = created.ranks(new) + loaded.sizes(created.of[new].astype(np.int64))
        return ranks

    def by_heat(self, entity: Entity, skew: Skew) -> Compact:
        """All records, from the one that a skewed pick favours most."""
        if (entity, skew) not in self._orders:
            self._orders[entity, skew] = self._loaded_by_heat(entity, skew).astype(np.int32)
        loaded = self._orders[entity, skew]
        created = np.arange(len(loaded), self.counts[entity], dtype=np.int32)
        return np.concatenate([created[::-1], loaded] if skew == "newest" else [loaded, created])

    def field_choices(self, entity: Entity) -> dict[Slot, int]:
        return {field: self.chosen[field].size for field in chosen_fields(entity)}

    def _loaded_by_heat(self, entity: Entity, skew: Skew) -> Ints:
        if skew == "newest" and not entity.owner:
            return np.arange(self.loaded[entity])[::-1]
        # Shuffled, or the hot records would all have the same parent.
        order = (self._rng / entity.name / "heat").shuffle(self.loaded[entity])
        if skew == "newest" and entity.owner:
            families = self._loaded[entity.owner].of
            younger = np.cumsum(np.bincount(families))[families] - np.arange(len(families))
            return order[np.argsort(younger[order], kind="stable")]
        return order

    def _load(self, entity: Entity, rng: KeyedRng) -> None:
        owner, count = entity.owner, entity.count or 0
        sizes = NOTHING
        if owner and owner.each:
            # One share from each stratum, so that even a few parents have the mean that the study states.
            strata = (rng / "strata").shuffle(self.loaded[owner.target])
            sizes = fanout.sizes(owner.each, (strata + (rng / "each").share(strata)) / max(len(strata), 1))
            count, self._longest[owner] = int(sizes.sum()), int(sizes.max(initial=0))
        if count > _MOST_RECORDS:
            raise BadInput(f"{entity} would have {count:,} records in a run. Lower --scale, or its size.")
        self.loaded[entity] = self.counts[entity] = count
        fixed: Parents = {owner: np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)} if owner else {}
        choices = self.field_choices(entity)
        choices |= {ref: self.loaded[ref.target] for ref in entity.refs.values() if ref is not owner}
        unique = [refs for refs in unique_slots(entity) if refs != (owner,) or sizes.max(initial=0) > 1]
        parents = choose(count, fixed, choices, unique, self._draw, rng) if choices or unique else fixed
        if parents is None:
            among = [f"{self.loaded[ref.target]:,} of {ref.target}" for ref in entity.refs.values()]
            among += [f"{choices[field]:,} values of `{field.name}`" for field in chosen_fields(entity)]
            raise BadInput(
                f"{entity} needs {count:,} records, but there are not enough different combinations for them "
                f"among {' and '.join(among)}. Raise those numbers, or lower the size of {entity}. "
                "--scale changes the counts too."
            )
        for ref, indexes in with_gaps(parents, fixed, rng).items():
            self._loaded[ref], self._created[ref] = Groups(indexes), Groups(NOTHING)

    def _draw(self, ref: Slot, children: Ints, rng: KeyedRng, skewed: bool) -> Ints:
        if isinstance(ref, Field):
            return self.chosen[ref].codes(rng, len(children), skewed)
        skew = ref.pick if skewed else "uniform"
        shares = rng.share(np.arange(len(children)))
        if ref.target is ref.source:
            return fanout.earlier(skew, children, shares)
        ranks = fanout.ranks(skew, self.loaded[ref.target], shares)
        return ranks if skew == "uniform" else self.by_heat(ref.target, skew)[ranks].astype(np.int64)


def with_gaps(parents: Parents, fixed: Parents, rng: KeyedRng) -> Parents:
    """Takes their share of parents from the optional refs."""
    found = dict(parents)
    for ref, indexes in parents.items():
        if isinstance(ref, Link) and ref.optional and ref not in fixed:
            absent = (rng / "absent" / ref.name).share(np.arange(len(indexes))) < ref.optional
            found[ref] = np.where(absent, NO_PARENT, indexes)
    return found
