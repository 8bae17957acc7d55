"""How far the servers' CPU time can be trusted, on three nodes that each run starts for itself."""

from collections.abc import Iterator
from typing import Any

from benchmarks.tools import HERE, Line, compare, scratch
from harness.study import find_study
from harness.wording import change

RUNS = 20
_WORK = HERE / "studies" / "work.yaml"
# For each study: its scale, and what gives it ten times the data, in records and in the lengths of its lists.
_TENFOLD = {
    "customers": (0.25, "each: 1..4", "each: 10..40"),
    "orders": (0.25, "run: 1..20,", "run: 10..200,"),
}


def _gap(verdict: dict[str, Any], layout: str, against: str) -> dict[str, Any]:
    [found] = [
        each for each in verdict["comparisons"] if (each["layout"], each["against"]) == (layout, against)
    ]
    return dict(found["cost"])


def _is_clear(gap: dict[str, Any]) -> bool:
    return bool(gap["ratio"] > 1 and not gap["doubt"])


def verdicts() -> Iterator[Line]:
    options = ("--rate", 200)  # With no --duration a run may stop early, as a user's does.
    found = [
        compare(_WORK, "cassandra", "--seed", seed, *options, every_s=1).result["verdict"]
        for seed in range(RUNS)
    ]
    # A run that names no winner because it distrusts itself is not a tie.
    ties = sum({"one", "twin"} <= set(verdict["tied"]) for verdict in found)
    yield Line("Twin layouts tie", f"{ties} of {RUNS}", target="19", met=ties >= 19)
    gaps = [_gap(verdict, "more", "one") for verdict in found]
    clear, ratios = sum(map(_is_clear, gaps)), sorted(gap["ratio"] for gap in gaps)
    spread = f"{ratios[0]:.2f}x to {ratios[-1]:.2f}x"
    yield Line(
        "A layout with 30% more work loses", f"{clear} of {RUNS}", ratio=spread, target="18", met=clear >= 18
    )


def _work_ms(layout: dict[str, Any], at_size_of: dict[str, Any]) -> float:
    """Of an operation of the mix, by the projection's own rule, with another run in production's place."""
    patterns, others = (each["design"]["cluster"]["patterns"] for each in (layout, at_size_of))
    work = sum(
        each["rate"] * (each["measured"] + others[name]["run"]["charge"] - each["run"]["charge"])
        for name, each in patterns.items()
    )
    return float(work / sum(each["rate"] for each in patterns.values()))


def tenfold() -> Iterator[Line]:
    for name, (scale, few, many) in _TENFOLD.items():
        text = find_study(name).text
        assert few in text
        with scratch() as folder:
            (folder / "large.yaml").write_text(text.replace(few, many))
            small, large = (
                compare(study, "cassandra", "--scale", scale, "--duration", 4, every_s=1).result["layouts"]
                for study in (name, folder / "large.yaml")
            )
        for layout in small:
            projected, measured = (_work_ms(each[layout], large[layout]) for each in (small, large))
            error = projected / measured - 1
            work = f"`{name}`, {layout}: ms of CPU projected to ten times the data, and measured there"
            yield Line(work, f"{projected:.2f}", f"{measured:.2f}", change(error), "30%", abs(error) <= 0.3)
