"""Measures the CPU time that each pattern takes of nodes on this machine.

The time of a mixed turn cannot be shared out, so here a turn has one pattern. It runs flat out, since a
nearly idle server spends most of its time on waking its threads. Turns of plain requests show what a turn
costs by itself, and how much slower the nodes are than the warm ones that the model's constants come from.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import cycle
from statistics import mean

from harness.local.cassandra.handle import require_alive
from harness.run.cluster import Cluster
from harness.run.context import RunContext
from harness.run.cpu_timer import IN_FLIGHT, CpuTimer
from harness.run.measurement import Measurement, ServerMeasurement
from harness.run.mix import Counts, balanced_orders
from harness.run.pacing import fits
from harness.run.rounds import Rounds
from harness.run.turn_result import Pace
from harness.study.patterns import Pattern

_FEWEST = 24  # operations in a turn, if the records last
_MOST = 2048
_ROUNDS = (10, 20)  # as many as leave a mean turn this long:
_TURN_S = 0.06
_SHARE = 0.6  # of the duration, that each layout's turns take
_MOST_CHANGE = 0.25  # of an entity's records, that may be added or removed where that changes what reads find
_RACES = 0.02  # for each operation, above which fewer are sent at once
_WARM = 0.1  # the compiler's share of the nodes' CPU
_WARM_UP = 3  # at most, as a multiple of the duration
_MOST_WARM_UP_S = 240
_GRACE_S = 120
_LEAST_NET = 0.25  # of a turn's time. The cost of a turn itself is only known on average.


@dataclass
class _PatternTurns:
    """How one pattern is sent, to every layout alike."""

    most: int  # operations in a turn, so that the records last
    operations: int
    users: int = IN_FLIGHT
    # By layout, for one operation of the latest turn:
    requests: dict[str, float] = field(default_factory=dict)
    seconds: dict[str, float] = field(default_factory=dict)
    cpu_ms: dict[str, float] = field(default_factory=dict)
    races: dict[str, float] = field(default_factory=dict)


class CpuRounds:
    def __init__(self, context: RunContext, rounds: Rounds, cluster: Cluster) -> None:
        self.made = Counts()
        self._context = context
        self._patterns = context.study.patterns
        self._rounds = rounds
        self._timer = CpuTimer(cluster.nodes, cluster.servers.references(context.job.run))
        wanted = _SHARE * context.job.duration_s / _TURN_S / len(self._patterns)
        self._orders = balanced_orders(list(rounds.layouts), min(max(wanted, _ROUNDS[0]), _ROUNDS[1]))
        self._first_look = len(balanced_orders(list(rounds.layouts), _ROUNDS[0]))
        self._turns = {}
        for name, pattern in self._patterns.items():
            most = self._most(pattern)
            self._turns[name] = _PatternTurns(most, min(_FEWEST, most))

    @property
    def reserve(self) -> Counts:
        """The operations that `measure` will make."""
        return Counts({name: each.operations * len(self._orders) for name, each in self._turns.items()})

    def _most(self, pattern: Pattern) -> int:
        most, rounds = _MOST, len(self._orders)
        if _changes_what_reads_find(pattern, self._context):
            most = min(
                max(round(_MOST_CHANGE * self._context.dataset.count(pattern.entity) / rounds), 4), most
            )
        # The warm-up and the rounds for latency need their records too.
        while (pattern.kind == "create" or _deletes(pattern)) and most > 1:
            if fits(self._context, Counts({pattern.name: 3 * most * rounds})):
                break
            most //= 2
        return most

    def warm_up(self, progress: Callable[[int, int], None]) -> None:
        """Until the JVMs have compiled what they use, or time is up. It also sizes the turns."""
        began, most_s = time.monotonic(), min(_WARM_UP * self._context.job.duration_s, _MOST_WARM_UP_S)
        for number, order in enumerate(cycle(self._orders)):
            before = self._timer.clock.read()
            self._timer.slowness()
            for name, turns in self._turns.items():
                # Where records are scarce, a pattern soon leaves the warm-up to the others.
                if turns.most == _MOST or self.made[name] < turns.most * len(self._orders) / 4:
                    self._pattern_round(name, order)
                    if max(turns.races.values()) > _RACES:
                        turns.users = max(min(turns.users, turns.operations) // 4, 1)
            self._size_turns()
            spent = self._timer.clock.read().since(before)
            passed_s = time.monotonic() - began
            if number and (spent.compiling < _WARM * sum(spent) or passed_s > most_s):
                return
            progress(int(passed_s), math.ceil(most_s))

    def _size_turns(self) -> None:
        """A round's time goes mostly to the patterns that make up most of the work."""
        weights = {
            name: math.sqrt(self._patterns[name].rate * mean(turns.cpu_ms.values()))
            for name, turns in self._turns.items()
        }
        round_s = _SHARE * self._context.job.duration_s / len(self._orders)
        for name, turns in self._turns.items():
            each_s = max(turns.seconds.values())
            fewest = min(_FEWEST, math.ceil(2 * _TURN_S / each_s))  # One slow operation fills a turn.
            fitting = round(round_s * weights[name] / sum(weights.values()) / each_s)
            turns.operations = min(max(fitting, fewest), turns.most)

    def measure(
        self, result: Measurement, after_round: Callable[[int, int], None], is_settled: Callable[[], bool]
    ) -> None:
        """Nothing is kept of a round unless every layout finishes it."""
        gross_ms: dict[tuple[str, str], list[float]] = defaultdict(list)
        overhead_ms: dict[str, list[float]] = defaultdict(list)
        self._timer.note_idle_use()
        began = self._timer.clock.read()
        for done, order in enumerate(self._orders, 1):
            slowness = self._timer.slowness()
            for name, turns in self._turns.items():
                self._pattern_round(name, order)
                writes = self._patterns[name].kind != "read"
                requests = round(turns.operations * mean(turns.requests.values()))
                overhead = self._timer.overhead_ms(writes, requests, turns.users, slowness[writes])
                overhead_ms[name].append(overhead / turns.operations)
            require_alive(self._context.job.nodes)

            result.servers = servers = result.servers or ServerMeasurement()
            for name, turns in self._turns.items():
                servers.slowness.setdefault(name, []).append(slowness[self._patterns[name].kind != "read"])
                overhead = max(mean(overhead_ms[name]), 0)
                for layout, cpu_ms in turns.cpu_ms.items():
                    gross_ms[layout, name].append(cpu_ms)
                    net_ms = [max(each - overhead, _LEAST_NET * each) for each in gross_ms[layout, name]]
                    result.layouts[layout].server_cpu_ms[name] = net_ms
            spent = self._timer.clock.read().since(began)
            servers.with_garbage = 1 + spent.collecting / spent.serving
            servers.compiling = spent.compiling / sum(spent)
            after_round(done, len(self._orders))
            if self._context.job.may_stop and done == self._first_look < len(self._orders) and is_settled():
                result.settings.settled = True
                return

    def _pattern_round(self, name: str, order: list[str]) -> None:
        turns = self._turns[name]
        self._rounds.generate(Counts({name: turns.operations}))
        self.made[name] += turns.operations
        for layout in order:
            # Every layout has as many requests in flight, since the more there are, the less each costs.
            at_once = max(turns.requests.get(layout, 1) / self._stages(layout, name), 1)
            users = max(min(turns.users, round(IN_FLIGHT / at_once)), self._context.job.workers)
            with self._timer.timing() as timed:
                turn = self._rounds.take_turn(layout, Pace(users=users, grace_s=_GRACE_S))
            usage, operations = turn.usage[name], turns.operations
            # A run's few records are fought over far more than production's.
            clean = 1 - usage.wasted_charge / usage.charge if usage.conflicts and usage.charge else 1
            turns.cpu_ms[layout] = timed.cpu_ms * max(clean, _LEAST_NET) / operations
            turns.requests[layout], turns.seconds[layout] = (
                usage.requests / operations,
                turn.seconds / operations,
            )
            turns.races[layout] = usage.conflicts / operations

    def _stages(self, layout: str, pattern: str) -> int:
        plan = self._context.plans[layout].plans.get(pattern)
        phases = (plan.inline, plan.deferred) if plan else ()
        rechecks = bool(plan and plan.rechecks)
        return max(sum(len(phase.stages) + bool(phase.writes) for phase in phases) + rechecks, 1)


def _deletes(pattern: Pattern) -> bool:
    return any(change.kind == "delete" for change in pattern.changes)


def _changes_what_reads_find(pattern: Pattern, context: RunContext) -> bool:
    """A new record with no parent does not, unless some read takes all records that are like it."""
    if pattern.kind != "create":
        return _deletes(pattern)
    entity = pattern.entity
    reads = (
        each for each in context.study.patterns.values() if each.kind == "read" and each.entity is entity
    )
    return bool(entity.refs) or not all(
        read.selection.limit or any(set(unique) <= set(map(str, read.by)) for unique in entity.unique)
        for read in reads
    )
