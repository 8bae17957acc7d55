"""A what-if as a page holds it. Every figure is already in words, so that the script only looks it up."""

import shlex
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from importlib.resources import files
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple, get_args

from markupsafe import Markup

from harness.analysis.exploring import own_value
from harness.analysis.production import Production
from harness.analysis.result import Result
from harness.analysis.what_if import Control, TurningPoint, WhatIf, WhatIfPoint
from harness.forecast.scenario import Scenario
from harness.report import production as words
from harness.report import summary
from harness.report.blocks import printable
from harness.wording import UNKNOWN, brief, counted, listed, money, percent, size, times

CONTROLS: tuple[Control, ...] = get_args(Control)
_TITLES = {
    "traffic": "Traffic",
    "writes": "Share of writes",
    "data": "Data size",
    "peak": "Peak",
    "regions": "Regions",
    "year": "Year",
}
_OPTIONS_OF_EXPLAIN = ["--target", "--layouts", "--prices", "--python"]
_FEW = 3  # names in a sentence
_APART = 1.1  # a run's figure and the model's, from which the page points the gap out
_NARROW = 1.12  # two values, between which a turning point counts as found


class Stop(NamedTuple):
    label: str
    remark: str
    is_own: bool


class ControlRow(NamedTuple):
    name: Control
    title: str
    note: str
    stops: list[Stop]


class TurnSentence(NamedTuple):
    sentence: str
    key: str  # of the scenario just past it


@dataclass(frozen=True)
class WhatIfSection:
    controls: list[ControlRow]
    turns: list[TurnSentence]
    steady: str  # a sentence on the controls that change no winner
    doubts: list[str]  # where the run and the model differ
    data: dict[str, Any]
    script: Markup
    script_hash: str  # by which the page's security policy lets this one script run


def of(result: Result) -> WhatIfSection | None:
    return _WhatIfWording(result, result.what_if).section() if result.what_if else None


def in_short(result: Result) -> Iterator[str]:
    """For the first screen: whether the model agrees with the run, and how far its choice holds."""
    if not result.what_if:
        return
    page = _WhatIfWording(result, result.what_if)
    leader = result.what_if.leader
    places = [page.where(each) for each in result.what_if.turning_points if each.loser == leader]
    if page.other_leader:
        yield f"The model alone puts {page.other_leader} first."
    elif places:
        shown = places if len(places) <= _FEW else [*places[: _FEW - 1], "elsewhere"]
        yield f"By the model, {leader} stops being the choice {listed(shown)}."


class _WhatIfWording:
    def __init__(self, result: Result, what_if: WhatIf) -> None:
        self._result = result
        self._what_if = what_if
        self._today = what_if.points[0]
        self._design = next(iter(result.layouts.values())).design
        patterns = self._design.patterns.values()
        self._reads = sum(each.rate for each in patterns if each.kind == "read")
        self._writes = sum(each.rate for each in patterns if each.kind != "read")
        self._stops = {
            control: sorted({self._value(point.scenario, control) for point in what_if.points})
            for control in CONTROLS
        }
        self._out_by_run = dict(self._faults_of_the_run())
        self._texts: dict[str, int] = {}

    def section(self) -> WhatIfSection:
        script = files("harness.report").joinpath("templates/what_if.js").read_text(encoding="utf-8")
        points = {self._key(point.scenario): self._point(point) for point in self._what_if.points}
        return WhatIfSection(
            controls=[self._control(control) for control in CONTROLS],
            turns=[
                TurnSentence(self._turn(each), self._key(each.scenario))
                for each in self._what_if.turning_points
            ],
            steady=self._steady(),
            doubts=list(self._doubts()),
            data={
                "own": self._key(Scenario()),
                "points": points,
                "texts": list(self._texts),
                "command": printable(self._command()),
                "options": [[self._option(control, v) for v in self._stops[control]] for control in CONTROLS],
            },
            script=Markup(script),
            script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        )

    def _value(self, scenario: Scenario, control: Control) -> float:
        value: float | None = getattr(scenario, control)
        return own_value(control, self._design.prices) if value is None else value

    def _is_own(self, control: Control, value: float) -> bool:
        return value == self._value(Scenario(), control)

    def _key(self, scenario: Scenario) -> str:
        """The place of each control's stop."""
        return ",".join(str(self._stops[each].index(self._value(scenario, each))) for each in CONTROLS)

    def _share_of_writes(self, multiple: float) -> str:
        return percent(self._writes * multiple / (self._reads + self._writes * multiple))

    def _control(self, control: Control) -> ControlRow:
        by = "the patterns' rates, as no `growth` is declared" if self._what_if.grows_by_rates else "`growth`"
        notes = {
            "traffic": f"times every pattern's rate, now {brief(self._reads + self._writes)} a second in all",
            "writes": "the writes multiply, and the reads stay",
            "data": f"times the {listed(self._what_if.counted)} records, with all that they own",
            "peak": "times the mean load, for an hour a day",
            "regions": "they share the reads, and each makes every write",
            "year": f"the data grows by {by}",
        }
        stops = []
        for value in self._stops[control]:
            label, remark = f"{brief(value)}x", ""
            if control == "writes":
                label, remark = self._share_of_writes(value), label
            elif control == "regions":
                label = brief(value)
            elif control == "year":
                label = f"+{brief(value)}" if value else "now"
            stops.append(Stop(label, remark, self._is_own(control, value)))
        return ControlRow(control, _TITLES[control], notes[control], stops)

    def _option(self, control: Control, value: float) -> str:
        return "" if self._is_own(control, value) else f" --{control} {value:g}"

    def _command(self) -> str:
        """Nothing at a point of a sweep, whose study `explain` cannot be given."""
        if self._result.study.overrides:
            return ""
        given = self._result.command
        options = [*_OPTIONS_OF_EXPLAIN, "--scale"] if self._what_if.goes_by_scale else _OPTIONS_OF_EXPLAIN
        kept = [word for pair in pairwise(given) if pair[0] in options for word in pair]
        return shlex.join(["nosql-harness", "explain", *given[2:3], *kept])

    def _text(self, text: str) -> int:
        return self._texts.setdefault(printable(text), len(self._texts))

    def _point(self, point: WhatIfPoint) -> dict[str, Any]:
        verdict, names = point.verdict, list(self._result.layouts)
        by_bill = sorted(names, key=lambda name: point.layouts[name].monthly_cost or float("inf"))
        order = dict.fromkeys([*verdict.ranking, *sorted(by_bill, key=verdict.disqualified.__contains__)])
        leaders = [verdict.winner] if verdict.winner else verdict.tied
        headline = verdict.headline
        if not verdict.ranking and verdict.disqualified.keys() != point.layouts.keys():
            headline = "Bills and limits, with no ranking"
        return {
            "headline": self._text(headline),
            "won": bool(verdict.winner) and verdict.winner not in self._out_by_run,
            "reason": self._text(verdict.reason),
            "inputs": self._text(self._inputs(point.scenario)),
            "caution": self._text(self._caution(point, leaders)),
            "leaders": [names.index(name) for name in leaders],
            "rows": [self._row(point, name) for name in order],
        }

    def _inputs(self, scenario: Scenario) -> str:
        rate = scenario.traffic * (self._reads + self._writes * scenario.writes)
        peak, regions = self._value(scenario, "peak"), self._value(scenario, "regions")
        parts = [
            f"{counted(rate, 'operation')} a second",
            f"{self._share_of_writes(scenario.writes)} writes",
            "today's data" if scenario.data == 1 else f"{brief(scenario.data)}x the data",
            "a steady load" if peak == 1 else f"a peak of {brief(peak)}x",
            counted(regions, "region"),
        ]
        if scenario.year:
            parts[2] += f" after {counted(scenario.year, 'year')} of growth"
        return f"By the model alone, with {listed(parts)}:"

    def _row(self, point: WhatIfPoint, name: str) -> list[Any]:
        """The layout, its standing, its bar, its cells, and the limits that disqualify it or only warn."""
        verdict, production, forecast = point.verdict, point.layouts[name], self._design.judged
        standing = summary.standing_in(verdict, name)
        if name in self._out_by_run and name not in verdict.disqualified:
            standing = "disqualified by the run"
        bills = {each: its.monthly_cost or 0 for each, its in point.layouts.items()}
        fit = [bill for each, bill in bills.items() if each not in verdict.disqualified]
        today = self._today.layouts[name].monthly_cost
        cells = [
            money(production.monthly_cost, forecast.money.currency),
            times(production.monthly_cost / today) if today and production.monthly_cost else UNKNOWN,
            words.provision(production),
            words.work(production, forecast.unit),
            words.largest(production),
            words.hottest(production),
            size(production.storage_bytes),
        ]
        return [
            list(self._result.layouts).index(name),
            self._text(standing),
            round(100 * min(bills[name] / (max(fit or bills.values()) or 1), 1)),
            list(map(self._text, cells)),
            list(map(self._text, verdict.disqualified.get(name, []))),
            list(map(self._text, point.warnings.get(name, []))),
        ]

    def _faults_of_the_run(self) -> Iterator[tuple[str, str]]:
        """The layouts that are out for what the model cannot see, such as a wrong answer."""
        result = self._result
        for name, faults in result.verdict.disqualified.items():
            check = result.layouts[name].check
            is_faulty = name in result.verdict.failed or (check and check.mismatches)
            if is_faulty or name not in self._today.verdict.disqualified:
                yield name, faults[0]

    def _caution(self, point: WhatIfPoint, leaders: list[str]) -> str:
        out = [name for name in leaders if name in self._out_by_run]
        faults = [f"But the run disqualified {name}. {self._out_by_run[name]}" for name in out]
        rest = [name for name in point.verdict.ranking if name not in self._out_by_run]
        if faults and rest:
            faults.append(f"Of the others, the model puts {rest[0]} first.")
        if point is self._today and not faults and self.other_leader:
            return f"The run says otherwise, and it is the one to go by: {self._result.verdict.headline}."
        return " ".join(faults)

    @property
    def other_leader(self) -> str | None:
        """The model's first choice for the study as it is written, if the run's verdict passes it over."""
        ranking, run = self._today.verdict.ranking, self._result.verdict
        is_passed_over = ranking and ranking[0] != run.winner and ranking[0] not in run.tied
        return ranking[0] if is_passed_over and (run.ranking or ranking[0] in run.disqualified) else None

    def _doubts(self) -> Iterator[str]:
        run, model = self._result.verdict, self._today.verdict
        if self.other_leader:
            yield (
                f"The model alone puts {self.other_leader} first today, and the run does not "
                f"({run.headline}). So read these figures for their trend, and choose by the run."
            )
        elif model.ranking and (model.winner, set(model.tied)) != (run.winner, set(run.tied)):
            yield f"For today, go by the run ({run.headline}) and not by the model alone ({model.headline})."
        # Minimums can hide a gap in the work until the load grows, so the bills alone would not show it.
        by_run = {name: Production.of(layout.design.judged) for name, layout in self._result.ranked.items()}
        for what, figure in (("work", attrgetter("work_per_op")), ("bill", attrgetter("monthly_cost"))):
            ratios = {
                name: _ratio(figure(each), figure(self._today.layouts[name])) for name, each in by_run.items()
            }
            apart = {name: ratio for name, ratio in ratios.items() if not 1 / _APART < ratio < _APART}
            if apart:
                whose = listed(apart) if len(apart) <= _FEW else f"{len(apart)} layouts"
                by = " to ".join(dict.fromkeys(times(end(apart.values())) for end in (min, max)))
                yield f"The run puts the {what} of {whose} at {by} the model's. Allow for that below."
                return

    def _amount(self, control: Control, value: float, about: str = "") -> str:
        multiple = f"{about}{brief(value)}x"
        return {
            "traffic": f"{multiple} the traffic",
            "writes": f"{multiple} the writes ({self._share_of_writes(value)} of operations)",
            "data": f"{multiple} the data",
            "peak": f"a peak of {multiple}",
            "regions": counted(value, "region"),
            "year": about + counted(value, "year"),
        }[control]

    def where(self, turn: TurningPoint) -> str:
        low, high = sorted([turn.holds_at, turn.lost_at])
        step = {"regions": 1, "year": 0.11}.get(turn.control, 0)
        if high > max(low * _NARROW, low + step):
            return (
                f"somewhere between {self._amount(turn.control, low)} and {self._amount(turn.control, high)}"
            )
        preposition = "after" if turn.control == "year" else "at"
        or_less = " or less" if turn.lost_at < turn.holds_at else ""
        return f"{preposition} {self._amount(turn.control, turn.lost_at, 'about ')}{or_less}"

    def _turn(self, turn: TurningPoint) -> str:
        if turn.is_out:
            then = f", and {turn.leader} leads" if turn.leader else ""
            there = next(point for point in self._what_if.points if point.scenario == turn.scenario)
            if there.verdict.disqualified.keys() == there.layouts.keys():
                then = ", and no layout is left"
            change = f"{turn.loser} is disqualified{then}"
        else:
            change = f"{turn.leader} clearly beats {turn.loser}"
        where = self.where(turn)
        tie = ""
        if turn.tied_from is not None:
            tie = f" At {self._amount(turn.control, turn.tied_from)} it is already too close to call."
        out = f" But the run disqualified {turn.leader}." if turn.leader in self._out_by_run else ""
        return f"{where[0].upper()}{where[1:]}, {change}.{tie}{out}"

    def _steady(self) -> str:
        leader = self._what_if.leader
        if not leader:
            return ""
        turning = {each.control for each in self._what_if.turning_points}
        known, ranges = {point.scenario for point in self._what_if.points}, []
        for control in (each for each in CONTROLS if each not in turning):
            alone = [value for value in self._stops[control] if Scenario.moved(control, value) in known]
            if alone and max(alone) > self._value(Scenario(), control):
                ranges.append(self._amount(control, max(alone)))
        if not ranges:
            return ""
        is_ranked = len(self._today.verdict.ranking) > 1
        outcome = f"No layout clearly beats {leader}" if is_ranked else f"{leader} stays within the limits"
        return f"{outcome} at any stop up to {listed(ranges)}, with one control moved at a time."


def _ratio(one: float | None, other: float | None) -> float:
    return one / other if one and other else 1
