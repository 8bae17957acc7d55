"""Cassandra adds to a number without reading it only in a table of counters, so such columns move to one."""

from dataclasses import replace

from harness.backends.names import unused
from harness.plan.effects import touched
from harness.study.entities import Path
from harness.study.fields import INTEGERS
from harness.study.layouts import Collection, KeyPart, Layout
from harness.study.model import Study
from harness.study.shapes import Shape


def split_counters(study: Study, layout: Layout) -> dict[str, Collection]:
    added_to, assigned = touched(study, "add"), touched(study, "set")
    in_views = {name for c in layout.collections.values() if c.base for name in (c.name, c.base)}
    hosts = {collection.host for collection in layout.collections.values()}
    stored: dict[str, Collection] = {}
    for name, collection in layout.collections.items():
        shape, key = collection.shape, (*collection.partition, *collection.clustering)
        counters = {
            column: path
            for column, path in shape.columns.items()
            if (shape.entity, path.attribute) in added_to - assigned
            and not path.refs
            and path.field.type.name in INTEGERS
            and all(part.path != path for part in key)
            and column not in (collection.index or ())
        }
        if not counters or name in in_views or collection.ttl_s:
            stored[name] = collection
            continue
        # The same key lets one query fetch the counters of a whole list. A counter cannot move, though.
        plain = {part.path for part in key if not part.compute}
        changing = added_to | assigned
        same_key = {
            Path(shape.entity, (), attribute) for attribute in shape.entity.identity
        } <= plain and all(
            part.path in plain and not part.path.refs and (shape.entity, part.path.attribute) not in changing
            for part in key
            if part.path
        )
        rest = replace(shape, columns={c: path for c, path in shape.columns.items() if c not in counters})
        only_counters = same_key and not rest.nests and set(rest.columns.values()) <= plain
        if not only_counters or collection.host or collection.index or name in hosts:
            stored[name] = replace(collection, shape=rest)
            name = unused(f"{name}_counts", {*layout.collections, *stored})
        stored[name] = _counter_table(name, collection, counters, same_key)
    return stored


def _counter_table(
    name: str, collection: Collection, counters: dict[str, Path], same_key: bool
) -> Collection:
    shape, partition, clustering = collection.shape, collection.partition, collection.clustering
    if not same_key:
        identity = [
            (c, p) for c, p in shape.columns.items() if not p.refs and p.attribute in shape.entity.identity
        ]
        partition, clustering = tuple(KeyPart(column, path) for column, path in identity), ()
    columns = {part.name: part.path for part in (*partition, *clustering) if part.path and not part.compute}
    return Collection(
        name,
        Shape(shape.entity, columns | counters),
        partition,
        clustering,
        group=collection.group,
        deferred=collection.deferred,
        scan=collection.scan,
        counters=tuple(counters),
    )
