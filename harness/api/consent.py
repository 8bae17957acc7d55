"""Nothing is made on a remote or paid target until the user has seen what, and the most that it can cost."""

from collections.abc import Sequence

from harness.api.observer import Observer
from harness.api.targets import ChosenTarget
from harness.backends.base import RunOutline
from harness.data import Dataset
from harness.errors import TargetFailed
from harness.forecast.prices import Prices
from harness.plan.study_plan import StudyPlan
from harness.target import Traits

_SETTING_UP_S = 20  # to connect, create, check and clean up, for each layout
_WARM_UP = 1.25  # the most that warming up and probing add to the measuring, as a factor


def disclose(
    target: ChosenTarget,
    traits: Traits,
    runs: Sequence[StudyPlan],
    cap: float | None,
    duration_s: float,
    prices: Prices,
    observer: Observer,
) -> None:
    """`cap` is for each run, and `duration_s` for each of its layouts."""
    assert target.url
    backend, url = target.backend, target.given
    times = f", {len(runs)} times in turn" if len(runs) > 1 else ""
    service = f" ({traits.billed_by})" if traits.billed_by and target.url.loopback else ""
    observer.warn(f"This will set up, fill and load-test{times}, on {target.url.place}{service}:")
    datasets = [Dataset(run.study, 0) for run in runs]
    seconds = 0.0
    for run, dataset in zip(runs, datasets, strict=True):
        seconds += backend.loading_seconds(url, list(run.layouts.values()), dataset)
        seconds += len(run.layouts) * (_SETTING_UP_S + _WARM_UP * duration_s)
    for name, layout in runs[0].layouts.items():
        most_rows = 0
        for run, dataset in zip(runs, datasets, strict=True):
            plan = run.layouts[name]
            most_rows = max(most_rows, sum(dataset.count(each.entity) for each in plan.collections.values()))
        homes = ", ".join(backend.homes(url, layout))
        observer.warn(f"  {name}: {', '.join(layout.tables)} in {homes}; about {most_rows:,} rows")
    layouts = [list(run.layouts.values()) for run in runs]
    outline = RunOutline(url, traits, layouts, cap * len(runs) if cap else None, prices)
    observer.warn(" ".join([*backend.disclose(outline), f"It should take about {_in_words(seconds)}."]))


def obtain(observer: Observer, question: str, *, yes: bool) -> None:
    if not (yes or observer.confirm(question)):
        raise TargetFailed("Nothing was done.")


def _in_words(seconds: float) -> str:
    minutes = max(round(seconds / 60), 1)
    if minutes >= 120:
        return f"{minutes / 60:,.1f} hours"
    return f"{minutes} minutes" if minutes > 1 else "1 minute"
