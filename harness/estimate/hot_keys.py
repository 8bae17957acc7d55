"""Which keys a step sends more than its ordinary share to, so that steps add up only on the same key.

The estimates know no values. A key is named by what the study says of each of its parts, such as that it is
the commonest value, or that of the record which `pick: zipf` favours.

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> today, pattern = estimator_of(customers).at(TODAY), customers.patterns["get_customer"]
>>> key = customers.layouts["referenced"].collections["customers"].partition
>>> counts = StepCardinality(pattern, today)
>>> shares = KeyShares(counts, today, RecordSet(pattern.entity), dict(enumerate(key)))
>>> [shares.of(each) for each in hot_keys([shares])]  # An even pick favours none of five million customers.
[2e-07]
"""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from math import prod
from typing import Literal, NamedTuple

from harness.estimate.cardinality import Cardinality
from harness.estimate.key_shares import follows_the_clock, holder_of, ordinary_share, share_of_largest
from harness.estimate.matches import Match, key_matches
from harness.estimate.steps import StepCardinality
from harness.plan.record_sets import RecordSet
from harness.study.entities import Entity, Link, Path
from harness.study.fields import Field, Value
from harness.study.layouts import KeyPart
from harness.study.patterns import Pattern
from harness.study.shapes import Given

# Two values that coincide by chance one time in ten count as the same. The margin is for rounding.
_LIKELY = 0.0999


class HotValue(NamedTuple):
    """A value of one part of a key: that of an entity's favourite, of a ref's largest family, and so on."""

    kind: Literal["zipf", "newest", "largest", "commonest", "current", "constant"]
    of: Entity | Link | Field | None = None
    constant: Value = None


HotKey = Mapping[int, HotValue]  # by the part's position. A part that is left out has an ordinary value.
_CURRENT = HotValue("current")


class KeyShares:
    """How one step's requests are shared among the keys of its table."""

    def __init__(
        self,
        counts: StepCardinality,
        stored: Cardinality,
        records: RecordSet,
        key: Mapping[int, KeyPart],
        constants: Mapping[int, Value] | None = None,
        copies: float = 1,
        buckets: float = 1,
    ) -> None:
        """`key` has the parts that single a partition out, and each request is one of that many `buckets`."""
        constants = constants or {}
        varying = {at: part for at, part in key.items() if at not in constants}
        self._constants = {at: _constant(key[at], value) for at, value in constants.items()}
        self._largest = share_of_largest(counts, stored, records, varying.values(), copies) * buckets
        self._ordinary = ordinary_share(stored, records.entity, varying.values(), copies) * buckets
        self._parts = {
            at: _PartShares(counts, stored, records, part, part.path, copies)
            for at, part in varying.items()
            if part.path
        }
        # The share of the largest then has the favourite's requests in it already.
        self.counts_favourite = any(part.favourite in part.peaks for part in self._parts.values())

    @property
    def hot_values(self) -> Iterator[tuple[int, HotValue]]:
        yield from self._constants.items()
        for at, part in self._parts.items():
            yield from ((at, value) for value in (*part.peaks, part.favourite) if value)

    def reaches(self, key: HotKey) -> bool:
        """Whether the key has the constants that the step names."""
        return all(
            at in key and key[at].kind == "constant" and key[at].constant == own.constant
            for at, own in self._constants.items()
        )

    def of(self, key: HotKey) -> float:
        """The share that a key which it reaches gets, if no one record is picked above others."""
        parts = [(part, key.get(at)) for at, part in self._parts.items()]
        share = self._largest * prod(part.beside_peak(value) for part, value in parts)
        # Parts that depend on one another would otherwise lower the share twice.
        share = max(share, min(self._ordinary, self._largest))
        return min(share * prod(part.of_constant(value) for part, value in parts), 1)

    def is_largest(self, key: HotKey) -> bool:
        """Whether the key may be the one with the most rows."""
        return all(part.may_be_largest(key.get(at)) for at, part in self._parts.items())

    def has_favourite(self, key: HotKey) -> bool:
        """Whether the operations on the record that is picked most may go to this key."""
        return all(part.may_have_favourite(key.get(at)) for at, part in self._parts.items())


def hot_keys(steps: Iterable[KeyShares]) -> list[HotKey]:
    """Each key that may be the busiest under these steps. There is always at least one."""
    values: dict[int, dict[HotValue, None]] = {}
    for step in steps:
        for at, value in step.hot_values:
            values.setdefault(at, {})[value] = None
    return [dict(zip(values, each, strict=True)) for each in product(*values.values())]


class _PartShares:
    """The same for one part of the key."""

    def __init__(
        self,
        counts: StepCardinality,
        stored: Cardinality,
        records: RecordSet,
        part: KeyPart,
        path: Path,
        copies: float,
    ) -> None:
        [match] = key_matches([part])
        copies = copies if path.several else 1
        self._stored, self._part, self._path = stored, part, path
        self._peak = share_of_largest(counts, stored, records, [part], copies)
        self._ordinary = ordinary_share(stored, records.entity, [part], copies)
        self._is_timed = follows_the_clock(match, stored)
        # A condition may send every request to one value, and the shares do not say to which.
        self._is_tested = path.field in _tested_fields(counts.pattern)
        self.peaks = self._peaks(match, records)  # the values that may get more than an ordinary share
        self.favourite = self._favourite(counts, match, records)
        self._favourite_is_anywhere = (
            self.favourite is None
            or self._is_tested
            or self._chance_to_meet(counts, match, records) >= _LIKELY
        )

    def _chance_to_meet(self, counts: StepCardinality, match: Match, records: RecordSet) -> float:
        """That an operation on the favourite goes to a value which is busy for another reason."""
        values = max(float(counts.groups(records, frozenset({match})).values[-1]), 1)
        entity, field = self._path.origin
        # A record is picked whatever the size of its family, so its own key is no likelier to be the largest.
        is_its_key = values == 1 and entity is counts.subject and (field.name,) in entity.unique
        return values * (self._ordinary if self._is_timed or is_its_key else self._peak)

    def _peaks(self, match: Match, records: RecordSet) -> list[HotValue]:
        links = [*(each.link for each in records.shortest.chain if each.link), *self._path.links]
        refs = [link for link in links if not link.back]
        skewed = [_most_children(ref) for ref in refs if ref.each or ref.pick != "uniform"]
        if self._is_timed:
            return [*skewed, _CURRENT]
        entity, field = self._path.origin
        commonest = [] if (field.name,) in entity.unique else [HotValue("commonest", field)]
        # Beside a skewed ref, the one that chance has made the largest is of no account.
        return [*(skewed or map(_most_children, refs)), *commonest]

    def _favourite(self, counts: StepCardinality, match: Match, records: RecordSet) -> HotValue | None:
        pattern, picked = counts.pattern, counts.subject
        if pattern.kind == "create" or pattern.pick == "uniform":
            return None
        holder, span = holder_of(match, records), pattern.span
        ends_now = span is not None and span.now and span.path.field is self._path.field
        if self._is_timed and (pattern.pick == "newest" or ends_now):
            return _CURRENT
        if pattern.pick == "newest" and holder.entity in _as_new_as(picked):
            return HotValue("newest", holder.entity)
        return HotValue(pattern.pick, picked)

    def beside_peak(self, value: HotValue | None) -> float:
        """The share that this value gets, as a fraction of what the step's own busiest value gets."""
        if self._is_tested or self._may_be_peak(value) or not self._peak:
            return 1
        return min(self._ordinary / self._peak, 1)

    def of_constant(self, value: HotValue | None) -> float:
        """The same fraction for a constant, which may be rarer than an ordinary value."""
        if not value or value.kind != "constant" or value.of is not self._path.field or self._is_tested:
            return 1
        match = Match(self._path, "constant", (value.constant,))
        if self._part.compute or self._is_timed or not match.is_own or not self._peak:
            return (
                1  # The study does not say which parent, shard or bucket it names, so it may be the busiest.
            )
        return min(self._stored.values.share(match).mean / self._peak, 1)

    def _may_be_peak(self, value: HotValue | None) -> bool:
        is_constant = value is not None and value.kind == "constant"
        return not self.peaks or value in self.peaks or is_constant or self._ordinary >= _LIKELY

    def may_be_largest(self, value: HotValue | None) -> bool:
        return self._is_timed or self._may_be_peak(value)

    def may_have_favourite(self, value: HotValue | None) -> bool:
        return self._favourite_is_anywhere or value == self.favourite


def _constant(part: KeyPart, value: Value) -> HotValue:
    return HotValue("constant", part.path.field if part.path else None, value)


def _most_children(ref: Link) -> HotValue:
    """Children favour the same parents as patterns with the same `pick` do."""
    if ref.each or ref.pick == "uniform":
        return HotValue("largest", ref)
    return HotValue(ref.pick, ref.target)


def _as_new_as(entity: Entity) -> list[Entity]:
    """It, and the entities whose newest record may well be a parent or a child of its newest."""
    found = [entity]
    for each in found:  # The list grows on the way.
        links = (*each.refs.values(), *each.backs.values())
        close = (link.target for link in links if link.each or link.pick == "newest")
        found += dict.fromkeys(target for target in close if target not in found)
    return found


def _tested_fields(pattern: Pattern) -> set[Field]:
    """Those that the pattern holds against values of the study's, and not against the caller's."""
    conditions = [
        *pattern.selection.conditions,
        *(pattern.guard.conditions if pattern.guard else ()),
        *(each for change in pattern.changes for each in change.conditions),
    ]
    return {each.path.field for each in conditions if not isinstance(each.value, Given)}
