"""Ranks layouts by what they cost in production, and says why, for `explain` and `compare` alike."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from harness.analysis.cost_gaps import LEAST_GAP, CostGap
from harness.analysis.statistics import CONFIDENCE
from harness.forecast.model import Forecast
from harness.wording import brief, listed, money, times

NOISE = f"within the noise at {CONFIDENCE:.0%} confidence, which a longer --duration lessens"
SMALL = f"under {LEAST_GAP:.0%}"
_DOUBTS = {
    "small": SMALL,
    "noise": NOISE,
    "model": "within what the model may be off by, where it disagrees with the run",
    "uncalibrated": "within the range of a charge that no measurement backs",
}


class CostRanking(NamedTuple):
    order: list[str]  # the cheapest first
    gaps: dict[str, CostGap]  # of each of the others over the first
    reason: str

    @property
    def beaten(self) -> list[str]:
        return [name for name, gap in self.gaps.items() if gap.is_clear]

    def uncalibrated(self) -> Iterator[tuple[str, str]]:
        """Each rival whose gap rests on an unmeasured term, with a sentence on that."""
        for name, gap in self.gaps.items():
            if gap.turns_at:
                terms = listed(f"{term} at {times(factor)}" for term, factor in gap.turns_at.items())
                lead = f"The lead of {self.order[0]} over {name} rests on a charge that no measurement backs."
                turn = f"The verdict turns with {terms} the modelled charge."
                fix = "Measure it on your account, with `calibrate` or a run at production's sizes."
                yield name, f"{lead} {turn} {fix}"


def rank_by_cost(forecasts: Mapping[str, Forecast], gap: Callable[[str, str], CostGap]) -> CostRanking:
    """`gap` gives that of one layout over another."""

    def standing(name: str) -> tuple[int, float]:
        cheaper = sum(gap(name, other).ratio > 1 for other in forecasts if other != name)
        return cheaper, forecasts[name].money.monthly or forecasts[name].charge_per_s or 0

    leader, *rest = order = sorted(forecasts, key=standing)
    gaps = {name: gap(name, leader) for name in rest}
    by_bill = [
        f"{name} costs {times(each.ratio)} as much" for name, each in gaps.items() if each.of == "bill"
    ]
    by_charge = [f"{name} {times(each.ratio)} as many" for name, each in gaps.items() if each.of == "charge"]

    first, sentences = forecasts[leader], []
    if first.money.monthly is not None:
        bill = f"In production {leader} costs {money(first.money.monthly, first.money.currency)} a month"
        sentences.append(f"{'; '.join([bill, *by_bill])}.")
    if by_charge:
        each_operation = (first.charge_per_s or 0) / sum(pattern.rate for pattern in first.patterns.values())
        why = "Where minimums make the bills tie, the work decides:" if sentences else "In production"
        work = f"{why} {leader} takes {brief(each_operation)} {first.unit} an operation"
        sentences.append(f"{'; '.join([work, *by_charge])}.")
    for doubt, words in _DOUBTS.items():
        close = [name for name, each in gaps.items() if each.doubt == doubt]
        sentences += [f"The gap to {listed(close)} is {words}."] if close else []
    return CostRanking(order, gaps, " ".join(sentences))
