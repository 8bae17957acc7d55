"""Chooses the scenarios of a what-if, and finds where the winner changes.

There is no time for every combination of six controls, so the likeliest questions come first:

1. each control at its first stop, alone and with one other. These are worked out however long it takes;
2. each control alone, at its other stops;
3. the turning points between those stops, by bisection;
4. two controls at once, then three, and so on, until the time or the page's room is used up.
"""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import combinations, product
from typing import Any

from harness.analysis.design import Design
from harness.analysis.explanation import modelled_verdict
from harness.analysis.production import Production
from harness.analysis.scenario_model import ScenarioModel
from harness.analysis.verdict import Verdict
from harness.analysis.what_if import Control, TurningPoint, WhatIf, WhatIfPoint
from harness.errors import BadInput
from harness.forecast.prices import Prices
from harness.forecast.scenario import Scenario, counted_entities, grows_by_rates
from harness.garbage import collector_paused

# The likeliest first.
_STOPS: dict[Control, list[float]] = {
    "traffic": [10, 3, 100, 0.1],
    "writes": [10, 3, 0.1],
    "data": [10, 3, 100],
    "peak": [3, 1, 10, 2],
    "regions": [3, 1, 2, 5],
    "year": [3, 1, 5],
}
_ROOM = 1_200_000  # bytes of a page, by an estimate. The page itself checks that it stays under 2 MB
_ROW_BYTES = 150  # for one layout's figures in one scenario
_POINT_BYTES = 300


def seconds_after(run_s: float) -> float:
    """The time for a run's what-if: a second, but less after a very short run and more after a long one."""
    return min(run_s / 5, max(run_s / 30, 1), 5)


def own_value(control: Control, prices: Prices) -> float:
    """The study's."""
    return {"peak": prices.busiest, "regions": prices.regions, "year": 0}.get(control, 1)


def explore(
    model: ScenarioModel, designs: dict[str, Design], product: str, seconds: float, winner: str | None = None
) -> WhatIf:
    """`designs` are the study's own. The run's `winner` is followed where the model ranks no layout."""
    study = model.plan.study
    if len(designs) == 1:  # It has no rival, but can still pass a limit.
        [winner] = designs
    explorer = _Explorer(model, designs, product, seconds)
    with collector_paused():  # The estimates are kept for the next scenario.
        turning_points = explorer.explore(winner)
        # This moves all that was made to the oldest generation, so that it is not searched at once.
        gc.freeze()
        gc.unfreeze()
    return WhatIf(
        points=list(explorer.points.values()),
        leader=explorer.leader,
        turning_points=turning_points,
        counted=[entity.name for entity in counted_entities(study)],
        grows_by_rates=grows_by_rates(study),
        goes_by_scale=not any(entity.production for entity in study.entities.values()),
        limitations=sorted(model.plan.rules.limitations),
    )


class _Explorer:
    def __init__(
        self, model: ScenarioModel, designs: dict[str, Design], product: str, seconds: float
    ) -> None:
        self.points: dict[Scenario, WhatIfPoint] = {}
        self.leader: str | None = None  # today
        self._model = model
        self._designs = designs
        self._product = product
        self._seconds = seconds
        self._deadline = 0.0
        self._texts: set[str] = set()  # A page holds each only once.
        self._bytes = 0
        self._point = cache(self._work_out)
        self._stops = {control: stops for control in _STOPS if (stops := self._stops_of(control))}

    def explore(self, winner: str | None) -> list[TurningPoint]:
        began = time.process_time()
        today = self._keep(self._point(Scenario()))
        for moved in (1, 2):
            for scenario in self._scenarios(moved, rank=0):
                self._keep(self._point(scenario))
        # The turning points matter most, so they get their time however long a large study has taken so far.
        self._deadline = time.process_time() + self._seconds
        self._add_while_there_is_time(moved=1)
        self.leader = _leader(today.verdict) or (None if winner in today.verdict.disqualified else winner)
        turning_points = [each for control in self._stops for each in self._turning_points(control)]
        self._deadline = began + self._seconds
        for turn in turning_points:
            turn.tied_from = self._tied_from(turn)
        for moved in range(2, len(self._stops) + 1):
            self._add_while_there_is_time(moved)
        return turning_points

    def _stops_of(self, control: Control) -> list[float]:
        patterns = self._model.plan.study.patterns.values()
        if control == "writes" and len({pattern.kind == "read" for pattern in patterns}) == 1:
            return []  # With only reads, or only writes, their share cannot change.
        own = own_value(control, self._model.prices)
        stops = sorted(_STOPS[control], key=lambda stop: stop < own)
        return [stop for stop in stops if stop != own and self._is_possible(Scenario.moved(control, stop))]

    def _is_possible(self, scenario: Scenario) -> bool:
        """A serverless account has one region, and a consistency level may need the replicas of several."""
        model = self._model
        with suppress(BadInput):
            prices = scenario.prices(model.prices)
            if prices.regions < model.prices.regions and any(each.cluster for each in self._designs.values()):
                model.backend.require_replicas(model.plan.study, model.backend.name, None, prices)
            return True
        return False

    def _scenarios(self, moved: int, rank: int) -> Iterator[Scenario]:
        """Those that move so many controls, of which the furthest is at its stop of that rank."""
        for controls in combinations(self._stops, moved):
            for stops in product(*(list(enumerate(self._stops[each][: rank + 1])) for each in controls)):
                if max(its_rank for its_rank, _ in stops) == rank:
                    values: dict[str, Any] = {c: stop for c, (_, stop) in zip(controls, stops, strict=True)}
                    yield Scenario(**values)

    @property
    def _has_time(self) -> bool:
        return time.process_time() < self._deadline and self._bytes < _ROOM

    def _add_while_there_is_time(self, moved: int) -> None:
        for rank in range(max(map(len, self._stops.values()))):
            # Another peak or other regions need no new estimates, and so take a fraction of the time.
            for scenario in sorted(self._scenarios(moved, rank), key=lambda s: not (s.peak or s.regions)):
                if not self._has_time:
                    return
                self._keep(self._point(scenario))

    def _work_out(self, scenario: Scenario) -> WhatIfPoint:
        designs, prices = {}, scenario.prices(self._model.prices)
        for name, design in self._designs.items():
            _, (forecast, cluster) = self._model.forecasts(name, scenario)
            designs[name] = design.model_copy(
                update={"forecast": forecast, "cluster": cluster, "prices": prices}
            )
        verdict = modelled_verdict(designs, self._product, self._model.plan.study)
        warnings = {
            name: [
                breach.message
                for breach in design.judged.breaches
                if breach.applies_to(self._product)
                and breach.message not in verdict.disqualified.get(name, ())
            ]
            for name, design in designs.items()
        }
        return WhatIfPoint(
            scenario=scenario,
            verdict=verdict,
            layouts={name: Production.of(design.judged) for name, design in designs.items()},
            warnings={name: found for name, found in warnings.items() if found},
        )

    def _keep(self, point: WhatIfPoint) -> WhatIfPoint:
        if point.scenario not in self.points:
            self.points[point.scenario] = point
            lists = [[point.verdict.reason], *point.verdict.disqualified.values(), *point.warnings.values()]
            new = {text for each in lists for text in each} - self._texts
            self._texts |= new
            self._bytes += _POINT_BYTES + _ROW_BYTES * len(point.layouts) + sum(len(t.encode()) for t in new)
        return point

    def _alone(self, control: Control, value: float) -> WhatIfPoint:
        return self._point(Scenario.moved(control, value))

    def _turning_points(self, control: Control) -> Iterator[TurningPoint]:
        """Outwards from the study's own value, in both directions, following whichever layout leads.

        Layouts that are too close to call swap places as bills are rounded, so only a clear loss counts.
        """
        own = own_value(control, self._model.prices)
        known = sorted(stop for stop in self._stops[control] if Scenario.moved(control, stop) in self.points)
        for stops in ([s for s in known if s > own], [s for s in reversed(known) if s < own]):
            leader, holds_at = self.leader, own
            for stop in stops:
                while leader and _has_lost(leader, self._alone(control, stop).verdict):
                    turn = self._turning_point(control, leader, holds_at, stop)
                    yield turn
                    leader, holds_at = turn.leader, turn.lost_at
                holds_at = stop

    def _turning_point(self, control: Control, leader: str, holds_at: float, lost_at: float) -> TurningPoint:
        holds_at, lost_at = self._narrowed(control, holds_at, lost_at, partial(_has_lost, leader))
        verdict = self._keep(self._alone(control, lost_at)).verdict
        return TurningPoint(
            control=control,
            holds_at=holds_at,
            lost_at=lost_at,
            loser=leader,
            leader=_leader(verdict),
            is_out=leader in verdict.disqualified,
        )

    def _tied_from(self, turn: TurningPoint) -> float | None:
        own = own_value(turn.control, self._model.prices)
        today, before = (self._alone(turn.control, each).verdict for each in (own, turn.holds_at))
        if today.winner != turn.loser or turn.loser not in before.tied:
            return None
        return self._narrowed(turn.control, own, turn.holds_at, lambda each: each.winner != turn.loser)[1]

    def _narrowed(
        self, control: Control, before: float, after: float, has_changed: Callable[[Verdict], bool]
    ) -> tuple[float, float]:
        """Bisects for as long as there is time."""
        while self._has_time and (middle := _between(control, before, after)):
            if has_changed(self._alone(control, middle).verdict):
                after = middle
            else:
                before = middle
        return before, after


def _leader(verdict: Verdict) -> str | None:
    return verdict.ranking[0] if verdict.ranking else None


def _has_lost(layout: str, verdict: Verdict) -> bool:
    return layout in verdict.disqualified or layout in verdict.beaten


def _between(control: Control, one: float, other: float) -> float | None:
    """A round value, or None if there is none left between these.

    >>> _between("traffic", 3, 10), _between("traffic", 4.2, 4.3), _between("regions", 5, 3)
    (5.5, None, 4)
    """
    middle: float
    if control == "regions":
        middle = round((one + other) / 2)
    elif control == "year":
        middle = round((one + other) / 2, 1)
    else:
        return two_digit_middle(one, other)
    return middle if min(one, other) < middle < max(one, other) else None


def two_digit_middle(one: float, other: float) -> float | None:
    """The geometric mean to two significant digits, or None if no such value lies between these."""
    middle = float(f"{(one * other) ** 0.5:.2g}")
    return middle if min(one, other) < middle < max(one, other) else None
