"""An imported pattern, and the parts that guessed ones and those from queries have in common."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.importers.catalog import SourceStore
from harness.importers.modelling.entities import ImportedEntity, ImportedRef
from harness.importers.modelling.sizes import Sizes
from harness.importers.naming import new_name
from harness.importers.outline import Noted, Origin, Spec, one_or_all


@dataclass(eq=False)
class ImportedPattern:
    name: str
    spec: Spec  # without its rate
    rate: float
    place: str = ""  # of its statement
    remarks: list[str] = field(default_factory=list)
    guesses: list[str] = field(default_factory=list)


def pattern_specs(patterns: list[ImportedPattern]) -> Spec:
    specs: Spec = {}
    for each in patterns:
        notes = [Path(each.place).name] if each.place else []
        notes += [f"guess: {', '.join(each.guesses)}"] if each.guesses else []
        spec = {"rate": max(float(f"{each.rate:.3g}"), 1e-6)} | each.spec
        origin = Origin(each.place, "the statement")
        specs[new_name(each.name, specs)] = Noted(
            spec, each.remarks, "; ".join(notes), block=True, origin=origin
        )
    return specs


def if_any(key: str, items: list[Any]) -> Spec:
    return {key: one_or_all(items)} if items else {}


def whole_item(entity: ImportedEntity) -> list[str]:
    """The paths to all that is nested in its items."""
    paths = []
    for ref in entity.nests.values():
        paths += [f"{ref.back}.{inner}" for inner in whole_item(ref.child)] or [ref.back]
    return paths


def created_along(entity: ImportedEntity, sizes: Sizes) -> list[str]:
    """The children that come with a new record: those nested in it, and those that it always has one of."""
    paths = []
    for ref in entity.backs.values():
        if is_inseparable(ref, sizes) or ref in entity.nests.values():
            paths += [f"{ref.back}.{inner}" for inner in created_along(ref.child, sizes)] or [ref.back]
    return paths


def is_inseparable(ref: ImportedRef, sizes: Sizes) -> bool:
    size = sizes[ref.child]
    return size.owner is ref and ref.is_single and size.each is not None and size.each.smallest == 1


def clustering_order(store: SourceStore, entity: ImportedEntity, fixed: list[str]) -> list[str]:
    """The order in which a partition gives its rows, up to a UUID, which databases sort differently."""
    order = []
    for part in store.order:
        [name] = store.originals([part.column])
        if entity.table.columns[name].type == "uuid":
            break
        if name not in fixed:
            order.append(f"{'-' if part.descending else ''}{entity.shortened(entity.paths[name])}")
    return order


def every_column(store: SourceStore, entity: ImportedEntity) -> list[str]:
    """The `fields` that `SELECT *` gives."""
    paths = entity.paths_of(store.originals([*store.columns, *store.static]))
    own = [*entity.fields, *entity.refs]
    if not store.columns or set(own) <= set(paths):
        return ["*", *(path for path in paths if path not in own)]
    return paths


def returning(fields: list[str]) -> Spec:
    return {} if fields == ["*"] else if_any("fields", fields)
