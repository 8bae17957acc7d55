"""The tests that records can be put to, as far as counting them needs it.

>>> nights = hotels.layouts["bucketed"].collections["available_rooms_by_hotel_date"]
>>> sorted((str(match.path), match.kind) for match in key_matches(nights.partition))
[('date', 'bucket'), ('room.hotel.id', 'value')]
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from harness.data.extents import bucket_width
from harness.study.entities import Entity, Link, Path
from harness.study.fields import Value
from harness.study.layouts import Bucket, KeyPart, Shard

MatchKind = Literal[
    "value", "constant", "except", "between", "side", "latest", "older", "text", "range", "bucket", "share"
]


class Match(NamedTuple):
    """The records that have, at a path:

    - one `value`, whichever it is;
    - the `constant` in `terms` or, if there are several, any one of them;
    - any value `except` the one in `terms`;
    - a value `between` the two amounts in `terms`, the second left out;
    - a value on one `side` of some record's, by the operator and that record's path in `terms`;
    - one of the `latest` values, or one `older` than those, by the width in `terms`;
    - a `text` that passes the test in `terms`, with the constant there or else a part of some record's;
    - a value in a `range` that starts at some record's, whose width is between the two `terms`;
    - a value in one `bucket`, whose width is in `terms`;
    - a value in one `share` of all values, as a shard has.
    """

    path: Path
    kind: MatchKind = "value"
    terms: tuple[Value, ...] = ()

    @property
    def equal(self) -> bool:
        return self.kind in ("value", "constant")

    @property
    def is_fixed(self) -> bool:
        """Its values come from the study, so no record is sure to pass it."""
        return self.kind in ("constant", "except", "between", "latest", "older") or (
            self.kind == "text" and len(self.terms) > 1
        )

    @property
    def is_own(self) -> bool:
        """Whether it tests a field of the record itself, and not a parent's."""
        return not self.path.refs and "." not in self.path.attribute


Matches = frozenset[Match]


def key_matches(key: Iterable[KeyPart]) -> Matches:
    """What the rows under one value of a key have in common."""
    parts = list(key)
    plain = {part.path for part in parts if not part.compute}
    matches = {Match(path) for path in plain if path}
    for part in parts:
        if part.path and part.path not in plain and isinstance(part.compute, Shard):
            matches.add(Match(part.path, "share", (1 / part.compute.count,)))
        elif part.path and part.path not in plain and isinstance(part.compute, Bucket):
            matches.add(Match(part.path, "bucket", (bucket_width(part.path.field, part.compute),)))
    return frozenset(matches)


def identifies(entity: Entity, matches: Matches) -> bool:
    own = {match.path.attribute for match in matches if match.equal and not match.path.refs}
    return any(own.issuperset(unique) for unique in entity.unique)


def beyond(matches: Matches, ref: Link) -> Matches:
    """The tests that concern the parent at a ref, as its own."""
    paths = {match: match.path.beyond(ref) for match in matches}
    return frozenset(match._replace(path=path) for match, path in paths.items() if path)


def in_order(matches: Iterable[Match]) -> list[Match]:
    """A set's order differs from process to process, and all processes must come to the same figures."""
    return sorted(matches, key=str)
