"""How the writes of one operation to one table fall into batches, by the table's `BatchRule`.

    requests = partitions x the mean of `rule.requests(writes to one partition)`

>>> layout = planned(customers, "referenced", cosmos)
>>> addresses, rule = layout.collections["addresses"], layout.batch_rules["addresses"]
>>> rows = RowWrites(addresses, RecordSet(addresses.entity), Work(7.0), Distribution(250), partitions=1)
>>> work = batched([rows], rule, operations=1, coincide=0).work
>>> work.requests, work.charge
(3.0, 1750.0)
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from harness.estimate.distribution import ONE, ZERO, Distribution, total
from harness.forecast.cost_model import Work
from harness.plan.atomicity import partition_source
from harness.plan.batches import BatchRule
from harness.plan.facts import Fact
from harness.plan.record_sets import RecordSet
from harness.study.layouts import Collection

# Rows that scatter over very many partitions share one only by a rare chance, which the count of partitions
# includes. If they fill this share of as many partitions as there are rows, each is taken to be alone.
_ALL_APART = 0.999


@dataclass(frozen=True)
class RowWrites:
    """Rows that one operation writes alike."""

    collection: Collection
    records: RecordSet
    work: Work  # for each
    count: Distribution
    partitions: float  # that they go to, on average
    covered: float = 1  # for a range delete: the rows that each removes
    moved_away: bool = False  # they are the new rows of a move, and are in no batch with the old
    goes_first: bool = False  # they settle a condition, and are in no batch with the writes that wait for it


class Batches(NamedTuple):
    work: Work
    partitions: float
    bytes: float  # of all of them, at worst
    worst: dict[str, float]  # the largest batch that production will see, by `Limit.of`


def batched(writes: list[RowWrites], rule: BatchRule, operations: float, coincide: float) -> Batches:
    """`operations` is how many different ones there can be, which the worst case is taken among.

    `coincide` is the chance that two partition keys which come from different records are the same.
    """
    partitions, in_partition = _by_partition(writes, coincide)
    mean_bytes = _mean_bytes(writes)
    # A mean of less than one row is the chance that there is one.
    requests = partitions * in_partition.expect(lambda n: rule.requests(n, mean_bytes) if n >= 1 else n)
    if partitions > 1 and in_partition.values[-1] <= rule.most_writes:
        requests = max(requests, partitions)
    requests = min(requests, sum(each.count.mean for each in writes))  # A part of a write fills no batch.
    charge = sum(each.count.mean * each.work.charge for each in writes)
    hidden = sum(each.count.mean * each.work.hidden for each in writes)
    charge += requests * max(each.work.per_request for each in writes)
    work = Work(
        charge,
        hidden,
        requests,
        unbacked=_unbacked(writes, in_partition, charge),
        surcharge=requests * max(each.work.surcharge for each in writes),
        conditional=requests * max(each.work.conditional for each in writes),
        in_log=sum(each.count.mean * each.work.in_log for each in writes),
        per_log=max(each.work.per_log for each in writes),
    )

    worst = {"deleted": max(each.covered for each in writes)}
    most_rows = in_partition.worst(operations)
    if most_rows > 1:  # A single row has a limit of its own.
        largest_row = max((each.work.sent or ZERO).worst(operations) for each in writes)
        worst["operations"] = most_rows
        worst["batch"] = largest_row + (min(most_rows, rule.most_writes) - 1) * mean_bytes
    return Batches(work, partitions, most_rows * max(partitions, 1) * mean_bytes, worst)


def _by_partition(writes: list[RowWrites], coincide: float) -> tuple[float, Distribution]:
    """How many partitions are written, and how many writes go to each."""
    by_source: dict[tuple[Fact, ...], float] = defaultdict(float)
    for each in writes:
        source = partition_source(each.collection, each.records)
        by_source[source] = max(by_source[source], each.partitions)
    partitions = 0.0
    for further in sorted(by_source.values(), reverse=True):
        partitions += further * (1 - coincide) ** partitions
    if len(writes) == 1 and partitions >= writes[0].count.mean * _ALL_APART:
        return partitions, ONE if partitions else ZERO
    partitions = max(partitions, 1)
    return partitions, total(each.count for each in writes) * (1 / partitions)


def _mean_bytes(writes: list[RowWrites]) -> float:
    sent = sum((each.work.sent or ZERO).mean * each.count.mean for each in writes)
    return sent / (sum(each.count.mean for each in writes) or 1)


def _unbacked(writes: list[RowWrites], in_partition: Distribution, charge: float) -> dict[str, float]:
    """No measurement backs the charge of a write within a batch, so that share joins the others."""
    share_batched = in_partition.expect(lambda n: n if n >= 2 else 0) / (in_partition.mean or 1)
    shares: dict[str, float] = defaultdict(float)
    for each in writes:
        part = each.count.mean * each.work.charge / (charge or 1)
        for reason, share in each.work.unbacked.items():
            shares[reason] += part * share
        if not each.work.per_request:  # Otherwise the model tells a request from its rows, as measured.
            shares["batch"] += part * (1 - sum(each.work.unbacked.values())) * share_batched
    return dict(shares)
