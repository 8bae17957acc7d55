"""How large a field's values can be."""

from harness.study.fake import samples
from harness.study.fields import Fake, Field, OneOf, Several, Snapshot, Struct, Text

_SCALAR_BYTES = 16


def most_bytes(field: Field) -> int:
    """About the most that one value takes."""
    match field.source:
        case Text(high=high):
            return high
        case Several(item=item, high=high):
            return high * (most_bytes(item) + 1)
        case Struct(members=members):
            return sum(map(most_bytes, members.values()))
        case Snapshot(path=path):
            return most_bytes(path.holder.fields[path.attribute])
        case OneOf(values=choices):
            return max(len(str(value)) for value in choices)
        case Fake() as fake:
            return len(str(samples(fake, 1, seed=0)[0]))
    return _SCALAR_BYTES
