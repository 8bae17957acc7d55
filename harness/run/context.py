"""What every process of a run derives from the job for itself."""

from copy import copy

from harness.backends.registry import backend_for
from harness.data import Dataset, Workload
from harness.execute.executor import Executor
from harness.execute.requests import LoadedLayout
from harness.plan.study_plan import plan_study
from harness.run.job import Job
from harness.study.layouts import Collection


class RunContext:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.backend = backend_for(job.target)
        self.database = self.backend.connect(job.target)
        limitations = job.limitations
        if limitations is None:
            limitations = self.database.inspect().traits.limitations
        planned = plan_study(job.study, self.backend.rules(limitations), job.layouts, job.handwritten)
        self.study = planned.study
        self.plans = planned.layouts
        self.skipped = planned.skipped
        self.handwritten = planned.handwritten
        self.dataset = Dataset(self.study, job.seed)
        self.workload = Workload(self.dataset)
        self._own_workloads: dict[str, Workload] = {}
        self._opened: dict[str, LoadedLayout] = {}
        self._executors: dict[str, Executor] = {}

    def to_load(self, layout: str) -> dict[Collection, int]:
        """Each collection with its number of rows. The server fills views itself."""
        collections = self.plans[layout].collections.values()
        return {each: self.dataset.count(each.entity) for each in collections if not each.base}

    def own_workload(self, layout: str) -> Workload:
        """It goes on from where the shared one stands, for this layout alone."""
        if layout not in self._own_workloads:
            self._own_workloads[layout] = copy(self.workload)
            self._executors.pop(layout, None)
        return self._own_workloads[layout]

    def opened(self, layout: str) -> LoadedLayout:
        if layout not in self._opened:
            self._opened[layout] = self.database.open(self.plans[layout], self.job.run)
        return self._opened[layout]

    def executor(self, layout: str) -> Executor:
        if layout not in self._executors:
            self._executors[layout] = self.executor_on(layout, self.opened(layout))
        return self._executors[layout]

    def executor_on(self, layout: str, storage: LoadedLayout) -> Executor:
        workload = self._own_workloads.get(layout, self.workload)
        return Executor(self.plans[layout], storage, workload.bounds, self.handwritten.get(layout))
