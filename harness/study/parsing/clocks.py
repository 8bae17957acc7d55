"""Decides which timestamps are creation times, once the patterns and the layouts are known."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from harness.study.clocks import Clock
from harness.study.entities import Entity, Path
from harness.study.fields import After, Between, Fake, Field, Sequence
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
    """By default, a creation time is a timestamp that a layout buckets or a read orders by."""
    patterns = sorted(patterns, key=lambda pattern: -pattern.rate)
    uses = [use for pattern in patterns for use in _uses(pattern)]
    parts = [part for layout in layouts for each in layout.collections.values() for part in each.partition]
    buckets = [(_origin(p.path), p.compute) for p in parts if p.path and isinstance(p.compute, Bucket)]
    by_default = {use.field for use in uses if use.orders} | {field for field, _ in buckets}
    changed = {
        change.entity.fields[assignment.attribute]: pattern
        for pattern in patterns
        for change in pattern.changes
        for assignment in change.assignments
    }
    pinned = {_origin(path) for pattern in patterns for path in _compared_with_constants(pattern)}

    clocks = {}
    for entity in scope.entities.values():
        for field in entity.fields.values():
            obstacle = _obstacle(field, changed.get(field))
            word, stated = scope.created.get(field, (None, field in by_default))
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


def _obstacle(field: Field, changed_by: Pattern | None) -> str | None:
    if field.type.name != "timestamp" or not isinstance(field.source, Between | Sequence | Fake):
        return "it is not a timestamp from `between`, `sequence` or a provider"
    if field.optional or field.distinct:
        return "every record has a creation time of its own"
    return f"`{changed_by.name}` changes it" if changed_by else None


def _origin(path: Path) -> Field:
    """A time that is `after` another moves along with that one."""
    entity, field = path.origin
    while isinstance(field.source, After):
        field = entity.fields[field.source.field]
    return field


def _uses(pattern: Pattern) -> Iterator[_Use]:
    if pattern.kind != "read":
        return
    named = [path.origin[0] for path in pattern.by]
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
