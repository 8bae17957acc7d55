"""The known remedies for a partition that is too large, too busy or full of tombstones.

Each is tried in the mildest dose that helps as much as the strongest: the widest bucket, the fewest shards.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence

from harness.estimate.estimator import TODAY, estimator_of
from harness.forecast.model import Breach
from harness.study.entities import Path
from harness.study.model import Study
from harness.suggest.candidate import Candidate, StudyPart
from harness.suggest.choices import (
    Bucketed,
    Capped,
    Choices,
    Cure,
    Sharded,
    ShardedCounter,
    Subdivide,
    added_to,
)
from harness.suggest.drafting import Draft
from harness.suggest.needs import Need, TableKey, distinguishing, hierarchy_of

_WIDTHS = ("12mo", "3mo", "1mo", "1w", "1d", "6h", "1h", "10m", "1m")
_WIDTHS_OF_DATES = _WIDTHS[:5]
_SHARDS = tuple(2**power for power in range(1, 10))
_CURABLE = ("large_partition", "hot_partition", "tombstones")


class Cures:
    def __init__(self, study: Study, needs: list[Need], costed: Callable[..., Candidate | None]) -> None:
        self._study = study
        self._needs = needs
        self._costed = costed
        self._known: dict[
            tuple[TableKey, bool, frozenset[str]], Choices
        ] = {}  # what helped such faults before

    def applied(self, candidate: Candidate, *, for_warnings: bool) -> Candidate:
        """For the hard limits that it passes or grows towards, or for all that it is warned of too."""
        hosts = {table.spec.get("in") for table in candidate.drafts}
        ailing = {
            table.key: table
            for table in candidate.drafts
            if not ("in" in table.spec or table.name in hosts)
            and any(_faults(candidate, table, for_warnings))
        }
        choices = candidate.choices
        for table in ailing.values():
            choices = self._cured(choices, self._part_for(candidate, table), table, for_warnings)
        return (
            candidate if choices == candidate.choices else self._costed(choices, candidate.part) or candidate
        )

    def _part_for(self, candidate: Candidate, table: Draft) -> StudyPart:
        """The patterns that use the table, and those that add or remove its records' parents."""
        names, lineage = _names(candidate, table), table.key.entity.lineage
        patterns = (
            name
            for name, plan in candidate.plan.plans.items()
            if names.intersection(plan.tables)
            or (plan.pattern.kind != "read" and plan.pattern.entity in lineage)
        )
        return candidate.part_around(patterns, lineage)

    def _cured(self, choices: Choices, part: StudyPart, table: Draft, for_warnings: bool) -> Choices:
        key, ailing = table.key, self._costed(choices, part)
        if not ailing:
            return choices
        others = tuple(each for each in choices if not (isinstance(each, Cure) and each.key == key))

        def faults(cures: Choices) -> tuple[float, ...]:
            candidate = self._costed((*others, *cures), part)
            return _faults(candidate, table, for_warnings) if candidate else (float("inf"),)

        # A read of all shards would cross the same tombstones, only in more pages.
        may_shard = any(breach.kind != "tombstones" for breach in _breaches(ailing, table))
        ailment = key, for_warnings, frozenset(breach.limit for breach in _breaches(ailing, table))
        known = self._known.get(ailment)
        is_enough = known is not None and (not known or faults(known) < _faults(ailing, table, for_warnings))
        remedies = [known or ()] if is_enough else list(self._remedies(key, faults, may_shard))
        tried = [(cures, each) for cures in remedies if (each := self._costed((*others, *cures), part))]
        cures, best = min(
            [((), ailing), *tried], key=lambda each: (_faults(each[1], table, for_warnings), each[1].rank)
        )
        self._known[ailment] = cures
        return choices if best is ailing else (*others, *cures)

    def _remedies(
        self, key: TableKey, faults: Callable[[Choices], tuple[float, ...]], may_shard: bool
    ) -> Iterator[Choices]:
        def mildest(doses: Sequence[Choices]) -> Choices:
            least = faults(doses[-1])
            return doses[bisect_left(doses, True, hi=len(doses) - 1, key=lambda dose: faults(dose) <= least)]

        entity, time = key.entity, self._creation_time(key)
        shards = (
            [(Sharded(entity, key, count),) for count in _SHARDS] if may_shard and distinguishing(key) else []
        )
        if hierarchy_of(key, self._needs):
            yield (Subdivide(entity, key),)
        if shards:
            yield mildest(shards)
        if not distinguishing(key) and added_to(self._study, entity):
            yield mildest([(ShardedCounter(entity, key, count),) for count in _SHARDS])
        reads = [need for need in self._needs if need.key == key and need.reads]
        if key.order and reads and all(need.selection.limit and not need.pattern.span for need in reads):
            yield (Capped(entity, key, max(need.selection.limit or 0 for need in reads)),)
        if time:
            widths = _WIDTHS_OF_DATES if time.field.type.name == "date" else _WIDTHS
            buckets = [(Bucketed(entity, key, time, every),) for every in widths]
            yield (bucket := mildest(buckets))
            if shards and any(faults(bucket)):  # No bucket spreads the load, which all goes to the newest.
                fewest = mildest([(*buckets[-1], *each) for each in shards])[-1]
                yield mildest([(*each, fewest) for each in buckets])

    def _creation_time(self, key: TableKey) -> Path | None:
        """That which the rows are ordered by, if there are several."""
        values = estimator_of(self._study).at(TODAY).values
        own = [Path(key.entity, (), name) for name in key.entity.fields]
        return next(
            (
                path
                for path in (*(sort.path for sort in key.order), *own)
                if path.field.type.name in ("date", "timestamp", "timeuuid")
                and path not in key.partition
                and values.follows_creation(path)
            ),
            None,
        )


def _names(candidate: Candidate, table: Draft) -> set[str]:
    """Of the tables with its key, since a cure may rename it or split it."""
    names = {each.name for each in candidate.drafts if each.key == table.key}
    return names | {f"{name}_counts" for name in names}  # Cassandra keeps counters in a table of their own.


def _breaches(candidate: Candidate, table: Draft) -> list[Breach]:
    names = _names(candidate, table)

    def is_of_table(breach: Breach) -> bool:
        plan = candidate.plan.plans.get(breach.subject) if breach.kind == "tombstones" else None
        of_a_read = plan and any(query.table in names for query in plan.queries)
        return breach.kind in _CURABLE and bool(breach.subject in names or of_a_read)

    return list(filter(is_of_table, candidate.breaches))


def _faults(candidate: Candidate, table: Draft, with_warnings: bool) -> tuple[int, int]:
    """How many limits the table breaks, and how many lesser faults it has."""
    found = _breaches(candidate, table)
    lesser = [each for each in found if with_warnings or (each.when == "later" and not each.by_rates)]
    return sum(each.disqualifies for each in found), sum(not each.disqualifies for each in lesser)
