"""Decides which timestamps and dates are creation times, once the patterns and the layouts are known."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.study.clocks import Clock
from harness.study.entities import Entity, Path
from harness.study.fields import After, Between, Fake, Field, RandomUuid, Sequence
from harness.study.layouts import Bucket, Layout
from harness.study.parsing.faults import Fault
from harness.study.parsing.scope import Scope
from harness.study.patterns import Pattern
from harness.study.shapes import Constant


class _Use(NamedTuple):
    """A read goes through the values of a field."""

    field: Field
    under: list[Entity]  # the parents and ancestors that the read names
    orders: bool  # or else it takes a range


def resolve_clocks(
    scope: Scope, patterns: Iterable[Pattern], layouts: Iterable[Layout]
) -> dict[Field, Clock]:
    """By default, a creation time is a timestamp that a layout buckets or a read orders by.

    A date is one only if the study says so, since birthdays and hotel nights are bucketed and ordered too.
    """
    patterns = sorted(patterns, key=lambda pattern: -pattern.rate)
    uses = [use for pattern in patterns for use in _uses(pattern)]
    parts = [part for layout in layouts for each in layout.collections.values() for part in each.partition]
    buckets = [(_origin(p.path), p.compute) for p in parts if p.path and isinstance(p.compute, Bucket)]
    cuts = [each.grouping.cut for layout in layouts for each in layout.collections.values() if each.grouping]
    buckets += [(_origin(p.path), p.compute) for p in cuts if p and p.path and isinstance(p.compute, Bucket)]
    buckets += [
        (_origin(p.span.path), p.span.align) for p in patterns if p.span and p.span.now and p.span.align
    ]
    by_default = {use.field for use in uses if use.orders} | {field for field, _ in buckets}
    up_to_now = {_origin(each.span.path) for each in patterns if each.span and each.span.now}
    changed = _changed(patterns)
    pinned = {_origin(path) for pattern in patterns for path in _compared_with_constants(pattern)}

    clocks = {}
    for entity in scope.entities.values():
        for field in entity.fields.values():
            obstacle = _obstacle(entity, field, changed.get(field))
            assumed = (field in by_default and field.type.name == "timestamp") or field in up_to_now
            assumed |= field.type.stored == "timeuuid"
            word, stated = scope.created.get(field, (None, assumed))
            if word and stated and obstacle:
                scope.add(Fault(word, f"`{field.name}` cannot be `created`: {obstacle}. Remove that option."))
            if stated and not obstacle:
                under = [parent for use in uses if use.field is field for parent in use.under]
                is_read = any(use.field is field for use in uses)
                owner = entity.owner.target if entity.owner and not is_read else None
                clocks[field] = Clock(
                    entity,
                    read_under=next((parent for parent in under if parent is not entity), owner),
                    buckets=tuple(dict.fromkeys(bucket for its, bucket in buckets if its is field)),
                    pinned=field in pinned,
                )
    return clocks


def undecided_dates(scope: Scope, patterns: Iterable[Pattern]) -> tuple[Field, ...]:
    """The dates that could be creation times, and of which the study says neither that nor the opposite."""
    changed = _changed(patterns)
    up_to_now = {_origin(each.span.path) for each in patterns if each.span and each.span.now}
    return tuple(
        field
        for entity in scope.entities.values()
        for field in entity.fields.values()
        if field.type.name == "date" and field not in scope.created and field not in up_to_now
        if not _obstacle(entity, field, changed.get(field))
    )


def _changed(patterns: Iterable[Pattern]) -> dict[Field, Pattern]:
    return {
        change.entity.fields[assignment.attribute]: pattern
        for pattern in patterns
        for change in pattern.changes
        for assignment in change.assignments
    }


def _obstacle(entity: Entity, field: Field, changed_by: Pattern | None) -> str | None:
    if field.type.name not in ("date", "timestamp") or not isinstance(
        field.source, Between | Sequence | Fake
    ):
        return "it is not a timestamp or a date from `between`, `sequence` or a provider"
    if field.optional or field.distinct:
        return "every record has a creation time of its own"
    if field.type.name == "date" and not isinstance(field.source, Sequence):
        for unique in entity.unique:
            if field.name in unique and not _differ_anyway(entity, unique):
                return f"records of one day share it, so only a `sequence` keeps {', '.join(unique)} unique"
    return f"`{changed_by.name}` changes it" if changed_by else None


def _differ_anyway(entity: Entity, unique: tuple[str, ...]) -> bool:
    """Whether a UUID or a sequence keeps these attributes unique, whatever the others are."""
    has_owner = not entity.owner or set(entity.owner.leaves) <= set(unique)
    own = [entity.fields[name] for name in unique if name in entity.fields]
    sources = [field.source for field in own if not field.distinct]
    return any(isinstance(each, RandomUuid) or (has_owner and isinstance(each, Sequence)) for each in sources)


def _origin(path: Path) -> Field:
    """A time that is `after` another moves along with that one."""
    entity, field = path.origin
    while isinstance(field.source, After):
        field = entity.fields[field.source.field]
    return field


def _uses(pattern: Pattern) -> Iterator[_Use]:
    if pattern.kind != "read":
        return
    named = [path.origin[0] for path in pattern.by if not path.several]
    # The last of a key's attributes belongs to the nearest parent: `room.number` after `room.hotel.id`.
    named.reverse()
    for sort in pattern.selection.order[:1]:
        yield _Use(_origin(sort.path), named, orders=True)
    if pattern.span:
        yield _Use(_origin(pattern.span.path), named, orders=False)
    for nests, _ in pattern.shape.places():
        for sort in nests[-1].selection.order[:1] if nests else ():
            yield _Use(_origin(sort.path), [nests[-1].link.source], orders=True)


def _compared_with_constants(pattern: Pattern) -> Iterator[Path]:
    groups = [pattern.selection.conditions, *(change.conditions for change in pattern.changes)]
    groups += [nests[-1].selection.conditions for nests, _ in pattern.shape.places() if nests]
    yield from (each.path for group in groups for each in group if isinstance(each.value, Constant))
