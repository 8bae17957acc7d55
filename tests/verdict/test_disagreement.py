"""No winner rests on a projection whose model the run has shown to be off."""

import pytest

from tests.verdict.made import SIMULATOR, designs, layout, result


def modelled(name):
    return [pattern.run.charge for pattern in designs("cosmos")[name].forecast.patterns.values()]


def growing(name, factor):
    """The layout's design, as if its charges were that many times the run's in production."""
    design = designs("cosmos")[name].model_copy(deep=True)
    for pattern in design.forecast.patterns.values():
        pattern.production.charge = pattern.charge = pattern.run.charge * factor
        pattern.tables = {table: load.times(factor) for table, load in pattern.tables.items()}
    return design


@pytest.mark.parametrize(
    ("off", "growth", "winner", "is_told"),
    [
        (1.1, 1.5, "embedded", False),
        (2, 1, "embedded", True),  # Nothing is projected, so the run alone decides: 2 against 3.6.
        # The run's 2 is projected to 3, and might be 2 + 1 x 2 = 4, which no longer beats 3.6.
        (2, 1.5, None, True),
    ],
)
def test_a_winner_must_win_however_far_the_model_is_off(off, growth, winner, is_told):
    found = result(
        SIMULATOR,
        using={"embedded": growing("embedded", growth), "referenced": designs("cosmos")["referenced"]},
        embedded=layout(charge=[charge * off for charge in modelled("embedded")]),
        referenced=layout(charge=modelled("referenced")),
    )
    told = [warning for warning in found.warnings if warning.kind == "model_differs"]
    assert (found.verdict.winner, {name for each in told for name in each.layouts}) == (
        winner,
        {"embedded"} if is_told else set(),
    )
    assert ("disagrees with the run" in found.verdict.reason) == (winner is None)
