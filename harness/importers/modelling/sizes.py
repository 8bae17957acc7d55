"""How many records each entity has, in production and in a run, and which ref gives it that number."""

import math
from dataclasses import dataclass

from harness.importers.catalog import Omissions
from harness.importers.modelling.entities import Entities, ImportedEntity, ImportedRef
from harness.importers.modelling.providers import has_few_values
from harness.importers.naming import singular, words
from harness.importers.outline import Spec
from harness.importers.statistics import Frequencies

_RUN_RECORDS = 6000  # in all, so that a first comparison is quick
_RUN_ROOTS = 20, 500  # the fewest and the most records of an entity that has a count
_RUN_FAN_OUTS = 100, 30, 10, 4, 2  # the longest list in a run: the first that keeps it small enough
_RUN_SPARE = 1000  # records for a run's deletes to use up, or keys for its creates
_GUESSED_COUNT = 100_000
_GUESSED_FEW = 20  # of a table such as `status`
_GUESSED_OWNERS = 1000  # of a table such as `tenant`
_LOOKUPS = "country language currency genre category tag".split()
_OWNERS = "tenant organization organisation company store shop workspace team".split()
_DETAILS = "address location city image photo file".split()  # A record has one, and does not belong to it.
_MOST_OWNERS = 1_000_000  # Below more parents than this, a guessed fan-out would only compound the guess.


@dataclass
class EntitySize:
    production: int
    is_guess: bool
    owner: ImportedRef | None = None
    each: Frequencies | None = None  # for one owner, in production
    each_in_run: Frequencies | None = None
    count: float = 0  # in a run


Sizes = dict[ImportedEntity, EntitySize]


def fan_out_of(ref: ImportedRef) -> Frequencies | None:
    """As it was measured, with the parents that have no child."""
    table, columns = ref.child.table, ref.key.columns
    found = table.groups.get(columns)
    profile = table.columns[columns[0]].profile
    if not found and len(columns) == 1 and table.rows and not table.estimated and profile and profile.present:
        found = profile.tally.histogram()
    return found and found.among(ref.parent.table.rows or 0)


def is_lookup(entity: ImportedEntity) -> bool:
    """A short list that others only point at."""
    if entity.table.rows is not None:
        children = [ref.child.table.rows or 0 for ref in entity.backs.values()]
        return (
            entity.table.rows <= 300
            and len(entity.fields) <= 3
            and max(children, default=0) > 30 * entity.table.rows
        )
    noun = singular((words(entity.name) or [""])[-1])
    return not entity.refs and (has_few_values(entity.name) or noun in _LOOKUPS)


def sizes_of(entities: Entities, omissions: Omissions) -> Sizes:
    sizes: Sizes = {}
    has_data = sum(bool(table.rows) for table in entities) > len(entities) / 2
    for entity in entities.values():
        owner = _owner(entity, sizes)
        sizes[entity] = (
            _owned(owner, sizes[owner.parent]) if owner else _counted(entity, sizes, has_data=has_data)
        )
        _drop_what_cannot_hold(entity, owner, omissions)
        _leave_room(entity, sizes)
    return sizes


def size_run(sizes: Sizes, patterns: list[Spec]) -> None:
    """It comes after the patterns, since a list that is only guessed must reach the pages that they read."""
    for entity, size in sizes.items():
        depth = entity.paged.get(size.owner.name, 0) if size.owner and size.is_guess else 0
        if size.each and 2 * depth > size.each.largest:
            size.each = Frequencies({1: 1, 2 * depth: 1}, is_range=True)
    for longest in _RUN_FAN_OUTS:
        _try_run(sizes, longest)
        if sum(size.count for size in sizes.values()) <= 2 * _RUN_RECORDS:
            break
    for entity in sizes:
        _leave_spare(entity, sizes, [verb for spec in patterns for verb in spec if spec[verb] == entity.name])


def _leave_spare(entity: ImportedEntity, sizes: Sizes, verbs: list[str]) -> None:
    """Even beyond the size of production, since a run that has nothing left to delete stops."""
    size, spare = sizes[entity], [math.inf]
    if "delete" in verbs:
        spare.append(size.count)
    if size.owner and not {"create", "upsert"}.isdisjoint(verbs):
        parents = {name: sizes[ref.parent].count for name, ref in entity.refs.items()}
        room = 1 if size.owner.is_single else _room(entity, size.owner, parents) or math.inf
        spare.append(parents[size.owner.name] * room - size.count)
    root = entity
    while owner := sizes[root].owner:
        root = owner.parent
    if min(spare) < _RUN_SPARE:
        wanted = min(sizes[root].count * _RUN_SPARE / max(min(spare), 1), 2 * _RUN_SPARE)
        sizes[root].count = max(float(f"{wanted:.1g}"), sizes[root].count)
        for each in sizes.values():
            if each.owner and each.each_in_run:
                each.count = sizes[each.owner.parent].count * each.each_in_run.mean


def _owner(entity: ImportedEntity, sizes: Sizes) -> ImportedRef | None:
    """Only this ref keeps the whole distribution of its fan-out, so it is the parent that matters most."""

    def can_own(ref: ImportedRef) -> bool:
        if ref.parent is entity or ref.null_share:
            return ref.key is entity.table.owner
        if ref.is_single or ref.key is entity.table.owner or entity.is_identifying(ref.name):
            return True
        if fan_out_of(ref):
            return not is_lookup(ref.parent)
        if singular(ref.parent.name) in _DETAILS or singular(entity.name) in _OWNERS:
            return False
        parent = sizes[ref.parent]
        is_certain = ref.null_share == 0 or ref.key.cascades or is_named_after(ref)
        is_middling = parent.is_guess and _GUESSED_OWNERS < parent.production <= _MOST_OWNERS
        return is_certain and is_middling and entity.table.rows is None

    def is_named_after(ref: ImportedRef) -> bool:
        return singular(entity.name).startswith(singular(ref.parent.name))

    def rank(ref: ImportedRef) -> tuple[object, ...]:
        measured = fan_out_of(ref)
        return (
            ref.name not in entity.key or not ref.is_single,
            ref.key is not entity.table.owner,
            not ref.is_single,
            ref.name not in entity.key,
            is_lookup(ref.parent),
            not is_named_after(ref),
            not ref.key.cascades,
            measured.mean if measured else list(entity.table.columns).index(ref.key.columns[0]),
        )

    return min(filter(can_own, entity.refs.values()), key=rank, default=None)


def _counted(entity: ImportedEntity, sizes: Sizes, *, has_data: bool) -> EntitySize:
    if entity.table.rows:
        return EntitySize(entity.table.rows, is_guess=False)
    if named := [round(each.total) for ref in entity.backs.values() if (each := fan_out_of(ref))]:
        return EntitySize(max(named), is_guess=True)  # Only its children came with rows.
    if has_data:  # Most tables came with rows, so this one is empty rather than unknown.
        return EntitySize(_GUESSED_FEW, is_guess=True)
    if is_lookup(entity):
        return EntitySize(_GUESSED_FEW if has_few_values(entity.name) else 200, is_guess=True)
    if singular(entity.name) in _OWNERS:
        return EntitySize(_GUESSED_OWNERS, is_guess=True)
    parents = [sizes[ref.parent].production for ref in entity.refs.values() if ref.parent is not entity]
    return EntitySize(max([_GUESSED_COUNT, *parents]), is_guess=True)


def _owned(owner: ImportedRef, parent: EntitySize) -> EntitySize:
    measured = fan_out_of(owner)
    each = measured or _guessed_fan_out(owner, parent)
    each = each.capped(1) if owner.is_single else each
    return EntitySize(max(round(parent.production * each.mean), 1), measured is None, owner, each)


def _guessed_fan_out(owner: ImportedRef, parent: EntitySize) -> Frequencies:
    child, low = owner.child, 1
    key_types = {child.fields[name].type for name in child.key if name in child.fields}
    if owner.is_single:
        low, high = 0, 1
    elif child.table.rows and not parent.is_guess:
        high = max(round(2 * child.table.rows / parent.production) - 1, 2)
    elif child.table.nested_as or parent.production > _MOST_OWNERS:
        high = 5
    elif key_types & {"timestamp", "timeuuid"} or parent.production <= _GUESSED_OWNERS:
        high = 100
    else:
        high = 10
    return Frequencies({low: 1, high: 1}, is_range=True)


def _drop_what_cannot_hold(entity: ImportedEntity, owner: ImportedRef | None, omissions: Omissions) -> None:
    """Records are made parent by parent, so a set of refs is unique only with the owner among them."""
    lost = [[name] for name, ref in entity.refs.items() if ref.is_single and ref is not owner]
    lost += [
        each
        for each in entity.unique
        if set(each) <= entity.refs.keys() and not (owner and owner.name in each)
    ]
    for names in lost:
        entity.refs[names[0]].is_single &= len(names) > 1
        entity.unique = [each for each in entity.unique if each != names]
        omissions.add(
            entity.table.place, f"that `{entity.name}` is unique in {', '.join(names)} is not kept."
        )


def _room(entity: ImportedEntity, owner: ImportedRef, parents: dict[str, float]) -> int | None:
    """How many links one owner can have, where a link is nothing but its parents."""
    links = [
        each for each in (entity.key, *entity.unique) if len(each) > 1 and set(each) <= entity.refs.keys()
    ]
    rooms = [math.prod(parents[name] for name in each if name != owner.name) for each in links]
    return int(min(rooms)) if rooms else None


def _leave_room(entity: ImportedEntity, sizes: Sizes) -> None:
    size = sizes[entity]
    if size.owner and size.each and size.is_guess:
        parents = {name: float(sizes[ref.parent].production) for name, ref in entity.refs.items()}
        if room := _room(entity, size.owner, parents):
            size.each = size.each.capped(max(room // 4, 2))
            size.production = max(round(sizes[size.owner.parent].production * size.each.mean), 1)


def _try_run(sizes: Sizes, longest: int) -> None:
    family = dict.fromkeys(sizes, 1.0)  # a record with all its descendants
    for entity, size in reversed(sizes.items()):
        if size.owner and size.each:
            size.each_in_run = size.each.capped(longest)
            family[size.owner.parent] += size.each_in_run.mean * family[entity]
    roots = [entity for entity, size in sizes.items() if not size.owner and size.production > _RUN_ROOTS[0]]
    for entity, size in sizes.items():
        if size.owner and size.each_in_run:
            parents = {name: sizes[ref.parent].count for name, ref in entity.refs.items()}
            room = _room(entity, size.owner, parents)
            is_whole = all(
                sizes[ref.parent].count == sizes[ref.parent].production for ref in entity.refs.values()
            )
            # Half is left free, since the number of parents varies, and patterns add links.
            if room is not None and (size.is_guess or not is_whole):
                size.each_in_run = size.each_in_run.capped(max(room // 2, 1))
            size.count = sizes[size.owner.parent].count * size.each_in_run.mean
        else:
            share = _RUN_RECORDS / max(len(roots), 1) / family[entity]
            size.count = min(max(int(float(f"{share:.1g}")), _RUN_ROOTS[0]), _RUN_ROOTS[1], size.production)
