"""Holds each layout to the study's thresholds."""

from collections.abc import Iterator, Mapping
from typing import Literal

from pydantic import BaseModel

from harness.analysis.figures import Figures, LayoutResult
from harness.run.measurement import FULL_CPU
from harness.study import Study
from harness.target import TargetInfo
from harness.wording import brief, listed


class Threshold(BaseModel):
    layout: str
    pattern: str | None  # None is the mix
    name: str
    limit: float
    value: float | None
    status: Literal["met", "missed", "not judged"]
    note: str  # how the value is known, or why it is not

    def __str__(self) -> str:
        subject = f"{self.name} of {self.pattern or 'the mix'}"
        if self.value is None:
            return f"{subject} was not judged: {self.note}"
        value = brief(self.value)
        value = f"{self.value:g}" if value == brief(self.limit) else value
        side = "over" if self.status == "missed" else "within"
        return f"{subject} is {value} ({self.note}), {side} the threshold of {self.limit:,g}"


def thresholds(
    study: Study, layouts: Mapping[str, LayoutResult], skipped: Mapping[str, str], target: TargetInfo
) -> list[Threshold]:
    found = []
    for layout in (*layouts, *skipped):
        for pattern, name, limit in _limits(study):
            value, note = _value(layouts.get(layout), pattern, name, limit, target)
            status: Literal["met", "missed", "not judged"] = (
                "not judged" if value is None else "missed" if value > limit * (1 + 1e-9) else "met"
            )
            found.append(
                Threshold(
                    layout=layout,
                    pattern=pattern,
                    name=name,
                    limit=limit,
                    value=value,
                    status=status,
                    note=note,
                )
            )
    return found


def unjudgeable(study: Study, skipped: Mapping[str, str], target: TargetInfo) -> Iterator[str]:
    """Why some thresholds will not be judged, as far as that is known before the run."""
    names = {name for _, name, _ in _limits(study)}
    if "p99_ms" in names and not target.real_latency:
        yield f"`p99_ms` cannot be judged, since latency on the {target.product} means nothing"
    if names and skipped:
        yield f"No threshold can be judged for {listed(skipped)}, which the target skips (see --layouts)"


def _limits(study: Study) -> Iterator[tuple[str | None, str, float]]:
    yield from ((None, name, limit) for name, limit in study.thresholds.items())
    for pattern in study.patterns.values():
        yield from ((pattern.name, name, limit) for name, limit in pattern.thresholds.items())


def _value(
    layout: LayoutResult | None, pattern: str | None, name: str, limit: float, target: TargetInfo
) -> tuple[float | None, str]:
    if not (layout and layout.mix):
        return None, "the layout was not measured"
    figures = layout.patterns[pattern] if pattern else layout.mix
    if name == "monthly_cost":
        forecast = layout.design.judged
        if forecast.money.monthly is None:
            return None, "the cost is unknown"
        if forecast.money.currency != layout.design.prices.currency:
            return (
                None,
                f"there are no prices in {layout.design.prices.currency} for {forecast.money.service}",
            )
        return forecast.money.monthly, f"{forecast.money.currency}, projected"
    if name == "error_rate":
        return figures.error_rate, "no operation ran" if figures.error_rate is None else "measured"
    if name == "charge":
        return _charge(figures, target)
    if not target.real_latency:
        return None, f"latency on the {target.product} means nothing"
    p99 = figures.latency_ms.p99
    if p99 is None:
        return None, "too few operations succeeded for a p99; raise --duration"
    if p99 > limit and layout.busiest >= FULL_CPU:
        return None, "the generator ran out of CPU"
    if p99 <= limit and figures.never_started:
        return None, "some operations never started"
    return p99, "measured"


def _charge(figures: Figures, target: TargetInfo) -> tuple[float | None, str]:
    if figures.projected_charge_per_op is not None:
        return figures.projected_charge_per_op, f"{target.unit}, projected"
    if figures.charge_per_op is not None:
        return figures.charge_per_op, f"{target.unit}, {target.charge}"
    return None, "the charge is unknown"
