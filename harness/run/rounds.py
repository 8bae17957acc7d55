"""Runs a round on every layout in turn, and keeps what a measured one showed."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import asdict

from locust.runners import MasterRunner

from harness.errors import RequestFailed, TargetFailed
from harness.increments import Ledger
from harness.run.context import RunContext
from harness.run.histogram import Histogram
from harness.run.hotkeys import Traffic
from harness.run.measurement import LayoutMeasurement, RoundFigures, Spread, Usage
from harness.run.messages import listen
from harness.run.mix import Counts
from harness.run.orders import GenerateRound, RunTurn
from harness.run.recorder import RunTotals
from harness.run.scheduler import TaskScheduler
from harness.run.turn_result import Pace, TurnResult

_SHORTEST_STALL_S = 0.02
_BAD_TURNS = 3  # in a row, after which the target counts as failed


class Rounds:
    def __init__(
        self,
        runner: MasterRunner,
        scheduler: TaskScheduler,
        context: RunContext,
        layouts: dict[str, LayoutMeasurement],
        live: RunTotals,
        verify_data: Callable[[], None],
    ) -> None:
        """`live` is kept at the sum of all measured operations, at most a second behind.

        `verify_data` raises if the run's tables have gone from the target.
        """
        self.layouts = layouts
        self.ledgers: dict[str, Ledger] = defaultdict(Ledger)  # by layout, with the warm-up
        self._scheduler = scheduler
        self._context = context
        self._live = live
        self._verify_data = verify_data
        self._skip: list[dict[str, int]] = []
        self._measuring = False
        self._turn = RunTotals()
        self._usual_s: dict[str, float] = defaultdict(lambda: math.inf)  # p90 of each layout's best turn
        self._behind_s: dict[str, float] = defaultdict(float)
        self._recent: deque[Usage] = deque(maxlen=_BAD_TURNS)
        self._traffic: dict[str, dict[str, Traffic]] = defaultdict(lambda: defaultdict(Traffic))
        listen(runner, RunTotals, self._on_report)

    def skip(self, rounds: Sequence[dict[str, int]]) -> None:
        """Note rounds that the master drew by itself."""
        self._skip += rounds

    def run(
        self, counts: Counts, pace: Pace, order: Sequence[str], weights: dict[str, float] | None = None
    ) -> dict[str, TurnResult]:
        self.generate(counts)
        return {layout: self.take_turn(layout, pace, weights) for layout in order}

    def generate(self, counts: Counts, only_for: str | None = None) -> None:
        self._scheduler.ask(GenerateRound(skip=self._skip, counts=counts, only_for=only_for))
        self._skip = []

    def measure(self, counts: Counts, pace: Pace, order: Sequence[str], weights: dict[str, float]) -> None:
        """Nothing is kept unless every layout finishes the round."""
        self._measuring = True
        results = self.run(counts, pace, order, weights)
        self._measuring = False
        for name, result in results.items():
            layout, tables = self.layouts[name], self._traffic[name]
            layout.seconds += result.seconds
            layout.busiest = max(layout.busiest, result.busiest)
            layout.lag.add(result.lag)
            for pattern, usage in result.usage.items():
                layout.patterns[pattern].add(usage)
                service, latency = _spread(usage.succeeded.service), _spread(usage.succeeded.latency)
                layout.patterns[pattern].rounds.append(
                    RoundFigures(
                        usage.operations, round(usage.charge - usage.wasted_charge, 4), service, latency
                    )
                )
            for reply in result.replies:
                layout.cpu_s += reply.cpu_s
                for table, traffic in reply.traffic.items():
                    tables[table].add(traffic)
            layout.hottest = {table: traffic.hottest() for table, traffic in tables.items()}

    def _on_report(self, _worker: str, delta: RunTotals) -> None:
        self._turn.add(delta)
        if self._measuring:
            self._live.add(delta)

    def take_turn(
        self, layout: str, pace: Pace, weights: dict[str, float] | None = None, may_overload: bool = False
    ) -> TurnResult:
        """Sends the layout the round that was generated last."""
        self._turn = turn = RunTotals()
        behind_s = self._behind_s[layout] if self._measuring else 0
        task = RunTurn(layout=layout, behind_s=behind_s, weights=weights or {}, **asdict(pace))
        replies = self._scheduler.ask(task)
        for reply in replies:
            self.ledgers[layout].add(reply.increments)
            if reply.failure:
                self._verify_data()
                raise TargetFailed(f"{layout}: {reply.failure.message}")
        patterns = self._context.study.patterns
        lag = turn.lag.get(layout, Histogram())
        result = TurnResult({name: turn.of(layout, name) for name in patterns}, lag, replies)
        if may_overload:
            return result
        self._note_lost_writes(self.layouts[layout], result)
        if result.total.errors.keys() & {"not_found", "rejected"}:
            self._verify_data()
        self._watch_target(result.total)
        self._carry_stall(layout, result, pace)
        return result

    def _note_lost_writes(self, layout: LayoutMeasurement, result: TurnResult) -> None:
        for name, usage in result.usage.items():
            if self._context.study.patterns[name].kind != "read":
                layout.lost_writes += usage.failures + usage.never_started
                if usage.errors and not layout.first_write_error:
                    layout.first_write_error = f"`{next(iter(usage.errors))}`, in {name}"

    def _carry_stall(self, layout: str, result: TurnResult, pace: Pace) -> None:
        """Has the layout's next turn start behind its schedule, by as long as a stall outlasted this one.

        Nothing is due while a turn waits for its last answers, but real callers would have kept arriving.
        Without this, short rounds would hide about half of every stall.
        """
        total = result.total
        if total.succeeded.service.count:
            self._usual_s[layout] = min(self._usual_s[layout], total.succeeded.service.estimate(0.9) / 1e6)
        usual_s, overrun_s = self._usual_s[layout], min(reply.overrun_s for reply in result.replies)
        stalled = self._measuring and overrun_s > 3 * usual_s + _SHORTEST_STALL_S
        self._behind_s[layout] = min(overrun_s - usual_s, pace.grace_s / 2) if stalled else 0.0

    def _watch_target(self, turn: Usage) -> None:
        """Failures that are a layout's own fault are results. A target that keeps failing ends the run."""
        transient = sum(count for kind, count in turn.errors.items() if RequestFailed(kind, "").transient)
        if transient * 2 <= turn.operations:
            self._recent.clear()
            return
        self._recent.append(turn)
        if len(self._recent) == _BAD_TURNS:
            failures = sum(usage.failures for usage in self._recent)
            operations = sum(usage.operations for usage in self._recent)
            kind = max(turn.errors, key=turn.errors.__getitem__)
            raise TargetFailed(
                f"The target keeps failing: {failures:,} of the last {operations:,} operations failed "
                f"({kind}). {turn.examples[kind]}"
            )


def _spread(times: Histogram) -> Spread | None:
    mean = times.mean_us
    if mean is None:
        return None
    return Spread(round(mean, 1), round(times.estimate(0.5), 1), round(times.estimate(0.9), 1))
