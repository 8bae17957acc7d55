"""The share of a step's keys that falls to the busiest partition of its table.

    share = the largest group's share of the rows x the current bucket's share of those, or the favourite's

>>> from harness.estimate.estimator import TODAY, estimator_of
>>> counts = StepCardinality(customers.patterns["get_customer"], estimator_of(customers).at(TODAY))
>>> share_of_favourite(counts)  # each of five million customers is picked as often as any other
2e-07
"""

from collections.abc import Iterable
from math import prod

from harness.data.fanout import hottest_share
from harness.estimate.cardinality import Cardinality, Viewpoint
from harness.estimate.matches import Match, Matches, key_matches
from harness.estimate.steps import StepCardinality
from harness.plan.record_sets import RecordSet
from harness.study.entities import Entity
from harness.study.fields import Sequence
from harness.study.layouts import KeyPart

_NOTICEABLY = 1.02  # the width of a `Distribution`'s bins, within which two means do not really differ


def share_of_favourite(counts: StepCardinality) -> float:
    """The share of operations that are about the one record which is picked most."""
    if counts.pattern.kind == "create":
        return 0  # It picks parents as their children did, which the sizes of partitions show.
    return hottest_share(counts.pattern.pick, counts.cardinality.records(counts.subject))


def share_of_largest(
    counts: StepCardinality,
    stored: Cardinality,
    records: RecordSet,
    key: Iterable[KeyPart],
    copies: float = 1,
) -> float:
    """The share that the busiest value of these parts of a key gets, if no one record is picked above others.

    `records` are those of the rows, and `stored` counts them. Each has that many `copies` under the key.
    """
    if counts.pattern.kind == "create" or counts.pattern.pick == "newest":
        stored = stored.as_picked
    matches = key_matches(key)
    timed = _timed(matches, stored)
    entity, viewpoint = records.entity, counts.viewpoint(records)
    all_rows, sizes = max(stored.records(entity) * copies, 1), stored.group(entity, matches - timed)
    rows = sizes.mean
    is_fan_out = counts.pattern.kind != "read" and any(match.path.several for match in matches)
    is_biased = stored.group(entity, matches - timed, viewpoint).mean > _NOTICEABLY * sizes.mean
    if is_fan_out or is_biased or (records.new and _has_common_values(stored, entity, matches - timed)):
        rows = sizes.worst(among=all_rows / (sizes.mean or 1))  # Large groups are met more often.
    evenly = stored.shares(timed, viewpoint=Viewpoint(sources=frozenset({entity})))
    of_present = (
        _share_of_present(match, each.mean, counts, stored, records) for match, each in evenly.items()
    )
    share = rows / all_rows * prod(of_present)
    ref = records.shortest.link
    if ref and (ref, "any") in viewpoint.through:  # A parent is reached as often as it has children.
        children = stored.family(ref.inverse).worst(stored.records(ref.target))
        share = max(share, children / max(stored.records(ref.source), 1))
    return min(share, 1)


def _has_common_values(stored: Cardinality, entity: Entity, matches: Matches) -> bool:
    """Whether a new record takes some values of its own fields more often than others."""
    own = frozenset(match for match in matches if match.is_own)
    return stored.unevenness(entity, own).biased().mean > _NOTICEABLY


def ordinary_share(stored: Cardinality, entity: Entity, key: Iterable[KeyPart], copies: float = 1) -> float:
    """The share of a value that nothing favours, in a stretch of time like any other."""
    matches = key_matches(key)
    timed = _timed(matches, stored)
    share = stored.group(entity, matches - timed).mean / max(stored.records(entity) * copies, 1)
    return min(share * prod(stored.values.share(match).mean for match in timed), 1)


def of_the_present(matches: Matches, stored: Cardinality, records: RecordSet) -> Matches:
    """The tests that all of these records pass alike, because they are new and belong to the present."""
    return frozenset(match for match in _timed(matches, stored) if holder_of(match, records).new)


def _timed(matches: Matches, stored: Cardinality) -> Matches:
    return frozenset(match for match in matches if follows_the_clock(match, stored))


def follows_the_clock(match: Match, stored: Cardinality) -> bool:
    """Whether it cuts time into stretches. A number that counts within each parent does not."""
    entity, field = match.path.origin
    if match.kind == "share" or not stored.values.follows_creation(match.path):
        return False
    if field.type.name == "date":
        return True
    counts_within_parent = isinstance(field.source, Sequence) and entity.owner is not None
    return match.kind == "bucket" and (field.type.name == "timestamp" or not counts_within_parent)


def holder_of(match: Match, records: RecordSet) -> RecordSet:
    """The records whose own field the test is on."""
    holder = records.along(match.path.refs)
    for name in match.path.attribute.split(".")[:-1]:
        holder = holder.to(holder.entity.refs[name])
    return holder.shortest


def _share_of_present(
    match: Match, evenly: float, counts: StepCardinality, stored: Cardinality, records: RecordSet
) -> float:
    """The share of the traffic that goes to the current stretch of time. It has `evenly` of the rows."""
    holder = holder_of(match, records)
    span = counts.pattern.span
    if holder.new or (span and span.now and not span.side and span.path.field is match.path.field):
        return 1
    picked_newest = counts.pattern.pick == "newest" and holder.entity is counts.subject
    by_newest_ref = holder.link is not None and not holder.link.back and holder.link.pick == "newest"
    if picked_newest or by_newest_ref:
        return stored.favoured_share(holder.entity, evenly * stored.records(holder.entity))
    return evenly
