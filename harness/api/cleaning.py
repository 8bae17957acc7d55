"""Removes what runs have left on a target."""

from typing import Any

from harness.api import consent
from harness.api.observer import Observer, checked
from harness.api.options import CleanOptions
from harness.api.targets import ChosenTarget
from harness.errors import BadInput, TargetFailed
from harness.run import launch, liveness
from harness.target import Owned
from harness.wording import listed


def clean(*, observer: Observer | None = None, **options: Any) -> list[Owned]:
    """Returns what it removed. A run that is still going is spared, unless `run` names it."""
    given, observer = CleanOptions.of(options), checked(observer)
    target = ChosenTarget.of(given.target)
    if not target.url:
        observer.note(f"A local {given.target} takes its data with it. Name a server with --target URL.")
        return []
    found = launch.leftovers(given.target)
    if given.run is None:
        chosen = _without_live_runs(found, observer)
    else:
        chosen = [owned for owned in found if owned.run == given.run]
        # A run of this machine's that has left nothing is no mistake.
        if not chosen and liveness.place_of(given.run) != target.url.place:
            runs = sorted({owned.run for owned in found})
            there = f"It has data of {listed(runs)}." if runs else "It has no data of any run."
            raise BadInput(f"--run: {target.url.place} has nothing of a run `{given.run}`. {there}")
    if not chosen:
        return []
    for owned in chosen:
        observer.note(f"{owned.name} (run {owned.run})")
    consent.obtain(observer, "Remove these?", yes=given.yes or not target.is_remote)
    stuck = launch.clean(given.target, chosen)
    if stuck:
        raise TargetFailed("\n".join(["NOT REMOVED, and may still be billed:", *stuck]))
    return chosen


def _without_live_runs(found: list[Owned], observer: Observer) -> list[Owned]:
    live = liveness.live_runs(found)
    for run in sorted(live):
        if liveness.place_of(run) is None:
            state = f"was going on another machine within the last {liveness.LIVE_FOR_S // 60} minutes"
        else:
            state = "is still going"
        observer.warn(f"Spared run {run}, which {state}. To remove its data anyway, add --run {run}.")
    return [owned for owned in found if owned.run not in live]
