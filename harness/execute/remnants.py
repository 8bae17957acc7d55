"""Tells the rows that a late update has left under an old key from those of records."""

from harness.study.fields import SCALARS
from harness.study.layouts import Collection
from harness.study.shapes import Row


def is_remnant(collection: Collection, row: Row) -> bool:
    """Whether it lacks a value that every record has.

    On Cassandra an UPDATE with no condition, of a row that has just been moved away, makes a new row with
    only what it sets. A collection that takes both has conditions on them, unless it is `unsafe`.
    """
    for name, path in collection.shape.columns.items():
        field = collection.entity.fields.get(str(path))
        is_required = field and not path.optional and field.type.name in SCALARS
        if is_required and name in row and row[name] is None:
            return True
    return False
