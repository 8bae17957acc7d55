"""From `--vary` to a comparison at each of its values."""

import math
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from harness.analysis import sweep as sweeps
from harness.analysis.parameter import OF_TOTAL_RATE, TOTAL_RATE, Parameter
from harness.cli import running, targets
from harness.cli.planning import Planned
from harness.cli.running import Request
from harness.cli.screen import note, output
from harness.data import Dataset
from harness.errors import BadInput, TargetFailed
from harness.report import sweep as report

_MOST_VALUES = 50


@dataclass(frozen=True)
class _Step:
    text: str  # as it was typed
    value: float
    planned: Planned
    rate: float | None

    @property
    def folder(self) -> str:
        return "at-" + re.sub(r"[^\w.-]", "", self.text)


def run(request: Request, vary: str) -> int:
    parameter, steps = _steps(request, vary)
    folder = request.folder(f"{steps[0].planned.study.name}-sweep")
    for step in steps:
        replace(request, out=folder / step.folder).folder(step.folder)
    request = request.approved([step.planned for step in steps])
    runs: list[sweeps.SweepRun] = []
    try:
        with targets.started(request.target) as target:
            for place, step in enumerate(steps, 1):
                note(f"{parameter.name}={step.text} ({place} of {len(steps)})", "bold")
                job = replace(request, rate=step.rate).job(step.planned, target.url)
                measurement = running.measure(job, target)
                result = running.conclude(request, step.planned, job, measurement, folder / step.folder)
                if result.aborted:
                    raise TargetFailed(result.aborted)
                runs.append(sweeps.SweepRun(step.value, step.folder, result))
    finally:  # however it ends, the values that are done make a sweep
        if runs:
            sweep = sweeps.conclude(parameter, runs, [step.value for step in steps[len(runs) :]])
            _publish(sweep, folder)
    return sweep.exit_code


def _publish(sweep: sweeps.Sweep, folder: Path) -> None:
    (folder / sweeps.FILE).write_text(sweep.model_dump_json(indent=1) + "\n", encoding="utf-8")
    (folder / running.REPORT).write_text(report.render(sweep), encoding="utf-8")
    report.show(sweep, output)
    note(f"Report: {folder / running.REPORT}")


def _steps(request: Request, vary: str) -> tuple[Parameter, list[_Step]]:
    """Every value checked and planned, the lowest first."""
    name, _, listed = (part.strip() for part in vary.rpartition("="))
    texts = [text.strip() for text in listed.split(",")]
    if not name or not all(texts) or not 2 <= len(texts) <= _MOST_VALUES:
        raise BadInput(
            f"--vary needs a name and 2 to {_MOST_VALUES} values. Write it like order.each=1,10,100."
        )
    if name == TOTAL_RATE:
        parameter, steps = OF_TOTAL_RATE, _rates(request, texts)
    else:
        steps = []
        for text in texts:
            planned = request.plan({name: text})
            Dataset(planned.study, request.seed)  # which refuses a study that it cannot generate
            parameter, value = Parameter.of(name, planned.study)
            steps.append(_Step(text, value, planned, request.rate))
    steps.sort(key=lambda step: step.value)
    for one, other in pairwise(steps):
        if one.value == other.value:
            raise BadInput(f"--vary: `{one.text}` and `{other.text}` come to the same. Keep one of them.")
    return parameter, steps


def _rates(request: Request, texts: list[str]) -> list[_Step]:
    if request.rate or request.users:
        raise BadInput("--vary rate=... sets the load itself. Leave out --rate and --users.")
    planned, steps = request.plan(), []
    for text in texts:
        try:
            rate = float(text)
        except ValueError:
            rate = math.nan
        if not 0 < rate < math.inf:
            raise BadInput(f"--vary: `{text}` is not a rate. Give operations a second, such as 200.")
        request.job(planned, request.target, rate=rate)  # which refuses a rate that cannot be sent
        steps.append(_Step(text, rate, planned, rate))
    return steps
