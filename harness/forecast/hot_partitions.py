"""The share of a step's requests that goes to the busiest partition of its table.

>>> from harness.forecast.cardinality import Cardinality
>>> counts = StepCardinality(customers.patterns["get_customer"], Cardinality(production=True))
>>> share_of_favourite(counts)  # each of five million customers is picked as often as any other
2e-07
"""

from harness.data.fanout import hottest_share
from harness.forecast.cardinality import Match, key_matches
from harness.forecast.step_cardinality import StepCardinality
from harness.plan.record_sets import RecordSet
from harness.study import fields
from harness.study.layouts import Collection

_NOTICEABLY = 1.02  # the width of a `Distribution`'s bins, within which two means do not really differ


def share_of_favourite(counts: StepCardinality) -> float:
    """The share of operations that are about the one record which is picked most."""
    if counts.pattern.kind == "create":
        return 0  # It picks parents as their children did, which the sizes of partitions show.
    return hottest_share(counts.pattern.pick, counts.cardinality.records(counts.subject))


def share_of_largest(counts: StepCardinality, collection: Collection, records: RecordSet) -> float:
    """The share that the busiest partition gets if no record is picked above the others.

    share = the partition's rows / all rows, for the largest one if large partitions are met more often
    """
    cardinality, entity, viewpoint = counts.cardinality, collection.entity, counts.viewpoint(records)
    matches = key_matches(collection.partition)
    if records.new:  # New records all belong to the present, so time does not spread them.
        matches = frozenset(match for match in matches if not _follows_the_clock(match))
    sizes, all_rows = cardinality.group(entity, matches), max(cardinality.records(entity), 1)
    rows = sizes.mean
    if cardinality.group(entity, matches, viewpoint).mean > _NOTICEABLY * sizes.mean:
        rows = sizes.worst(among=all_rows / (sizes.mean or 1))
    share = rows / all_rows
    ref = records.shortest.link
    if ref and (ref, "any") in viewpoint.through:  # A parent is reached as often as it has children.
        children = cardinality.family(ref.inverse).worst(cardinality.records(ref.target))
        share = max(share, children / max(cardinality.records(ref.source), 1))
    return min(share, 1)


def _follows_the_clock(match: Match) -> bool:
    if match.path.refs or match.share is not None:
        return False
    kind, source = match.path.field.type.name, match.path.field.source
    if isinstance(source, fields.Sequence) and kind in ("date", "timestamp"):
        return True
    return kind == "timestamp" and not match.equal
