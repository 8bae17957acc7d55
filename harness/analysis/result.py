"""A finished comparison, as `result.json` holds it: all that a report needs."""

import os
import platform
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from itertools import permutations
from pathlib import Path
from typing import Literal

import orjson
from pydantic import BaseModel, PrivateAttr, ValidationError, model_validator

from harness.analysis.caveats import Caveat, caveats, guesses
from harness.analysis.design import Design
from harness.analysis.figures import LayoutResult, layout_result
from harness.analysis.server_work import ServerState, state_of
from harness.analysis.thresholds import Threshold, thresholds
from harness.analysis.verdict import Verdict, judge
from harness.analysis.what_if import WhatIf
from harness.errors import BadInput
from harness.files import write_whole
from harness.run.job import Job
from harness.run.measurement import Measurement, RunSettings
from harness.study import Study, StudySource
from harness.target import TargetInfo

FORMAT = 1
FILE = "result.json"
_CREDENTIALS = re.compile(r"(?<=://)[^/\s]*@|[?&;][\w-]*(key|sig|pass\w*|pwd|token|secret)=[^&;\s]*", re.I)


@dataclass(frozen=True)
class Target(TargetInfo):
    url: str

    def __str__(self) -> str:
        return f"{self.product} {self.version}" if self.version else self.product


class Result(BaseModel):
    format: Literal[1] = 1
    harness: str  # the version that made it
    finished: datetime
    question: str
    verdict: Verdict
    warnings: list[Caveat]
    thresholds: list[Threshold]
    aborted: str | None
    target: Target
    settings: RunSettings
    servers: ServerState | None = None  # of nodes that the harness started
    requests: int | None = None  # of all stages: loading, checking and warming up too
    charge: float | None = None
    machine: str  # of the master
    command: list[str]
    study: StudySource
    skipped: dict[str, str]  # layouts that the database cannot express, and why
    layouts: dict[str, LayoutResult]
    what_if: WhatIf | None = None  # by the model alone; None if the run was cut short, or is part of a sweep

    _folder: Path | None = PrivateAttr(None)

    @property
    def folder(self) -> Path | None:
        """Where it is saved, with its `report.html`."""
        return self._folder

    @property
    def exit_code(self) -> int:
        """The command's: 0 if all is well, 1 if the study fails as a test, and 3 if the run did."""
        if self.aborted or self.left_behind:
            return 3
        wrong = any(layout.check and layout.check.mismatches for layout in self.layouts.values())
        # A layout that the target could not store has its thresholds unjudged, and its own exit code.
        unmet = any(
            each.status == "missed" or (each.status != "met" and each.layout not in self.verdict.failed)
            for each in self.thresholds
        )
        none_fit = self.verdict.disqualified.keys() == self.layouts.keys()
        none_holds = self.settings.p99_ms and not any(
            layout.capacity.operations_per_s for layout in self.layouts.values()
        )
        if wrong or unmet or none_fit or none_holds:
            return 1
        return 3 if self.verdict.failed else 0

    @property
    def left_behind(self) -> list[str]:
        """The warnings about data that could not be removed."""
        return [warning.message for warning in self.warnings if warning.kind == "not_removed"]

    @property
    def ranked(self) -> dict[str, LayoutResult]:
        """The layouts, the best first."""
        return {name: self.layouts[name] for name in (*self.verdict.ranking, *self.layouts)}

    @model_validator(mode="after")
    def _consistent(self) -> "Result":
        verdict = self.verdict
        named = {*verdict.ranking, *verdict.tied, *verdict.beaten, *verdict.disqualified, verdict.winner}
        if not self.layouts or named - {*self.layouts, None}:
            raise ValueError("the verdict is about a layout that is missing")
        compared = {(comparison.layout, comparison.against) for comparison in verdict.comparisons}
        if compared != set(permutations((name for name, each in self.layouts.items() if each.mix), 2)):
            raise ValueError("the verdict does not compare the layouts that were measured")
        patterns = next(iter(self.layouts.values())).design.patterns.keys()
        for layout in self.layouts.values():
            design = layout.design
            whole = design.patterns.keys() == design.forecast.patterns.keys() == patterns
            if {each.table for each in design.forecast.collections.values()} != design.forecast.tables.keys():
                raise ValueError("a layout lacks one of its tables")
            if not whole or (layout.mix and layout.patterns.keys() != patterns):
                raise ValueError("a layout lacks one of the patterns")
        if self.what_if and self.what_if.points[0].layouts.keys() != self.layouts.keys():
            raise ValueError("the what-if is about other layouts")
        return self


def conclude(
    job: Job, study: Study, measurement: Measurement, designs: Mapping[str, Design], command: list[str]
) -> Result:
    """`designs` has one for each layout of the measurement, and `command` is what repeats the run."""
    target = measurement.target
    layouts = {
        name: layout_result(measured, designs[name], target, measurement.servers)
        for name, measured in measurement.layouts.items()
    }
    held = thresholds(study, layouts, measurement.skipped, target)
    verdict = judge(measurement, layouts, held, study.goal)
    return Result(
        harness=version("nosql-harness"),
        finished=datetime.now(UTC).replace(microsecond=0),
        question=study.question,
        verdict=verdict,
        warnings=[*guesses(job.study), *verdict.caveats(), *caveats(measurement, layouts)],
        thresholds=held,
        aborted=measurement.aborted,
        target=Target(**asdict(target), url=_CREDENTIALS.sub("", job.target)),
        settings=measurement.settings,
        servers=state_of(measurement.servers),
        requests=measurement.requests,
        charge=None if target.charge == "unknown" else measurement.charge,
        machine=f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores",
        command=without_secrets(command),
        study=job.study,
        skipped=measurement.skipped,
        layouts=layouts,
    )


def without_secrets(command: list[str]) -> list[str]:
    return [_CREDENTIALS.sub("", word) for word in command]


def save(result: Result, folder: Path) -> Path:
    """Writes the folder's `result.json`, in place of any that is there. Raises OSError."""
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / FILE, result.model_dump_json(indent=1) + "\n")
    result._folder = folder
    return folder / FILE


def load(place: Path) -> Result:
    """Reads a `result.json`, or the one in a folder."""
    file = place / FILE if place.is_dir() else place
    fix = "Name a folder that `nosql-harness compare` wrote."
    try:
        content = orjson.loads(file.read_bytes())
    except OSError as error:
        raise BadInput(f"{file}: cannot be read ({error.strerror}). {fix}") from None
    except ValueError:
        raise BadInput(f"{file}: the result is damaged, or is not JSON. {fix}") from None
    found = content.get("format") if isinstance(content, dict) else None
    if type(found) is not int:
        raise BadInput(f"{file}: this is not a result, for it has no `format` number. {fix}")
    if found > FORMAT:
        raise BadInput(
            f"{file}: the result has format {found}, and this version reads {FORMAT}. Upgrade nosql-harness."
        )
    try:
        result = Result.model_validate(content)
    except ValidationError as error:
        fault = error.errors()[0]
        where = f" at {'.'.join(map(str, fault['loc']))!r}" if fault["loc"] else ""
        raise BadInput(
            f"{file}: the result is damaged{where} ({fault['msg']}). Run the comparison again."
        ) from None
    result._folder = file.parent
    return result
