"""From the command line's options to a saved result."""

import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.analysis import result as results
from harness.analysis.design import design_of
from harness.cli import consent, planning
from harness.cli.planning import Planned
from harness.cli.screen import progress_bars
from harness.cli.serve import WORKER_PORT
from harness.cli.targets import Running
from harness.errors import BadInput
from harness.forecast.prices import load_prices
from harness.report import html
from harness.run import launch
from harness.run.job import Job
from harness.run.measurement import Measurement
from harness.study import find_study

REPORT = "report.html"


@dataclass(frozen=True)
class Request:
    """The options of `options.loading`, `options.measuring` and `options.workers`."""

    study: str
    target: str
    layouts: str | None
    scale: float
    seed: int
    processes: int
    workers: int
    bind: str
    bind_port: int | None
    max_charge: float | None
    python: Path | None
    yes: bool
    duration: float | None = None
    rate: float | None = None
    users: int | None = None
    metrics_port: int | None = None
    prices: Path | None = None
    out: Path | None = None

    def plan(self, overrides: dict[str, str] | None = None) -> Planned:
        planned = planning.plan(
            find_study(self.study, self.scale, overrides), self.target, self.layouts, self.python
        )
        self.job(planned, self.target)  # so that options that clash are refused before anything starts
        return planned

    def approved(self, runs: Sequence[Planned]) -> "Request":
        """With the user's consent, and the cap on charge that goes with it."""
        cap = consent.obtain(runs, self.target, self.max_charge, load_prices(self.prices), yes=self.yes)
        return replace(self, max_charge=cap)

    def job(self, planned: Planned, url: str, **more: Any) -> Job:
        settings = {
            "layouts": [*planned.plans, *planned.skipped],
            "seed": self.seed,
            "duration_s": self.duration,
            "rate": self.rate,
            "users": self.users,
            "processes": self.processes,
            "remote_workers": self.workers,
            "bind_host": self.bind,
            "bind_port": self.bind_port or (WORKER_PORT if self.workers else 0),
            "charge_cap": self.max_charge,
            "handwritten": self.python and str(self.python),
            "metrics_port": self.metrics_port,
        }
        given = {name: value for name, value in settings.items() if value is not None}
        try:
            return Job.model_validate({"study": planned.source, "target": url} | given | more)
        except ValidationError as error:
            fault = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise BadInput(f"The options clash: {fault}.") from None

    def folder(self, name: str) -> Path:
        """Where the results go. It is tried now, since a run is too dear to lose for want of a folder."""
        if self.out:
            folder = self.out
            if taken := next(
                (f for f in (results.FILE, REPORT, "sweep.json") if (folder / f).exists()), None
            ):
                raise BadInput(f"{folder / taken} exists, and would be overwritten. Choose another --out.")
        else:
            first = Path("results") / f"{name}-{datetime.now():%Y%m%d-%H%M%S}"
            folder = next(f for n in count() if not (f := Path(f"{first}-{n}") if n else first).exists())
        try:
            tempfile.TemporaryFile(
                dir=next(f for f in (folder, *folder.absolute().parents) if f.exists())
            ).close()
        except OSError as error:
            raise BadInput(f"{folder}: cannot be written ({error.strerror}). Choose another --out.") from None
        return folder


def measure(job: Job, target: Running) -> Measurement:
    with progress_bars() as progress:
        return launch.run(job, progress, target.flush)


def conclude(
    request: Request, planned: Planned, job: Job, measurement: Measurement, folder: Path
) -> results.Result:
    """Judge a measurement, and save it with its report."""
    prices = load_prices(request.prices)
    designs = {name: design_of(planned.plans[name], planned.kind, prices) for name in measurement.layouts}
    result = results.conclude(job, measurement, designs, ["nosql-harness", *sys.argv[1:]])
    results.save(result, folder)
    (folder / REPORT).write_text(html.render(result), encoding="utf-8")
    return result
