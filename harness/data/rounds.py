"""Decides which records each operation of a round is about. It works on indexes and makes few values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from harness.data import fanout
from harness.data.givens import widest
from harness.data.parents import Parents, Slot, choose, combinations
from harness.data.population import Compact, Groups, with_gaps
from harness.data.rng import NOTHING, Bits, Ints, KeyedRng, Mask, firsts
from harness.data.state import ALIVE, DOUBTFUL, GONE, LEAVING, NEW, State
from harness.data.uniqueness import chosen_fields, unique_slots
from harness.errors import BadInput
from harness.study.entities import Entity, Fanout, Link, Path, Skew
from harness.study.fields import Field
from harness.study.patterns import Change, Guard, Pattern, Search
from harness.study.shapes import Shape


@dataclass(frozen=True)
class Reached:
    """Records of one entity, each with the number of the operation that reaches it, in that order."""

    entity: Entity
    operations: Ints
    indexes: Ints

    def where(self, mask: Mask) -> Reached:
        return Reached(self.entity, self.operations[mask], self.indexes[mask])

    @property
    def pairs(self) -> Ints:
        return self.operations << 32 | self.indexes


@dataclass
class Batch:
    """One pattern's operations in a round."""

    pattern: Pattern
    count: int
    picked: Ints  # for each operation, the record that it takes its `subject` paths from, or creates
    created: list[Reached] = field(default_factory=list)
    walks: list[list[Reached]] = field(default_factory=list)  # for each change: the root, then each step
    listed: dict[Search, Ints] = field(
        default_factory=dict
    )  # the records of an `in`, a row for each operation
    new_parents: dict[Link, Ints] = field(default_factory=dict)
    clashes: dict[int, int] = field(
        default_factory=dict
    )  # by operation, the record whose unique values it has


def subject(pattern: Pattern) -> tuple[Entity, list[Path]]:
    """The entity that the pattern picks a record of, and where that record has the `by` values and the span.

    A read of a parent's children picks the parent, or parents would be read as often as they have children.
    """
    ranged = [*pattern.span.ties, pattern.span.path] if pattern.span and not pattern.span.now else []
    best = entity, paths = pattern.entity, [*pattern.by, *(each.path for each in pattern.searches), *ranged]
    while pattern.kind == "read" and paths and not ranged:
        for link in (*entity.refs.values(), *entity.backs.values()):
            above = [p for path in paths if (p := path.beyond(link))]
            if len(above) == len(paths):
                entity, paths = link.target, above
                best = (entity, paths) if link.inverse.many or link.back else best
                break
        else:
            break
    return best


class RoundGenerator:
    """Advances a state by one round. Patterns that remove records choose first, and the rest avoid those."""

    def __init__(self, state: State, rng: KeyedRng) -> None:
        self._state = state
        self._population = state.dataset.population
        self._rng = rng
        self._throws = 0
        self._needed: dict[Entity, Ints] = {}  # by operations that remove others, so must not be removed
        self._moving: dict[Field, Ints] = {}  # records whose value of a searched field changes

    def draw(self, counts: dict[Pattern, int]) -> list[Batch]:
        entities = list(self._population.counts)
        removing = [p for p in counts if any(change.kind == "delete" for change in p.changes)]
        removing.sort(key=lambda pattern: entities.index(pattern.entity))
        batches = {
            pattern: Batch(pattern, counts[pattern], self._claim(pattern, counts[pattern]))
            for pattern in removing
        }
        for pattern in sorted(counts, key=lambda p: (p.kind != "create", not self._moves(p))):
            if pattern not in batches:
                batches[pattern] = Batch(pattern, counts[pattern], self._propose(pattern, counts[pattern]))
            batch = batches[pattern]
            if pattern.kind == "create":
                roots = Reached(pattern.entity, np.arange(batch.count), batch.picked)
                batch.created = list(self._create_along(pattern, pattern.shape, roots))
            self._add_others(batch)
            for change, moved in self._moves(pattern):
                indexes = self._walk(pattern, change, batch.picked)[-1].indexes
                self._moving[moved] = np.concatenate([self._moving.get(moved, NOTHING), indexes])
        for batch in batches.values():
            batch.walks = [
                self._walk(batch.pattern, change, batch.picked) for change in batch.pattern.changes
            ]
        for pattern in removing:  # again, for the records that were created since
            self._remove(pattern, batches[pattern].picked)
        for status in self._state.status.values():
            status[status == NEW] = ALIVE
            status[status == LEAVING] = GONE
        return [batches[pattern] for pattern in counts]

    def _add_others(self, batch: Batch) -> None:
        """Picks the further records that the operations name."""
        pattern, status = batch.pattern, self._state.status
        for ref in (each.ref for change in pattern.changes for each in change.relinks if not each.clears):
            batch.new_parents[ref] = self._new_parents(batch, ref)
        for search in (each for each in pattern.searches if each.operator == "any"):
            batch.listed[search] = self._listed(batch, search).reshape(batch.count, search.count)
        if pattern.guard and pattern.guard.absent and pattern.misses:
            missing = np.flatnonzero(self._throw().share(np.arange(batch.count)) < pattern.misses)
            rivals = self._any_alive(pattern, pattern.entity, "uniform", len(missing))
            batch.clashes = dict(zip(missing.tolist(), rivals.tolist(), strict=True))
            for made in batch.created:
                status[made.entity][made.indexes[np.isin(made.operations, missing)]] = GONE

    def _new_parents(self, batch: Batch, ref: Link) -> Ints:
        if ref.target is not ref.source:
            return self._any_alive(batch.pattern, ref.target, ref.pick, batch.count)
        alive = np.flatnonzero(self._state.status[ref.target] == ALIVE)
        shares = self._throw().share(np.arange(batch.count))
        return alive[fanout.earlier(ref.pick, np.searchsorted(alive, batch.picked), shares)]

    def _any_alive(self, pattern: Pattern, entity: Entity, skew: Skew, count: int) -> Ints:
        pool = self._pool(entity, skew, self._state.status[entity] == ALIVE)
        if not len(pool):
            raise _shortage(pattern, f"records of {entity}", entity)
        return _pick(pool, skew, self._throw(), count)

    def _listed(self, batch: Batch, search: Search) -> Ints:
        """Where the caller names a parent too, they are among its children."""
        entity, paths = subject(batch.pattern)
        named = {str(path) for path in paths[: len(batch.pattern.by)]}
        ref = next((ref for ref in entity.refs.values() if named.issuperset(ref.leaves)), None)
        if not ref:
            return self._any_alive(batch.pattern, entity, batch.pattern.pick, batch.count * search.count)
        parents = np.repeat(self._population.parents(ref, batch.picked), search.count)
        return self._state.any_related(ref.inverse, parents, self._throw())

    def _throw(self) -> KeyedRng:
        self._throws += 1
        return self._rng / self._throws

    def _moves(self, pattern: Pattern) -> list[tuple[Change, Field]]:
        """The searched fields that the pattern changes."""
        assigned = [(c, c.entity.fields[a.attribute]) for c in pattern.changes for a in c.assignments]
        return [(change, moved) for change, moved in assigned if moved in self._state.changed]

    def _propose(self, pattern: Pattern, count: int, banned: Ints = NOTHING) -> Ints:
        """A record for each of that many operations. A delete may get fewer, since none comes twice."""
        if pattern.kind == "create":
            return self._create(pattern, pattern.entity, count, {})
        entity, paths = subject(pattern)
        if not paths:
            return np.zeros(count, np.int64)
        allowed: Mask = self._state.status[entity] == ALIVE
        allowed[banned] = False
        for path in paths:  # a unique value that changes during the round may find nothing
            if path.field in self._moving and (path.attribute,) in path.holder.unique:
                holders = self._state.dataset.holders(path, np.arange(len(allowed)))
                steady = allowed & ~np.isin(holders, self._moving[path.field])
                allowed = steady if steady.any() else allowed
        for path in (path for path in paths if path.optional or path.several):
            values = self._state.values(path, np.arange(len(allowed)))
            having = allowed & np.array([value is not None for value in values], np.bool_)
            allowed = having if having.any() else allowed
        pool = self._pool(entity, pattern.pick, allowed)
        if len(pool) < (count if pattern.kind == "delete" else 1):
            raise _shortage(pattern, f"records of {entity} to {pattern.kind}", entity)
        picked = _pick(pool, pattern.pick, self._throw(), count)
        if pattern.guard and pattern.guard.conditions:
            picked = self._by_guard(pattern, pattern.guard, pool, picked)
        return picked[firsts(picked)] if pattern.kind == "delete" else picked

    def _by_guard(self, pattern: Pattern, guard: Guard, pool: Compact, picked: Ints) -> Ints:
        """Records that pass the tests, and for the misses ones that fail them, as long as there are such."""
        passing = self._state.passing(guard.conditions, pool.astype(np.int64), {})
        missing = self._throw().share(np.arange(len(picked))) < pattern.misses
        tested = {test.path.attribute for test in guard.conditions}
        uses_up = any(
            a.attribute in tested and a.kind != "add" for c in pattern.changes for a in c.assignments
        )
        if not passing.all():
            picked[missing] = _pick(pool[~passing], pattern.pick, self._throw(), int(missing.sum()))
        hits, good = np.flatnonzero(~missing), pool[passing]
        if uses_up:  # A record passes only once.
            picked[hits[: len(good)]] = good[self._throw().shuffle(len(good))][: len(hits)]
        elif len(good):
            picked[hits] = _pick(good, pattern.pick, self._throw(), len(hits))
        return picked

    def _pool(self, entity: Entity, skew: Skew, allowed: Mask) -> Compact:
        if skew == "uniform":
            return np.arange(len(allowed), dtype=np.int32)[allowed]
        order = self._population.by_heat(entity, skew)
        return order if allowed.all() else order[allowed[order]]

    def _create(self, pattern: Pattern, entity: Entity, count: int, fixed: Parents) -> Ints:
        pools = {
            ref: self._pool(ref.target, ref.pick, self._state.status[ref.target] == ALIVE)
            for ref in entity.refs.values()
            if ref not in fixed
        }

        def draw(ref: Slot, rows: Ints, rng: KeyedRng, skewed: bool) -> Ints:
            if isinstance(ref, Field):
                return self._population.chosen[ref].codes(rng, len(rows), skewed)
            return _pick(pools[ref], ref.pick if skewed else "uniform", rng, len(rows))

        choices = self._population.field_choices(entity)
        choices |= {ref: len(pool) for ref, pool in pools.items()}
        taken = partial(self._taken, entity)
        parents = choose(count, fixed, choices, unique_slots(entity), draw, self._throw(), taken)
        if parents is None:
            if all(choices.values()) and (fields := chosen_fields(entity)):
                raise BadInput(
                    f"Pattern {pattern.name} runs out of unused keys for a new {entity}. Give "
                    f"{' or '.join(f'`{field.name}`' for field in fields)} more values, load more of any "
                    "parent in the key, or lower --duration or --rate."
                )
            scarce = min(pools or entity.refs.values(), key=lambda ref: choices.get(ref, 0)).target
            raise _shortage(pattern, f"free parents for a new {entity}", scarce)
        status = self._state.status
        status[entity] = np.concatenate([status[entity], np.full(count, NEW, np.int8)])
        return self._population.add(
            entity, count, with_gaps(parents, fixed, self._rng / "gaps" / self._throws)
        )

    def _taken(self, entity: Entity, refs: tuple[Slot, ...], candidates: Parents) -> Bits:
        first = refs[0]
        if isinstance(first, Link):
            _, rivals = self._population.follow(first.inverse, np.unique(candidates[first]))
        else:
            rivals = np.arange(self._population.counts[entity])
        attributes = {name for ref in refs for name in (ref.leaves if isinstance(ref, Link) else [ref.name])}
        if attributes != set(entity.identity):  # a key is never used again
            rivals = rivals[self._state.status[entity][rivals] != GONE]
        return combinations(refs, {ref: self._population.parents(ref, rivals) for ref in refs})

    def _create_along(self, pattern: Pattern, shape: Shape, made: Reached) -> Iterator[Reached]:
        yield made
        for nest in shape.nests.values():
            link, loaded = nest.link, self._population.loaded
            usual = max(round(loaded[link.target] / max(loaded[link.source], 1)), 1) if link.many else 1
            shares = self._throw().share(made.indexes)
            sizes = fanout.sizes(nest.each or link.each or Fanout(usual, usual), shares)
            parents = np.repeat(made.indexes, sizes)
            children = self._create(pattern, link.target, len(parents), {link.inverse: parents})
            self._population.note_first_children(link.inverse, children)
            reached = Reached(link.target, np.repeat(made.operations, sizes), children)
            yield from self._create_along(pattern, nest.shape, reached)

    def _claim(self, pattern: Pattern, count: int) -> Ints:
        """Records for a pattern that removes some, so that no operation removes what another one needs."""
        claimed, banned, fruitless = NOTHING, NOTHING, 0
        while len(claimed) < count:
            roots = self._propose(pattern, count - len(claimed), banned)
            harmful, clashing = np.zeros((2, len(roots)), np.bool_)
            for _, removed in self._removals(pattern, roots):
                needed = np.isin(removed.indexes, self._needed.get(removed.entity, NOTHING))
                harmful[removed.operations[needed]] = True
                for entity, indexes in self._needs(pattern, roots):
                    if entity is removed.entity:
                        places, victims = Groups(indexes).members(removed.indexes)
                        culprits = removed.operations[places]
                        clashing[np.maximum(culprits, victims)[culprits != victims]] = True
            kept = roots[~(harmful | clashing)]
            if pattern.kind == "create":  # the others are never sent
                self._state.status[pattern.entity][roots[harmful | clashing]] = GONE
                fruitless = 0 if len(kept) else fruitless + 1
                if fruitless > 30:
                    raise _shortage(pattern, "records to delete", pattern.changes[-1].entity)
            banned = np.concatenate([banned, roots[harmful]])
            for entity, indexes in self._needs(pattern, kept):
                self._needed[entity] = np.concatenate([self._needed.get(entity, NOTHING), indexes])
            self._remove(pattern, kept)
            claimed = np.concatenate([claimed, kept])
        return claimed

    def _needs(self, pattern: Pattern, roots: Ints) -> list[tuple[Entity, Ints]]:
        if pattern.kind != "create":
            return [(pattern.entity, roots)]
        return [(ref.target, self._population.parents(ref, roots)) for ref in pattern.entity.refs.values()]

    def _remove(self, pattern: Pattern, roots: Ints) -> None:
        for change, removed in self._removals(pattern, roots):
            status, indexes = self._state.status[removed.entity], removed.indexes
            if not (change.conditions or pattern.guard):
                # Whether a record of this round is among them depends on the order of the operations.
                new = indexes >= self._state.counts_before[removed.entity]
                status[indexes] = np.where(new, DOUBTFUL, LEAVING)
            else:
                status[indexes[status[indexes] != LEAVING]] = DOUBTFUL

    def _removals(self, pattern: Pattern, roots: Ints) -> Iterator[tuple[Change, Reached]]:
        """All that each operation may delete, cascades included."""
        for change in pattern.changes:
            todo = [self._walk(pattern, change, roots)[-1]] if change.kind == "delete" else []
            while todo:
                removed = todo.pop()
                yield change, removed
                todo += [self._step(removed, back) for back in removed.entity.backs.values()]

    def _walk(self, pattern: Pattern, change: Change, roots: Ints) -> list[Reached]:
        walk = [Reached(pattern.entity, np.arange(len(roots)), roots)]
        for link in change.links:
            step = self._step(walk[-1], link)
            if pattern.kind == "create" and step.entity is pattern.entity:
                step = step.where(step.indexes != roots[step.operations])
            walk.append(step if link.back else step.where(firsts(step.pairs)))
        if change.kind == "delete" and change.conditions:  # What cannot pass them is sure to stay.
            span, state = pattern.span, self._state
            given = widest(span, state.now[span.path]) if span else {}
            known = [each for each in change.conditions if not state.mutability.changer(each.path)]
            walk[-1] = walk[-1].where(state.passing(known, walk[-1].indexes, given))
        return walk

    def _step(self, start: Reached, link: Link) -> Reached:
        origins, indexes = self._population.follow(link, start.indexes)
        step = Reached(link.target, start.operations[origins], indexes)
        return step.where(self._state.status[link.target][indexes] != GONE)


def _pick(pool: Compact, skew: Skew, rng: KeyedRng, count: int) -> Ints:
    return pool[fanout.ranks(skew, len(pool), rng.share(np.arange(count)))].astype(np.int64)


def _shortage(pattern: Pattern, what: str, entity: Entity) -> BadInput:
    return BadInput(
        f"Pattern {pattern.name} runs out of {what}. Load more of {entity} (its size in the study, or "
        "--scale), lower --duration or --rate, or balance the rates of the patterns that create and delete."
    )
