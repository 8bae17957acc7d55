"""One layout against another: the ratios, and whether a gap is large enough to call."""

from typing import Literal

from pydantic import BaseModel

from harness.analysis.disagreement import charge_range
from harness.analysis.figures import LayoutResult
from harness.analysis.statistics import Patterns, Ratio, charge_ratio, time_ratio

Basis = Literal["charge", "latency"]
LEAST_GAP = 0.05
LEAST_UNBACKED_GAP = 0.15


class Comparison(BaseModel):
    """Each ratio is `layout` over `against`, so above 1 `layout` is worse."""

    layout: str
    against: str
    charge: Ratio | None  # of the mix, projected to production where it can be
    latency: Ratio | None  # median service time
    tail: Ratio | None  # p90 service time
    unbacked_by: list[str]  # charges that no measurement backs, if the gap in charge rests on them
    # The least that `charge` may be, as a share of it, given where the run and the model disagree.
    least_share: float = 1.0

    def ratio(self, basis: Basis) -> Ratio | None:
        return self.charge if basis == "charge" else self.latency

    def least_gap(self, basis: Basis) -> float:
        return LEAST_UNBACKED_GAP if basis == "charge" and self.unbacked_by else LEAST_GAP

    def clearly_worse(self, basis: Basis) -> bool:
        return is_clear(self.ratio(basis), self.least_gap(basis)) and not self.rests_on_doubt(basis)

    def rests_on_doubt(self, basis: Basis) -> bool:
        """Whether the gap could vanish, if the model's projections are as far off as it was of the run."""
        if basis != "charge" or not self.charge:
            return False
        return self.charge.value * self.least_share < 1 + LEAST_GAP <= self.charge.value


def is_clear(ratio: Ratio | None, least_gap: float = LEAST_GAP) -> bool:
    return ratio is not None and ratio.surely_above_one and ratio.value >= 1 + least_gap


def charges(layout: LayoutResult) -> dict[str, float] | None:
    """For an operation of each pattern: projected, or the run's own where there is no projection."""
    known = {}
    for name, figures in layout.patterns.items():
        projected = figures.projected_charge_per_op
        charge = figures.charge_per_op if projected is None else projected
        if charge is None:
            return None
        known[name] = charge
    return known


def compare(ours: tuple[LayoutResult, Patterns], theirs: tuple[LayoutResult, Patterns]) -> Comparison:
    (our, our_rounds), (their, their_rounds) = ours, theirs
    our_charges, their_charges = charges(our), charges(their)
    charge, unbacked_by = None, []
    if our_charges and their_charges:
        charge = charge_ratio(our_rounds, their_rounds, our_charges, their_charges)
        unbacked_by = _unbacked_by((our, our_charges), (their, their_charges))
    return Comparison(
        layout=our.design.layout,
        against=their.design.layout,
        charge=charge,
        latency=time_ratio(our_rounds, their_rounds),
        tail=time_ratio(our_rounds, their_rounds, "p90"),
        unbacked_by=unbacked_by,
        least_share=charge_range(our)[0] / charge_range(their)[1],
    )


def _unbacked_by(*sides: tuple[LayoutResult, dict[str, float]]) -> list[str]:
    """A gap rests on unbacked charges if they could make up all of it but the least that counts.

    Where both layouts pay the same for a pattern, an error in that charge cancels.
    """
    doubtful, causes = 0.0, []
    (first, ours), (_, theirs) = sides
    for name, figures in first.patterns.items():
        if abs(ours[name] - theirs[name]) > 0.01 * ours[name]:
            forecasts = [(layout.design.forecast.patterns[name], paid[name]) for layout, paid in sides]
            doubtful += figures.rate * max(forecast.unbacked * paid for forecast, paid in forecasts)
            causes += [cause for forecast, _ in forecasts for cause in forecast.unbacked_by]
    low, high = sorted(sum(p.rate * paid[name] for name, p in first.patterns.items()) for _, paid in sides)
    return sorted(set(causes)) if doubtful and high - low - doubtful < LEAST_GAP * low else []
