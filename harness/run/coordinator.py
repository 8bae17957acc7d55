"""The master process: takes a job through its stages, and cleans up whatever happens."""

import signal
import time
from contextlib import closing, suppress
from functools import partial
from typing import NoReturn

import gevent
from locust.runners import MasterRunner

from harness.backends.base import LimitReached
from harness.backends.registry import backend_for
from harness.budget import CapReached
from harness.check import Books, audit, balances, check
from harness.errors import BadInput, HarnessError, RequestFailed, TargetFailed
from harness.garbage import collect_seldom
from harness.local.cassandra.handle import require_alive
from harness.meter import Meter, current_meter
from harness.run import liveness, metrics
from harness.run.admin import drop_all
from harness.run.cluster import LOADS, Cluster
from harness.run.context import RunContext
from harness.run.control import Aborted, Control
from harness.run.guarded import LAG_S, Guarded
from harness.run.job import Job
from harness.run.loader import loads_side_by_side
from harness.run.measurement import LayoutMeasurement, Measurement, RunSettings, Stage
from harness.run.messages import Failure
from harness.run.orders import Join, LoadLayouts, Reply
from harness.run.pacing import refuse_impossible
from harness.run.parent import Parent
from harness.run.recorder import RunTotals
from harness.run.rounds import Rounds
from harness.run.scheduler import Hellos, TaskScheduler
from harness.run.trials import Trials
from harness.wording import listed

_WATCH_EVERY_S = 0.25


class Coordinator:
    _context: RunContext
    _scheduler: TaskScheduler
    _result: Measurement
    _cluster: Cluster | None

    def __init__(self, runner: MasterRunner) -> None:
        self.live = RunTotals()  # all measured operations so far
        self._runner = runner
        self._control = Control()
        self._stages_over = False
        self._hellos = Hellos(runner)
        self._parent = Parent(on_stop=self._stop)
        self._job = Job.model_validate(self._parent.receive())
        self._control.set_cap(self._job.charge_cap)
        self._last_progress: tuple[Stage, int, int] | None = None
        self._created = False  # something, perhaps
        self._existing: list[str] = []  # the layouts that were created whole

    def serve(self) -> NoReturn:
        gevent.signal_handler(signal.SIGTERM, self._stop, "Interrupted by SIGTERM.")
        self._parent.finish(lambda: self._coordinate().model_dump(mode="json"))

    def _stop(self, reason: str) -> None:
        if not self._stages_over:  # A run that has only its cleaning left keeps its verdict.
            self._control.stop(TargetFailed(reason))

    def _progress(self, stage: Stage, done: int = 0, total: int = 0) -> None:
        if self._last_progress != (stage, done, total):
            self._last_progress = stage, done, total
            self._parent.send(progress=self._last_progress)

    @property
    def _loaded(self) -> dict[str, LayoutMeasurement]:
        return {name: layout for name, layout in self._result.layouts.items() if not layout.failure}

    def _coordinate(self) -> Measurement:
        job, control = self._job, self._control
        self._progress("connect")
        self._scheduler = TaskScheduler(self._runner, job, control, self._hellos)
        with liveness.going(job.run, backend_for(job.target).parse_url(job.target).place):
            try:
                self._prepare()
                collect_seldom()
                endpoint = metrics.serve(self._context, self.live, self._result)
                renewing = gevent.spawn_later(
                    liveness.RENEW_EVERY_S, liveness.renew_marks, self._context.database, job.run
                )
                watching = gevent.spawn(self._watch_nodes)
                self._go_through_stages()
                self._stages_over = True
                gevent.killall([renewing, watching])
            finally:
                self._scheduler.dismiss()
            current_meter.set(Meter())
            with closing(self._context.database):
                self._clean_up()
        if endpoint and not control.cause:  # An aborted run ends at once.
            endpoint.close()
        if isinstance(control.cause, BadInput):
            message = "\nNot removed: ".join([str(control.cause), *self._result.not_removed])
            raise TargetFailed(message) if self._result.not_removed else BadInput(message)
        return self._so_far()

    def _watch_nodes(self) -> None:
        """A quorum outlives one node, so without this the run would go on, and measure another cluster."""
        while self._job.nodes and not (death := self._dead_node()):
            gevent.sleep(_WATCH_EVERY_S)
        if self._job.nodes and death:
            self._control.stop(death)

    def _dead_node(self) -> TargetFailed | None:
        try:
            require_alive(self._job.nodes)
        except TargetFailed as death:
            return death
        return None

    def _so_far(self) -> Measurement:
        result, control = self._result, self._control
        result.target = self._context.database.inspect().info
        result.requests, result.charge = control.meter.requests, control.meter.charge
        result.aborted = str(control.cause) if control.cause else None
        result.dead_workers = self._scheduler.pool.dead
        return result

    def _checkpoint(self) -> None:
        """Hands the parent all that has been measured. It waits, so that saving that disturbs no round."""
        self._parent.ask(checkpoint=self._so_far().model_dump_json())

    def _is_settled(self) -> bool:
        """Only the parent can tell, since it has the forecasts that a verdict needs."""
        return bool(self._parent.ask(look=self._so_far().model_dump_json()))

    def _prepare(self) -> None:
        """Everything that can be refused before the target is changed."""
        job = self._job
        self._context = context = RunContext(job)
        servers = context.backend.servers(context.database)
        self._cluster = Cluster(context, servers) if servers else None
        if not job.load_only:
            refuse_impossible(context)
        self._result = Measurement(
            target=context.database.inspect().info,
            settings=RunSettings(
                run=job.run,
                seed=job.seed,
                processes=job.workers,
                rate=job.rate,
                users=job.users,
                duration_s=job.duration_s,
                p99_ms=job.p99_ms,
            ),
            layouts={name: LayoutMeasurement() for name in context.plans},
            skipped=context.skipped,
        )

    def _go_through_stages(self) -> None:
        try:
            self._scheduler.gather(partial(self._progress, "connect"))
            self._scheduler.ask(Join(job=self._job))
            self._checkpoint()
            self._create()
            self._load()
            if not self._job.load_only:
                rounds = Rounds(
                    self._runner, self._scheduler, self._context, self._loaded, self.live, self._verify_data
                )
                self._check(rounds)
                books = self._open_books(rounds)
                trials = Trials(
                    self._context,
                    rounds,
                    self._control,
                    self._cluster,
                    self._result,
                    self._after_round,
                    self._is_settled,
                )
                self._progress("warm up")
                trials.measure()
                self._audit(books)
                trials.search_capacity()
        except Aborted:
            pass
        except CapReached:
            self._control.stop_at_cap()
        except RequestFailed as error:
            self._control.stop(self._dead_node() or self._vanished() or error)
        except Exception as error:
            self._control.stop(self._dead_node() or Failure.of(error).error())

    def _after_round(self, stage: Stage, done: int, total: int) -> None:
        require_alive(self._job.nodes)
        if done and stage != "warm up":
            self._checkpoint()
        self._progress(stage, done, total)

    def _create(self) -> None:
        database, plans = self._context.database, self._context.plans
        meter = Meter()
        current_meter.set(meter)
        try:
            try:
                self._create_layouts()
            except LimitReached as limit:
                limit.fit(list(plans.values()))
                self._existing.clear()
                for owned in database.owned():
                    if owned.run == self._job.run:
                        database.drop(owned)
                self._create_layouts()
        finally:
            self._control.count(0, meter.charge)

    def _create_layouts(self) -> None:
        for done, (name, plan) in enumerate(self._context.plans.items()):
            self._progress("create", done, len(self._context.plans))
            self._control.proceed()
            self._created = True
            try:
                self._context.database.create(plan, self._job.run)
            except RequestFailed as error:
                if Failure.of(error).blame != "layout":
                    raise
                self._result.layouts[name].failure = f"It could not be created. {error}"
            else:
                self._result.layouts[name].failure = None
                self._existing.append(name)

    def _load(self) -> None:
        rows = {name: sum(self._context.to_load(name).values()) for name in self._loaded}
        total, parts = sum(rows.values()), LOADS if self._job.nodes else 1
        for part in range(parts):
            names = list(self._loaded)
            for together in [names] if loads_side_by_side(self._context) else [[name] for name in names]:
                self._load_layouts(LoadLayouts(layouts=together, part=part, parts=parts), total)
            if self._cluster:
                self._cluster.flush()
        if len(self._loaded) < len(rows):
            self._verify_data()
        if not self._loaded:
            causes = "".join(f"\n  {name}: {layout.failure}" for name, layout in self._result.layouts.items())
            raise TargetFailed(f"No layout could be loaded.{causes}")
        self._progress("load", total, total)
        if self._cluster and not self._job.load_only:
            self._cluster.age(self._loaded)

    def _load_layouts(self, task: LoadLayouts, total: int) -> None:
        layouts = self._result.layouts
        earlier = {name: layouts[name].load for name in task.layouts}

        def note(replies: list[Reply]) -> None:
            for name, before in earlier.items():
                layouts[name].load = before.plus([each.loads[name] for each in replies if name in each.loads])
            self._progress("load", sum(each.load.rows for each in layouts.values()), total)

        for reply in self._scheduler.ask(task, note):
            if reply.failure:
                self._verify_data()
                names = f"{listed(task.layouts)} {'was' if len(task.layouts) == 1 else 'were'}"
                raise TargetFailed(f"The target failed while {names} being loaded. {reply.failure.message}")
            for name, message in reply.unloadable.items():
                layouts[name].failure = f"It could not be loaded. {message}"

    def _subject(self, layout: str) -> Guarded:
        return Guarded(self._context, layout, self._control)

    def _check(self, rounds: Rounds) -> None:
        context = self._context
        subjects = {name: self._subject(name) for name in self._loaded}
        if context.database.inspect().traits.billed_by or any(each.may_lag for each in subjects.values()):
            time.sleep(LAG_S)  # The workers loaded the rows, so this process's session does not cover them.
        current_meter.set(self._control.meter)
        results = check(context.dataset, context.workload, subjects, partial(self._progress, "check"))
        self._control.proceed()
        if any(result.mismatches for result in results.values()):
            self._verify_data()
        for name, result in results.items():
            subjects[name].refuse_doubtful(result)
        for name, result in results.items():
            self._result.layouts[name].check = result
        rounds.skip(next(iter(results.values())).rounds)

    def _open_books(self, rounds: Rounds) -> dict[str, Books]:
        """Hand-written operations do not tell what they add, so their layouts have none."""
        books, study = {}, self._context.study
        for name in self._loaded:
            if name not in self._context.handwritten:
                with suppress(RequestFailed):
                    books[name] = Books(study, balances(self._subject(name), study), rounds.ledgers[name])
        return books

    def _audit(self, books: dict[str, Books]) -> None:
        for done, (name, layout) in enumerate(self._loaded.items()):
            self._progress("audit", done, len(self._loaded))
            with suppress(RequestFailed):  # A layout that cannot be scanned has an unknown drift.
                layout.drift = audit(self._subject(name), books=books.get(name))
        # Reads of data that has gone may have found nothing, cheaply and with no error.
        self._verify_data()

    def _verify_data(self) -> None:
        """No layout is blamed for tables that someone else has removed."""
        vanished = self._vanished()
        if vanished:
            raise vanished

    def _vanished(self) -> TargetFailed | None:
        database, plans, meter = self._context.database, self._context.plans, Meter()
        outer = current_meter.set(meter)
        missing = []
        with suppress(HarnessError):  # The target's own faults are judged where they strike.
            for name in self._existing:
                missing += database.missing(plans[name], self._job.run)
        current_meter.reset(outer)
        self._control.count(0, meter.charge)
        if not missing:
            return None
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        return TargetFailed(
            f"The run's data has vanished from the target: {missing[0]}{more}. "
            "Something else removed it, such as `clean --run`. Run it again."
        )

    def _clean_up(self) -> None:
        job, result, database = self._job, self._result, self._context.database
        if not self._created or job.target_ends or self._dead_node():  # Nodes take their data with them.
            return
        keeps = job.keep or (job.load_only and not self._control.cause)
        if not keeps:
            self._progress("clean up")
        try:
            ours = [owned for owned in database.owned() if owned.run == job.run]
        except HarnessError as error:
            result.not_removed = [f"all that run {job.run} created: {error}"]
            return
        if keeps:
            result.kept = ours
        else:
            result.not_removed = drop_all(database, ours)
