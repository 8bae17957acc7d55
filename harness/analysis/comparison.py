"""One layout against another: the ratios, and whether a gap is large enough to call."""

from collections.abc import Mapping
from itertools import permutations
from typing import Literal

from pydantic import BaseModel

from harness.analysis.cost_gaps import LEAST_GAP, Contender, CostGap, cost_gap
from harness.analysis.disagreement import charge_range
from harness.analysis.figures import LayoutResult
from harness.analysis.statistics import Ratio, charge_ratio, cpu_ratio, time_ratio
from harness.run.measurement import Measurement

Basis = Literal["cost", "charge", "latency"]  # the second where the target's charges have no price


class Comparison(BaseModel):
    """Each ratio is `layout` over `against`, so above 1 `layout` is worse."""

    layout: str
    against: str
    cost: CostGap | None = None
    charge: Ratio | None  # of the mix, projected to production where it can be
    server_cpu: Ratio | None = None  # the same, on nodes that the harness started
    latency: Ratio | None  # median service time
    tail: Ratio | None  # p90 service time
    unbacked_by: list[str]  # charges that no measurement backs, if the gap in cost rests on them

    def ratio(self, basis: Basis) -> Ratio | None:
        """What the run shows. A bill follows from the servers' work, or else from the charge."""
        return self.latency if basis == "latency" else self.server_cpu or self.charge

    def clearly_worse(self, basis: Basis) -> bool:
        return is_clear(self.latency) if basis == "latency" else bool(self.cost and self.cost.is_clear)


def is_clear(ratio: Ratio | None) -> bool:
    return ratio is not None and ratio.surely_above_one and ratio.value >= 1 + LEAST_GAP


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


def _work_per_s(layout: LayoutResult) -> dict[str, float] | None:
    """Of each pattern, on a cluster in production."""
    cluster = layout.design.cluster
    if not cluster or cluster.charge_per_s is None:
        return None
    return {name: pattern.rate * (pattern.charge or 0) for name, pattern in cluster.patterns.items()}


def comparisons(measurement: Measurement, layouts: Mapping[str, LayoutResult]) -> list[Comparison]:
    """Of each measured layout over each other one."""
    contenders = {name: Contender(layout.design) for name, layout in layouts.items() if layout.mix}
    found = []
    for pair in permutations(contenders, 2):
        ours, theirs = (layouts[name] for name in pair)
        our_rounds, their_rounds = (measurement.layouts[name].patterns for name in pair)
        our_charges, their_charges = charges(ours), charges(theirs)
        charge = cost = server_cpu = None
        if our_charges and their_charges:
            charge = charge_ratio(our_rounds, their_rounds, our_charges, their_charges)
        our_cpu, their_cpu = (measurement.layouts[name].server_cpu_ms for name in pair)
        our_work, their_work = _work_per_s(ours), _work_per_s(theirs)
        if our_cpu and our_work and their_work:
            server_cpu = cpu_ratio(our_cpu, their_cpu, our_work, their_work)
        measured = server_cpu if ours.design.cluster else charge
        if measured or (our_work and their_work):
            cost = cost_gap(
                contenders[pair[0]],
                contenders[pair[1]],
                noise=(measured.low or 0) / measured.value if measured else 1,
                model_error=charge_range(ours)[0] / charge_range(theirs)[1],
            )
        found.append(
            Comparison(
                layout=pair[0],
                against=pair[1],
                cost=cost,
                charge=charge,
                server_cpu=server_cpu,
                latency=time_ratio(our_rounds, their_rounds),
                tail=time_ratio(our_rounds, their_rounds, "p90"),
                unbacked_by=list(cost.turns_at) if cost else [],
            )
        )
    return found
