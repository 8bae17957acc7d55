"""What gets worse under the winner."""

from collections.abc import Iterator, Mapping

from harness.analysis.comparison import Basis, Comparison, charges, is_clear
from harness.analysis.figures import LayoutResult
from harness.analysis.statistics import time_ratio
from harness.run.measurement import Measurement
from harness.wording import listed, size, times

_NOTABLE = 1.15


def tradeoffs(
    winner: str,
    basis: Basis,
    layouts: Mapping[str, LayoutResult],
    comparisons: list[Comparison],
    measurement: Measurement,
) -> list[str]:
    """`layouts` has the winner and its rivals, and `comparisons` the winner over each rival."""
    ours = layouts[winner]
    rivals = {name: layout for name, layout in layouts.items() if name != winner}
    if not rivals:
        return []
    found = list(_patterns(winner, basis, layouts, measurement))
    if basis == "latency":
        found += [
            f"Its p90 service time is {times(c.tail.value)} that of {c.against}."
            for c in comparisons
            if c.tail and is_clear(c.tail)
        ]
    return found + list(_storage(ours, rivals)) + list(_consistency(ours, rivals))


def _patterns(
    winner: str, basis: Basis, layouts: Mapping[str, LayoutResult], measurement: Measurement
) -> Iterator[str]:
    def ratio(pattern: str, rival: str) -> float:
        if basis != "latency":
            ours, theirs = (_work(layouts[name]) for name in (winner, rival))
            return ours[pattern] / theirs[pattern] if ours and theirs and theirs[pattern] else 0
        our, their = ({pattern: measurement.layouts[name].patterns[pattern]} for name in (winner, rival))
        found = time_ratio(our, their)
        return found.value if found and found.surely_above_one else 0

    worst = {
        pattern: max((ratio(pattern, rival), rival) for rival in layouts if rival != winner)
        for pattern in layouts[winner].patterns
    }
    for pattern, (value, rival) in sorted(worst.items(), key=lambda item: -item[1][0]):
        if value >= _NOTABLE:
            verb = "costs {} as much" if basis != "latency" else "takes {} as long"
            yield f"{pattern} {verb.format(times(value))} as under {rival}."


def _work(layout: LayoutResult) -> dict[str, float] | None:
    if not layout.design.cluster:
        return charges(layout)
    return {name: pattern.charge or 0 for name, pattern in layout.design.cluster.patterns.items()}


def _storage(ours: LayoutResult, rivals: Mapping[str, LayoutResult]) -> Iterator[str]:
    forecast = ours.design.forecast
    least, rival = min((layout.design.forecast.storage_bytes, name) for name, layout in rivals.items())
    if forecast.storage_bytes >= _NOTABLE * least > 0:
        yield f"It stores {size(forecast.storage_bytes)} in production, and {rival} {size(least)}."


def _consistency(ours: LayoutResult, rivals: Mapping[str, LayoutResult]) -> Iterator[str]:
    loose: dict[str, list[str]] = {}
    for pattern, design in ours.design.patterns.items():
        safe = [name for name, layout in rivals.items() if layout.design.patterns[pattern].atomic]
        if design.atomic is False and safe:
            loose.setdefault(listed(safe), []).append(pattern)
    for safe_under, patterns in loose.items():
        verb = "is" if len(patterns) == 1 else "are"
        yield f"{listed(patterns)} {verb} atomic under {safe_under}, but not here."
    steady = [name for name, layout in rivals.items() if layout.drift and not layout.drift.mismatches]
    if ours.drift and ours.drift.mismatches and steady:
        yield f"Its copies drifted under concurrent writes, and those of {listed(steady)} did not."
