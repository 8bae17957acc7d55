"""When two values mean the same, though a database gives back another form than it was sent."""

from collections import Counter
from collections.abc import Hashable

from harness.study.fields import Type, Value, as_float


def comparable(value: Value, type: Type) -> Hashable:
    """Equal for values that mean the same. Whatever is absent or empty becomes None."""
    if isinstance(value, float):
        return as_float(value) if type.stored == "float" else round(value, 6)
    if isinstance(value, dict):
        members = dict(type.members)
        pairs = ((name, comparable(v, members.get(name) or type.item or type)) for name, v in value.items())
        return frozenset(pair for pair in pairs if pair[1] is not None) or None
    if isinstance(value, list):
        items = tuple(comparable(item, type.item or type) for item in value)
        return (frozenset(Counter(items).items()) if type.name == "set" else items) or None
    plain: Hashable = value
    return plain
