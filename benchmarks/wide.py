"""Each bundled study's best layout at its size and at ten times it, and shapes that nothing was tuned on."""

from collections.abc import Iterator

import harness
from benchmarks.tools import HERE, Line, Run, compare
from harness.backends.registry import backend_for
from harness.study import bundled_studies

SHORT = ("--duration", 1, "--rate", 100)


def _data_s(run: Run) -> float:
    return sum(run.spent(stage)[0] for stage in ("load", "check", "audit") if run.during(stage))


def lines(url: str) -> Iterator[Line]:
    kind = backend_for(url).name
    for study in bundled_studies():
        options = ("--layouts", harness.explain(study, target=kind).verdict.ranking[0], *SHORT)
        small, large = (
            _data_s(compare(study, url, "--scale", scale, *options, every_s=0.1)) for scale in (1, 10)
        )
        work = f"`{study}` on {kind}: load, check and audit, ten times the size against once"
        yield Line(
            work, f"{large:.0f} s", f"{small:.1f} s", f"{large / small:.1f}x", "10x", large <= 10 * small
        )
    for users in (1, 64):
        run = compare(HERE / "studies" / "bulky.yaml", url, "--duration", 2, "--users", users)
        work = f"Wide rows and long lists on {kind}, {users} user(s), operations per CPU second"
        yield Line(work, f"{run.operations / run.spent('measure')[1]:,.0f}")
