"""Holds the forecast against real runs. Run as a module, it gives the errors in docs/cost.md."""

import json
import sys
from contextlib import contextmanager
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from ruamel.yaml import YAML

from harness.backends.registry import backend_for, backend_named
from harness.forecast.prices import Prices
from harness.forecast.projection import forecast, with_measured
from harness.plan.planner import plan_layout
from harness.run.job import Job
from harness.run.launch import run
from harness.study import find_study, load_study

# For each study: the scale of the small run, and the entities whose count or fan-out is ten times that.
TENFOLD = {
    "catalog": (0.1, ["tag", "product", "tagging"]),
    "customers": (0.04, ["customer", "address"]),
    "feed": (1, ["follow"]),
    "hotels": (0.2, ["guest", "room"]),
    "messages": (1, ["message"]),
    "orders": (0.15, ["customer", "order"]),
    "profiles": (0.1, ["profile"]),
    "readings": (1, ["reading"]),
    "tenants": (0.5, ["tenant", "user"]),
}


class Pair(NamedTuple):
    layout: str
    pattern: str
    rate: float
    expected: float
    seen: float

    @property
    def error(self):
        return self.expected / self.seen - 1


def measure(source, url, **options):
    measurement = run(Job(study=source, target=url, **options), lambda *_: None)
    assert not measurement.aborted, measurement.aborted
    for name, layout in measurement.layouts.items():
        assert not layout.failure, (name, layout.failure)
    return measurement


def forecasts(source, url, measurement):
    study, kind = load_study(source), backend_for(url).name
    plans = {
        name: plan_layout(study, study.layouts[name], backend_named(kind).rules())
        for name in measurement.layouts
    }
    return {
        name: forecast(plan, backend_named(kind).cost_model(plan), Prices()) for name, plan in plans.items()
    }


def per_operation(layout, figure):
    return {name: getattr(seen, figure) / seen.operations for name, seen in layout.patterns.items()}


def pairs(expected, measurement, figure, read):
    """`read` takes what to expect from a pattern's forecast."""
    return [
        Pair(name, pattern, model.rate, read(model), per_operation(layout, figure)[pattern])
        for name, layout in measurement.layouts.items()
        for pattern, model in expected[name].patterns.items()
        if figure == "requests" or model.charge is not None
    ]


def mix_errors(found):
    """Of each layout's whole mix, weighted by rate."""
    layouts = {pair.layout: [p for p in found if p.layout == pair.layout] for pair in found}
    return {
        name: sum(p.rate * p.expected for p in some) / sum(p.rate * p.seen for p in some) - 1
        for name, some in layouts.items()
    }


def at_run_size(source, url, **options):
    """The model's charges and requests, with a run's."""
    measurement = measure(source, url, **options)
    expected = forecasts(source, url, measurement)
    return (
        pairs(expected, measurement, "charge", lambda model: model.run.charge),
        pairs(expected, measurement, "requests", lambda model: model.run.requests),
    )


def _times(size, factor):
    if isinstance(size, dict):
        return {percentile: value * factor for percentile, value in size.items()}
    return "..".join(str(int(end) * factor) for end in str(size).split(".."))


def tenfold(name, scale=None):
    """A study whose production is ten times its run, and one that runs at that size."""
    source, scale, entities = find_study(name), scale or TENFOLD[name][0], TENFOLD[name][1]
    small, large = (YAML(typ="safe").load(source.text) for _ in range(2))
    for entity, spec in small["entities"].items():
        factor = 10 if entity in entities else 1
        if "count" in spec:
            spec["count"] = round(spec["count"] * scale)
            spec["production"] = spec["count"] * factor
            # Plans are chosen for production's size, so that must be the same in both.
            large["entities"][entity] |= dict.fromkeys(("count", "production"), spec["production"])
        for ref, options in spec.get("refs", {}).items():
            if each := options.get("each"):
                each = each if isinstance(each, dict) else {"run": each}
                grown = _times(each["run"], factor)
                options["each"] = each | {"production": grown}
                large["entities"][entity]["refs"][ref]["each"] = each | {"run": grown, "production": grown}
    return [
        replace(source, text=json.dumps(document, default=lambda day: day.isoformat()))
        for document in (small, large)
    ]


def projected(small, large, url, **options):
    """A small run's charges projected to ten times its size, with those of a run that large."""
    first = measure(small, url, **options)
    expected = {
        layout: with_measured(
            model,
            per_operation(first.layouts[layout], "charge"),
            first.target,
            backend_for(url).tariff,
            Prices(),
        )
        for layout, model in forecasts(small, url, first).items()
    }
    second = measure(large, url, **options)
    return pairs(expected, second, "charge", lambda model: model.charge - model.production.hidden)


@contextmanager
def _local(kind):
    from harness.local import cassandra, cosmos

    with (cosmos if kind == "cosmos" else cassandra).running() as target:
        yield target if kind == "cosmos" else target.url


def _show(title, found):
    errors = [abs(pair.error) for pair in found]
    mix = max(mix_errors(found).values(), key=abs)
    print(
        f"{title}: {len(found)} pairs, median {median(errors):.1%}, worst {max(errors):.1%}, mix {mix:+.1%}"
    )
    for pair in found:
        if abs(pair.error) > 0.05:
            print(f"    {pair.layout} {pair.pattern}: {pair.expected:.2f}, seen {pair.seen:.2f}", flush=True)


if __name__ == "__main__":
    with _local(sys.argv[1]) as address:
        for study_name in sys.argv[2:] or TENFOLD:
            charges, requests = at_run_size(find_study(study_name), address, duration_s=3, rate=200)
            _show(f"{study_name}, charge", charges)
            _show(f"{study_name}, requests", requests)
            _show(
                f"{study_name}, ten times", projected(*tenfold(study_name), address, duration_s=3, rate=100)
            )
