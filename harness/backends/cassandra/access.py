"""How Cassandra gets at rows and members: by an index, along the clustering, or one by one."""

from collections.abc import Iterable

from harness.plan.places import member_key
from harness.plan.steps import Edit, Fetch, Predicate
from harness.study.fields import Type
from harness.study.layouts import Collection, KeyPart
from harness.study.shapes import Nest, Shape


def is_keyed(nest: Nest) -> bool:
    """Whether a list at the top of a row is a map or a set, whose members can be written one by one."""
    return nest.link.many and not nest.selection.limit


def indexed(collection: Collection) -> list[str]:
    """The listed columns and nests that an index can cover, and that need one."""
    shape = collection.shape
    sole_key = [part.name for part in collection.partition] if len(collection.partition) == 1 else []
    return [name for name in collection.index or () if name not in sole_key and _can_index(shape, name)]


def _can_index(shape: Shape, name: str) -> bool:
    """Cassandra indexes nothing that has a duration anywhere within it, not even by its keys."""
    nest = shape.nests.get(name)
    if not nest:
        type = shape.columns[name].field.type
        return type.stored != "blob" and not _holds_duration(type)
    types = [path.field.type for _, each in nest.shape.places() for path in each.columns.values()]
    return is_keyed(nest) and len(member_key(nest)) == 1 and not any(map(_holds_duration, types))


def _holds_duration(type: Type) -> bool:
    parts = [type.item] if type.item else [member for _, member in type.members]
    return type.stored == "duration" or any(map(_holds_duration, parts))


def uses_index(predicate: Predicate, collection: Collection) -> bool:
    if predicate.nests:
        return predicate.nests[0].name in indexed(collection)
    ranges = collection.shape.columns[predicate.column].field.type.name not in ("text", "boolean", "uuid")
    return predicate.column in indexed(collection) and (predicate.operator == "=" or ranges)


def runs_backwards(fetch: Fetch) -> bool | None:
    """Whether the fetch's order is the reverse of the clustering; None if it is neither that nor the same."""
    fixed = {
        predicate.column
        for predicate in fetch.predicates
        if predicate.operator == "=" and not predicate.nests
    }
    fixed |= {address.part.name for address in fetch.partition if address.equal}
    wanted = [(column, descending) for column, descending in fetch.order if column not in fixed]
    stored = [part for part in fetch.collection.clustering if part.name not in fixed][: len(wanted)]
    if [part.name for part in stored] != [column for column, _ in wanted]:
        return None
    reversals = {part.descending != descending for part, (_, descending) in zip(stored, wanted, strict=True)}
    return None if len(reversals) > 1 else True in reversals


def seeking(fetch: Fetch) -> tuple[Predicate, ...]:
    """Only an index and the start of the clustering spare the server any rows."""
    sparing = [predicate for predicate in fetch.predicates if uses_index(predicate, fetch.collection)]
    for part in fetch.collection.clustering if fetch.partition else ():
        predicates = [each for each in fetch.predicates if not each.nests and each.column == part.name]
        sparing += predicates
        if not any(predicate.operator in ("=", "in") for predicate in predicates):
            break
    return tuple(dict.fromkeys(sparing))


def needs_no_read(edit: Edit, unsafe: bool = False) -> bool:
    """Whether the edit can be sent without the row as it is now."""
    if edit.kind in ("add", "least", "most") or len(edit.nests) > 1:
        return False
    if not edit.nests or not edit.nests[0].link.many:
        return True
    if edit.kind == "fill":  # A capped list may have gained a member since its records were read.
        return unsafe or is_keyed(edit.nests[0])
    return is_keyed(edit.nests[0]) and edit.kind != "set"


def compared_columns(edits: Iterable[Edit]) -> list[str]:
    """The columns whose new values come from the old. A rewrite applies only if they hold what was read."""
    return list(dict.fromkeys(edit.top for edit in edits if not needs_no_read(edit)))


def grouped_by(fetch: Fetch) -> list[KeyPart] | None:
    """The start of the clustering that GROUP BY takes for the fetch's totals. None if there is none."""
    assert fetch.total and fetch.total.totals
    groups, collection = fetch.total.totals.groups.values(), fetch.collection
    fixed = {each.column for each in fetch.predicates if each.operator == "="}
    wanted = {collection.shape.column(group.path) for group in groups}
    left, parts = wanted - {part.name for part in collection.partition}, []
    for part in collection.clustering:
        if left and part.name in wanted | fixed:
            parts.append(part)
            left.discard(part.name)
        else:
            break
    is_plain = fetch.partition and not collection.host and not any(group.bucket for group in groups)
    return parts if not groups or (is_plain and not left) else None
