"""Measures the CPU time that each pattern takes of nodes on this machine.

The time of a mixed turn cannot be shared out, so here a turn has one pattern. It runs flat out, since a
nearly idle server spends most of its time on waking its threads. A turn of plain requests beside them shows
how much slower the nodes are than warm ones on the cores that the model's constants come from.
"""

import math
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import cycle

import gevent

from harness.backends.cluster import Reference
from harness.errors import RequestFailed
from harness.local.cassandra.handle import CpuClock, require_alive
from harness.run.cluster import Cluster
from harness.run.context import RunContext
from harness.run.measurement import Measurement, ServerMeasurement
from harness.run.mix import Counts, turn_orders
from harness.run.pacing import fits
from harness.run.rounds import Pace, Rounds
from harness.study.patterns import Pattern

_IN_FLIGHT = 32  # requests, under every layout: the more there are, the less each costs
_FEWEST = 4  # operations in a turn
_FIRST = 16
_SHARE = 0.6  # of the duration, that each layout's turns take
_ROUNDS_OF_S = 4  # The rounds are as many as those of a run this long: about 20.
_MOST_CHANGE = 0.25  # of an entity's records, that may be added or removed where that changes what reads find
_RACES = 0.02  # for each operation, above which fewer are sent at once
_WARM = 0.1  # the compiler's share of the nodes' CPU
_WARM_UP = 3  # at most, as a multiple of the duration
_MOST_WARM_UP_S = 240
_GRACE_S = 120


@dataclass
class _Turns:
    """How one pattern is sent, to every layout alike."""

    most: int  # operations in a turn, so that the records last
    operations: int = _FIRST
    users: int = _IN_FLIGHT
    widths: dict[str, float] = field(default_factory=dict)  # by layout: the requests that one sends at once
    seconds: float = 0  # for one operation, under the slowest layout
    cpu_ms: float = 0  # and its mean over the layouts


class CpuRounds:
    def __init__(self, context: RunContext, rounds: Rounds, cluster: Cluster) -> None:
        self.made = Counts()
        self._context = context
        self._rounds = rounds
        self._references = cluster.servers.references(context.job.run)
        self._clock = CpuClock(cluster.nodes)
        self._orders = turn_orders(list(rounds.layouts), min(context.job.duration_s, _ROUNDS_OF_S))
        self._turns = {name: _Turns(self._most(pattern)) for name, pattern in context.study.patterns.items()}

    @property
    def reserve(self) -> Counts:
        """The operations that `measure` will make."""
        return Counts({name: each.operations * len(self._orders) for name, each in self._turns.items()})

    def _most(self, pattern: Pattern) -> int:
        """The warm-up may make as many again, and the rounds for latency need theirs too."""
        most, rounds = 4096, len(self._orders)
        if _changes_what_reads_find(pattern, self._context):
            most = round(_MOST_CHANGE * self._context.dataset.count(pattern.entity) / rounds)
        while pattern.kind != "read" and most > _FEWEST and not self._lasts(pattern, 3 * most * rounds):
            most //= 4
        return max(most, _FEWEST) if most > _FEWEST or self._lasts(pattern, 3 * _FEWEST * rounds) else 1

    def _lasts(self, pattern: Pattern, operations: int) -> bool:
        return pattern.kind == "update" or fits(self._context, Counts({pattern.name: operations}))

    def warm_up(self) -> None:
        """Until the JVMs have compiled what they use, or time is up. It also sizes the turns."""
        deadline = time.monotonic() + min(_WARM_UP * self._context.job.duration_s, _MOST_WARM_UP_S)
        for number, order in enumerate(cycle(self._orders)):
            before = self._clock.read()
            for name, turns in self._turns.items():
                turns.operations = min(turns.operations, turns.most)
                # Where records are scarce, a pattern soon leaves the warm-up to the others.
                if self.made[name] < turns.most * len(self._orders) / 4 or turns.most > 1000:
                    self._pattern_round(name, order, adapt=True)
            self._size_turns()
            spent = self._clock.read().since(before)
            if number and (spent.compiling < _WARM * sum(spent) or time.monotonic() > deadline):
                return

    def _size_turns(self) -> None:
        """A round's time goes mostly to the patterns that make up most of the work."""
        patterns = self._context.study.patterns
        weights = {name: math.sqrt(patterns[name].rate * each.cpu_ms) for name, each in self._turns.items()}
        round_s = _SHARE * self._context.job.duration_s / len(self._orders)
        for name, turns in self._turns.items():
            seconds = round_s * weights[name] / (sum(weights.values()) or 1)
            turns.operations = min(max(round(seconds / (turns.seconds or 1)), _FEWEST), turns.most)

    def measure(self, result: Measurement, after_round: Callable[[int, int], None]) -> None:
        """Nothing is kept of a round unless every layout finishes it."""
        began = self._clock.read()
        for done, order in enumerate(self._orders, 1):
            found = {name: self._pattern_round(name, order) for name in self._turns}
            require_alive(self._context.job.nodes)
            result.servers = servers = result.servers or ServerMeasurement()
            for name, (cpu_ms, slowness) in found.items():
                servers.slowness.setdefault(name, []).append(slowness)
                for layout, each in cpu_ms.items():
                    self._rounds.layouts[layout].server_cpu_ms.setdefault(name, []).append(each)
            spent = self._clock.read().since(began)
            servers.with_garbage = 1 + spent.collecting / spent.serving
            servers.compiling = spent.compiling / sum(spent)
            after_round(done, len(self._orders))

    def _pattern_round(
        self, name: str, order: list[str], adapt: bool = False
    ) -> tuple[dict[str, float], float]:
        """Each layout's milliseconds for an operation, and how slow the nodes were."""
        turns, counts = self._turns[name], Counts({name: self._turns[name].operations})
        users = min(turns.users, turns.operations)
        self._rounds.generate(counts)
        self._clock.find_threads()
        self.made += counts
        cpu_ms, seconds, races = {}, 0.0, 0.0
        for layout in order:
            before = self._clock.read_when_quiet()
            its_users = min(users, round(_IN_FLIGHT / turns.widths.get(layout, 1)))
            pace = Pace(users=max(its_users, self._context.job.workers), grace_s=_GRACE_S)
            turn = self._rounds.take_turn(layout, pace)
            spent_ms, usage = self._clock.read_when_quiet().since(before).serving * 1000, turn.usage[name]
            if adapt:
                turns.widths[layout] = max(usage.requests / turns.operations / self._stages(layout, name), 1)
            # A run's few records are fought over far more than production's.
            clean = 1 - usage.wasted_charge / usage.charge if usage.conflicts and usage.charge else 1
            cpu_ms[layout] = spent_ms * clean / max(usage.operations, 1)
            seconds, races = max(seconds, turn.seconds), max(races, usage.conflicts / turns.operations)
        if adapt:
            turns.seconds, turns.cpu_ms = seconds / turns.operations, statistics.mean(cpu_ms.values())
            turns.users = max(users // 4, 1) if races > _RACES else turns.users
        reference = self._references[self._context.study.patterns[name].kind != "read"]
        return cpu_ms, self._slowness(reference, turns.operations * statistics.mean(cpu_ms.values()), users)

    def _stages(self, layout: str, pattern: str) -> int:
        plan = self._context.plans[layout].plans.get(pattern)
        phases = (plan.inline, plan.deferred) if plan else ()
        return max(sum(len(phase.stages) + bool(phase.writes) for phase in phases), 1)

    def _slowness(self, reference: Reference, work_ms: float, users: int) -> float:
        """In a turn of about as much work, since a short turn costs more for each request."""
        requests = min(max(round(work_ms / reference.cpu_ms / 2), _FEWEST), 1000)
        slots = iter(range(requests))

        def user() -> None:
            for _ in slots:
                with suppress(RequestFailed):  # The patterns' own failures tell what is wrong.
                    reference.send()

        before = self._clock.read()
        gevent.joinall([gevent.spawn(user) for _ in range(users)], raise_error=True)
        return self._clock.read_when_quiet().since(before).serving * 1000 / requests / reference.cpu_ms


def _changes_what_reads_find(pattern: Pattern, context: RunContext) -> bool:
    """A new record with no parent does not, unless some read takes all records that are like it."""
    if pattern.kind != "create":
        return pattern.kind == "delete"
    entity = pattern.entity
    reads = (
        each for each in context.study.patterns.values() if each.kind == "read" and each.entity is entity
    )
    return bool(entity.refs) or not all(
        read.selection.limit or any(set(unique) <= set(map(str, read.by)) for unique in entity.unique)
        for read in reads
    )
