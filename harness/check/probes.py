"""Reads that are aimed at the records which a write touches."""

import random
from collections.abc import Iterator

from harness.check.reference import Reference
from harness.data import Operation
from harness.data.scales import Scale
from harness.study.entities import Entity, Link, Path, Record
from harness.study.patterns import Pattern

LinkPath = tuple[Link, ...]


class Probes:
    def __init__(self, reference: Reference, rng: random.Random) -> None:
        self._reference = reference
        self._rng = rng
        self._ways: dict[Entity, list[tuple[Pattern, LinkPath]]] = {
            e: [] for e in reference.study.entities.values()
        }
        for pattern in reference.study.patterns.values():
            for way in dict.fromkeys(_ways(pattern)) if pattern.kind == "read" else ():
                self._ways[way[-1].target if way else pattern.entity].append((pattern, way))

    def about(self, entity: Entity, records: list[Record]) -> Iterator[Operation]:
        """One read for each way in which a pattern shows one of these records, or depends on it."""
        for pattern, way in self._ways[entity]:
            roots = self._one(records)
            for link in reversed(way):
                roots = self._one(self._reference.walk([link.inverse], roots))
            if roots:
                yield self._read(pattern, roots)

    def _one(self, records: list[Record]) -> list[Record]:
        return self._rng.sample(records, min(len(records), 1))

    def _read(self, pattern: Pattern, roots: list[Record]) -> Operation:
        given = {str(path): self._reference.values(path, roots)[0] for path in pattern.by}
        span = pattern.span
        if span:
            scale, start = (
                Scale.of(span.path.field.type, pattern.name),
                self._reference.values(span.path, roots),
            )
            given[f"{span.path} from"] = start[0]
            given[f"{span.path} to"] = scale.shift(start, max(round(span.high * scale.per_unit), 1))[0]
        return Operation(pattern.name, given, [], [])


def _ways(pattern: Pattern) -> Iterator[LinkPath]:
    """The links from a read's root to each record that its answer draws on."""
    for nests, shape in pattern.shape.places():
        above = tuple(nest.link for nest in nests)
        yield above
        selection = nests[-1].selection if nests else pattern.selection
        for path in (*shape.columns.values(), *selection.paths):
            yield above + _links(path)


def _links(path: Path) -> LinkPath:
    aggregate = path.holder.aggregates.get(path.attribute)
    return (*path.refs, aggregate.link) if aggregate else path.refs
