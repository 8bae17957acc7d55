"""Loads a study and leaves it on the target, for plain Locust."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from harness.api.observer import Observer, checked
from harness.api.options import LoadOptions, StudyName
from harness.api.preparation import Preparation
from harness.errors import Interrupted
from harness.local.servers import RunningTarget
from harness.run import launch
from harness.run.measurement import Measurement
from harness.scenarios import preparing
from harness.scenarios.loads import LoadRecord
from harness.study import find_study


@dataclass(frozen=True)
class Loaded:
    measurement: Measurement
    record: LoadRecord
    locust_command: str
    local: RunningTarget | None  # If there is one, it and its data last only as long as the block.

    @property
    def exit_code(self) -> int:
        return 3 if any(layout.failure for layout in self.measurement.layouts.values()) else 0


@contextmanager
def load(study: StudyName, *, observer: Observer | None = None, **options: Any) -> Iterator[Loaded]:
    given, observer = LoadOptions.of(options), checked(observer)
    preparation = Preparation(given, observer)
    is_local = preparation.target.url is None
    plan = preparation.plan(find_study(study, given.scale))
    preparing.refuse_second_load(plan.source, None if is_local else given.target)
    [plan] = preparation.approve([plan])
    with preparation.target.started(observer) as target:
        job = preparation.job(plan, target.url, nodes=target.nodes, load_only=True)
        with observer.progress() as progress:
            measurement = launch.run(job, progress)
        if measurement.interrupted and measurement.aborted:
            raise Interrupted("\nNot removed: ".join([measurement.aborted, *measurement.not_removed]))
        for notice in measurement.target.notices:
            observer.warn(notice)
        record = preparing.record(job, measurement, plan)
        try:
            yield Loaded(measurement, record, preparing.locust_command(record), target if is_local else None)
        finally:
            if is_local:
                record.forget()
