"""Fits a run into an account's limit on total throughput, by having its containers share that of a database.

Layouts take turns, and each is wholly in one database. All the databases have the same throughput, so every
layout has the same at its disposal.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from harness.backends.cosmos.request_units import PARTITION_RU
from harness.backends.cosmos.settings import Throughput
from harness.errors import BadInput
from harness.plan.steps import LayoutPlan

_MOST_CONTAINERS = 25  # that can share a database's throughput
_RAISE_IT = "Raise the limit (in the portal, under Account Throughput)"


@dataclass(frozen=True)
class Sharing:
    throughput: Throughput  # of each database
    database_of: dict[str, int]  # by layout, from 0

    def notice(self, limit: int) -> str:
        databases = len(set(self.database_of.values()))
        where = "one database" if databases == 1 else f"each of {databases} databases"
        return (
            f"The account is limited to {limit:,} RU/s, so the run's containers shared "
            f"{self.throughput.kind} {self.throughput.ru_per_s:,} RU/s in {where}. "
            "Every layout had that much in its turn. Sharing changes no charge, but it may change latency."
        )


def share(plans: Sequence[LayoutPlan], wanted: Throughput, limit: int, free: int) -> Sharing:
    """`free` is the RU/s that the limit leaves in each region. Raises BadInput if that is too little."""
    assert wanted.ru_per_s
    limited = f"The account is limited to {limit:,} RU/s in total, which leaves {max(free, 0):,} for this run"
    dedicated = wanted.ru_per_s * sum(len(plan.tables) for plan in plans)
    largest = max(plans, key=lambda plan: len(plan.tables))
    if len(largest.tables) > _MOST_CONTAINERS:
        raise BadInput(
            f"{limited}. It needs {dedicated:,}, since layout `{largest.layout.name}` has more than the "
            f"{_MOST_CONTAINERS} containers that can share throughput. {_RAISE_IT}, "
            "or use a serverless account."
        )
    database_of = _packed(plans)
    databases = len(set(database_of.values()))
    least, step = (1000, 1000) if wanted.kind == "autoscale" else (400, 100)
    # It buys no more than the user agreed to. A second physical partition would change what queries cost.
    each = min(min(free, dedicated) // databases, PARTITION_RU) // step * step
    if each < least:
        manual_fits = wanted.kind == "autoscale" and free >= 400 * databases
        other = ", give ?throughput=manual:1000" if manual_fits else ""
        raise BadInput(
            f"{limited}. It needs {least * databases:,} at the least. {_RAISE_IT}{other}, or free some "
            "throughput: `nosql-harness clean --target URL` removes what earlier runs have left."
        )
    return Sharing(Throughput(wanted.kind, each), database_of)


def _packed(plans: Sequence[LayoutPlan]) -> dict[str, int]:
    """The largest layout first, each into the first database that has room for it."""
    room = [_MOST_CONTAINERS] * len(plans)
    database_of = {}
    for plan in sorted(plans, key=lambda plan: -len(plan.tables)):
        index = next(index for index, left in enumerate(room) if left >= len(plan.tables))
        room[index] -= len(plan.tables)
        database_of[plan.layout.name] = index
    return database_of
