"""A layout as plain data, made with no database: `explain` prints it, and a result keeps it."""

from collections import defaultdict
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from harness.backends.base import Backend, Schema
from harness.backends.cluster import RUN_REPLICATION
from harness.backends.columns import DiagramColumn
from harness.backends.registry import backend_named
from harness.data import Dataset
from harness.forecast.cost_model import Tariff
from harness.forecast.model import Forecast
from harness.forecast.prices import Prices
from harness.plan.atomicity import is_atomic
from harness.plan.describe import requests
from harness.plan.races import condition_can_race, losing_updates
from harness.plan.stale_copies import can_leave_stale_copies
from harness.plan.steps import LayoutPlan, table_of
from harness.study import Study
from harness.study.layouts import Bucket, KeyPart, Label, Shard, Slot
from harness.study.patterns import Pattern

_SAMPLE_ITEMS = 2  # of each list
_SAMPLE_CHARACTERS = 48


class CollectionDesign(BaseModel):
    entity: str
    table: str  # or container; collections may share one
    group: str | None
    base: str | None  # the collection that the server keeps it up from
    deferred: bool
    ttl_s: int | None
    partition: list[str]
    hierarchical: bool = False
    order: list[str]
    added: list[str]  # the end of `order` that was not asked for, and keeps rows from overwriting each other
    columns: list[DiagramColumn]
    sample: dict[str, Any] | None  # with long texts and lists cut short; None if there are no rows


class RequestDesign(BaseModel):
    stage: int  # from 1; the requests of a stage are made at once
    text: str
    notes: list[str]


class PatternDesign(BaseModel):
    kind: str
    rate: float
    handwritten: bool = False  # then nothing below is known
    requests: list[RequestDesign] = []
    tables: list[str] = []
    crosses_partitions: bool = False
    atomic: bool | None = None  # None if it writes nothing
    may_lose_updates: bool = False  # it writes back what it has read, with no condition
    condition_can_race: bool = False  # its `if` is only read, and no write tests it
    copies_can_drift: bool = False  # it sets one value in several places, and not in one transaction


class Design(BaseModel):
    layout: str
    database: str
    ddl: str
    collections: dict[str, CollectionDesign]
    patterns: dict[str, PatternDesign]
    forecast: Forecast  # in the units of the service that bills by request
    cluster: Forecast | None = None  # in the CPU time of servers of one's own, if it is planned for such
    prices: Prices
    retention_s: dict[str, int] = {}  # of each entity whose records expire wherever they are stored

    @property
    def judged(self) -> Forecast:
        """The forecast that the verdict goes by."""
        return self.cluster or self.forecast

    @property
    def tariff(self) -> Tariff:
        return backend_named(self.database).tariffs[self.judged.money.service]

    def is_priced_on(self, product: str) -> bool:
        """Whether its bill is one that this product would send."""
        return product not in backend_named(self.database).unpriced_products

    @property
    def tables(self) -> dict[str, dict[str, CollectionDesign]]:
        tables: dict[str, dict[str, CollectionDesign]] = {}
        for name, collection in self.collections.items():
            tables.setdefault(collection.table, {})[name] = collection
        return tables


def design_of(
    plan: LayoutPlan,
    backend: Backend,
    prices: Prices,
    run_nodes: int = RUN_REPLICATION,
    forecasts: tuple[Forecast, Forecast | None] | None = None,
) -> Design:
    """`forecasts` are those of a scenario, in place of the study's own."""
    schema, dataset = backend.schema(plan), _dataset(plan.study)
    collections = {}
    for name, collection in plan.collections.items():
        rows = dataset.rows(collection, 0, 1)
        collections[name] = CollectionDesign(
            entity=collection.entity.name,
            table=table_of(collection),
            group=collection.group,
            base=collection.base,
            deferred=collection.deferred,
            ttl_s=collection.ttl_s,
            partition=[_key_part(part) for part in collection.partition],
            hierarchical=collection.hierarchical,
            order=[_key_part(part) for part in collection.clustering],
            added=[_key_part(part) for part in collection.added],
            columns=schema.diagram(collection),
            sample=_shortened(schema.sample(collection, rows[0])) if rows else None,
        )
    foreseen, on_cluster = forecasts or backend.forecasts(plan, prices, run_nodes)
    overflowing = {breach.subject for breach in foreseen.breaches if breach.limit.startswith("batch")}
    unsafe = losing_updates(plan)
    return Design(
        layout=plan.layout.name,
        database=backend.name,
        ddl=schema.ddl(),
        collections=collections,
        patterns={
            name: _pattern(pattern, plan, schema, name in overflowing, name in unsafe)
            for name, pattern in plan.study.patterns.items()
        },
        forecast=foreseen,
        cluster=on_cluster,
        prices=prices.stated([each.price_list for each in backend.tariffs.values()]),
        retention_s=_retention(plan),
    )


def _retention(plan: LayoutPlan) -> dict[str, int]:
    """A roll-up keeps no records, however long it lives."""
    lives: dict[str, list[int]] = defaultdict(list)
    for collection in plan.collections.values():
        if not (collection.grouping and collection.grouping.totals):
            source = plan.collections[collection.base] if collection.base else collection
            for _, shape in collection.shape.places():
                lives[shape.entity.name].append(source.ttl_s or 0)
    return {entity: max(seconds) for entity, seconds in lives.items() if all(seconds)}


@lru_cache(maxsize=1)
def _dataset(study: Study) -> Dataset:
    """Shared by a study's layouts, since drawing its values is most of a design's work."""
    return Dataset(study, 0)


def _pattern(
    pattern: Pattern, layout: LayoutPlan, schema: Schema, overflows: bool, is_unsafe: bool
) -> PatternDesign:
    """`overflows` says that its writes to one partition can be too many for one batch."""
    plan = layout.plans.get(pattern.name)
    if not plan:
        return PatternDesign(kind=pattern.kind, rate=pattern.rate, handwritten=True)
    written = {table_of(write.collection) for write in plan.writes}
    # A view follows its table a moment later, and can miss a write for good.
    feeds_a_view = any(each.base in written for each in layout.collections.values())
    atomic = is_atomic(plan, layout) and not (overflows or feeds_a_view) if plan.writes else None
    return PatternDesign(
        kind=pattern.kind,
        rate=pattern.rate,
        requests=[
            RequestDesign(stage=r.stage, text=r.text, notes=list(r.notes))
            for r in requests(plan, layout, schema.describe, overflows)
        ],
        tables=plan.tables,
        crosses_partitions=any(query.lead.access in ("index", "scan") for query in plan.queries),
        atomic=atomic,
        may_lose_updates=is_unsafe,
        condition_can_race=condition_can_race(plan, layout.study),
        copies_can_drift=not atomic and can_leave_stale_copies(plan, layout.study),
    )


def _key_part(part: KeyPart) -> str:
    match part.compute:
        case Label(text):
            return f'"{text}"'
        case Slot(count):
            return f"one of {count} shards"
        case Shard(count):
            return f"{part.path} in {count} shards"
        case Bucket():
            return f"bucket of {part.path}"
    return f"{part.path} descending" if part.descending else str(part.path)


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _shortened(each) for name, each in value.items()}
    if isinstance(value, list):
        shown, more = [_shortened(each) for each in value[:_SAMPLE_ITEMS]], len(value) - _SAMPLE_ITEMS
        return [*shown, f"... {more:,} more"] if more > 0 else shown
    if isinstance(value, str) and len(value) > _SAMPLE_CHARACTERS:
        return value[: _SAMPLE_CHARACTERS - 3] + "..."
    return value
