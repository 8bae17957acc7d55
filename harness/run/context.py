"""What every process of a run derives from the job for itself."""

from harness.backends import connect
from harness.backends.base import LoadedLayout
from harness.data import Dataset, Workload
from harness.errors import BadInput
from harness.execute.executor import Executor
from harness.plan import handwritten
from harness.plan.planner import plan_layout
from harness.plan.rules import Inexpressible
from harness.plan.steps import LayoutPlan
from harness.run.job import Job
from harness.study import load_study
from harness.study.layouts import Collection


class RunContext:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.study = study = load_study(job.study)
        names = list(study.layouts) if job.layouts is None else job.layouts
        if unknown := [name for name in names if name not in study.layouts]:
            raise BadInput(f"{study.name} has no layout {unknown[0]!r}. It has {', '.join(study.layouts)}.")
        self.handwritten = handwritten.load(job.handwritten, study) if job.handwritten else {}
        self.dataset = Dataset(study, job.seed)
        self.workload = Workload(self.dataset)
        self.database = connect(job.target)
        self.plans: dict[str, LayoutPlan] = {}
        self.skipped: dict[str, str] = {}
        for name in names:
            by_hand = self.handwritten.get(name, {})
            try:
                self.plans[name] = plan_layout(study, study.layouts[name], self.database.rules, by_hand)
            except Inexpressible as reason:
                self.skipped[name] = str(reason)
        self._opened: dict[str, LoadedLayout] = {}
        self._executors: dict[str, Executor] = {}

    def to_load(self, layout: str) -> dict[Collection, int]:
        """Each collection with its number of rows. The server fills views itself."""
        collections = self.plans[layout].collections.values()
        return {each: self.dataset.count(each.entity) for each in collections if not each.base}

    def opened(self, layout: str) -> LoadedLayout:
        if layout not in self._opened:
            self._opened[layout] = self.database.open(self.plans[layout], self.job.run)
        return self._opened[layout]

    def executor(self, layout: str) -> Executor:
        if layout not in self._executors:
            by_hand = self.handwritten.get(layout, {})
            self._executors[layout] = Executor(
                self.plans[layout], self.opened(layout), self.workload.bounds, handwritten=by_hand
            )
        return self._executors[layout]
