"""What an operator would say against a layout, beyond its sizes and its load."""

from collections.abc import Iterator, Mapping

from harness.backends.cassandra.servers.disk import expired_share, grace_s, table_use
from harness.backends.cassandra.servers.prices import ClusterPrices
from harness.backends.cassandra.servers.sstables import windows
from harness.forecast.model import Breach, BreachKind
from harness.forecast.operations import StepLoad
from harness.forecast.prices import Prices
from harness.forecast.sizing import Sizings
from harness.plan.steps import DeleteStep, LayoutPlan
from harness.study.consistency import cql_level, replicas_needed
from harness.units import DAY_S
from harness.wording import brief, duration, listed, roughly, times

_MOST_WINDOWS = 50  # Cassandra's documentation advises 20 to 30.
_UNWORKABLE_WINDOWS = 10_000  # Each SSTable holds files open, and a node may have 100,000.
_SOONEST_REPAIR_S = DAY_S
_TIMEOUT_S = {False: 5, True: 10}  # by whether the read has no partition key


def advice(sizings: Sizings, steps: Mapping[str, list[StepLoad]], prices: Prices) -> Iterator[Breach]:
    plan, replication = sizings.layout, prices.of(ClusterPrices).replication
    yield from _views(plan)
    for name in plan.tables:
        yield from _table_options(name, sizings, prices.horizon_days)
    for name, its_steps in steps.items():
        yield from _slow_reads(
            name, its_steps, replicas_needed(plan.study.patterns[name].consistency, replication)
        )
    yield from _levels(plan, replication, prices.regions)
    yield from _ranges_beside_conditions(plan)


def _risk(limit: str, subject: str, message: str, kind: BreachKind = "limit") -> Breach:
    return Breach(when="advice", kind=kind, is_risk=True, limit=limit, subject=subject, message=message)


def _quoted(names: list[str]) -> str:
    return listed(f"`{name}`" for name in names)


def _views(plan: LayoutPlan) -> Iterator[Breach]:
    views = [name for name, collection in plan.collections.items() if collection.base]
    if views:
        what = "are materialized views" if views[1:] else "is a materialized view"
        message = (
            f"{_quoted(views)} {what}. Views are experimental and off by default. One can drift "
            "from its table "
            "for good, as when a node is lost, and repair does not mend that."
        )
        yield _risk("materialized views", plan.layout.name, message, "materialized_view")


def _table_options(name: str, sizings: Sizings, horizon_days: float) -> Iterator[Breach]:
    table = sizings.layout.tables[name]
    host, use = table[0], table_use(table, sizings, horizon_days)
    if windows(host, use) > _MOST_WINDOWS:
        fix = "Widen them" if host.ttl_s else "Give it a `ttl`"
        fact = (
            f"`{name}` comes to {roughly(windows(host, use))} time windows, each with an SSTable "
            "on every node"
        )
        risk = _risk("time windows", name, f"{fact}. {fix}, to have at most {_MOST_WINDOWS}.")
        yield risk.model_copy(update={"when": "now"}) if windows(host, use) > _UNWORKABLE_WINDOWS else risk
    if host.options.window_s and use.is_changed:
        fact = f"Rows of `{name}` are updated or deleted, and time windows never merge that with the old rows"
        yield _risk("changes under time windows", name, f"{fact}. Choose another compaction.")
    grace = grace_s(host, sizings)
    deletes = any(isinstance(write, DeleteStep) for each in table for write in sizings.layout.writes_to(each))
    if deletes and grace < _SOONEST_REPAIR_S:
        within = f"within {duration(grace / DAY_S)}" if grace else "at once"
        fact = (
            f"A row that is deleted from `{name}` comes back if a replica misses that and is not "
            f"repaired {within}"
        )
        yield _risk("grace period", name, f"{fact}.")
    expired = expired_share(host, sizings, horizon_days)
    if expired > 1 and not deletes:
        message = (
            f"The expired rows of `{name}` take {times(expired)} the disk of its live ones, for "
            "they are kept "
            f"for {duration(grace / DAY_S)}. Nothing is deleted from it, so lower its `gc_grace_seconds`."
        )
        yield Breach(when="advice", limit="expired rows", subject=name, message=message)


def _slow_reads(pattern: str, steps: list[StepLoad], replicas: int) -> Iterator[Breach]:
    for step in steps:
        if step.writes or not step.work.requests:
            continue
        seconds, timeout_s = (
            step.work.charge / step.work.requests / replicas / 1000,
            _TIMEOUT_S[bool(step.crossings)],
        )
        if seconds > timeout_s / 5:
            outcome = "Cassandra gives up after" if seconds > timeout_s else "That is near the timeout of"
            yield Breach(
                when="now" if seconds > timeout_s else "advice",
                limit="time of a read",
                subject=pattern,
                message=f"One request of `{pattern}` takes a replica of `{step.table}` about "
                f"{brief(seconds)} s. "
                f"{outcome} {timeout_s} s. Give it a key that leads to its rows.",
            )


def _levels(plan: LayoutPlan, replication: int, regions: int) -> Iterator[Breach]:
    fragile = [
        name
        for name, pattern in plan.study.patterns.items()
        if replicas_needed(pattern.consistency, replication, regions)
        >= replication * (1 if cql_level(pattern.consistency).startswith("LOCAL") else regions)
    ]
    if fragile:
        message = (
            f"Every replica must answer for {_quoted(fragile)}, so one node that is down fails requests. "
            "Lower the level, or raise `cassandra.replication`."
        )
        yield Breach(when="advice", limit="availability", subject=fragile[0], message=message)
    guarded = [name for name, each in plan.plans.items() if any(write.conditional for write in each.writes)]
    if guarded and regions > 1:
        message = (
            f"The conditions of {_quoted(guarded)} are settled within a region, at LOCAL_SERIAL. Send each "
            "record's writes to one region, or writers in different ones can lose updates."
        )
        yield _risk("conditions across regions", guarded[0], message, "lost_updates")


def _ranges_beside_conditions(plan: LayoutPlan) -> Iterator[Breach]:
    for name, collection in plan.collections.items():
        writes = plan.writes_to(collection)
        has_range = any(isinstance(write, DeleteStep) and not write.conditional for write in writes)
        if has_range and any(write.conditional for write in writes):
            message = (
                f"Ranges of `{name}` are deleted by the clients' clocks, and its other writes go by the "
                "nodes'. Keep those together, or a delete can miss a new row or remove a later one."
            )
            yield Breach(when="advice", limit="range deletes", subject=name, message=message)
