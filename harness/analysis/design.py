"""A layout as plain data, made with no database: `explain` prints it, and a result keeps it."""

from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from harness.backends import schema_for
from harness.backends.base import Schema
from harness.backends.columns import DiagramColumn
from harness.data import Dataset
from harness.forecast.model import Forecast
from harness.forecast.prices import Prices
from harness.forecast.projection import forecast
from harness.plan.describe import is_atomic, requests
from harness.plan.steps import LayoutPlan, table_of
from harness.study import Study
from harness.study.layouts import Bucket, KeyPart, Label, Shard
from harness.study.patterns import Pattern
from harness.target import Kind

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


class Design(BaseModel):
    layout: str
    database: Kind
    ddl: str
    collections: dict[str, CollectionDesign]
    patterns: dict[str, PatternDesign]
    forecast: Forecast
    prices: Prices

    @property
    def tables(self) -> dict[str, dict[str, CollectionDesign]]:
        tables: dict[str, dict[str, CollectionDesign]] = {}
        for name, collection in self.collections.items():
            tables.setdefault(collection.table, {})[name] = collection
        return tables


def design_of(plan: LayoutPlan, kind: Kind, prices: Prices) -> Design:
    schema, dataset = schema_for(kind, plan), _dataset(plan.study)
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
            order=[_key_part(part) for part in collection.clustering],
            added=[_key_part(part) for part in collection.added],
            columns=schema.diagram(collection),
            sample=_shortened(schema.sample(collection, rows[0])) if rows else None,
        )
    foreseen = forecast(plan, kind, prices)
    split = {breach.subject for breach in foreseen.breaches if breach.limit.startswith("batch")}
    return Design(
        layout=plan.layout.name,
        database=kind,
        ddl=schema.ddl(),
        collections=collections,
        patterns={
            name: _pattern(pattern, plan, schema, name in split)
            for name, pattern in plan.study.patterns.items()
        },
        forecast=foreseen,
        prices=prices,
    )


@lru_cache(maxsize=1)
def _dataset(study: Study) -> Dataset:
    """Shared by a study's layouts, since drawing its values is most of a design's work."""
    return Dataset(study, 0)


def _pattern(pattern: Pattern, layout: LayoutPlan, schema: Schema, split: bool) -> PatternDesign:
    """`split` says that its writes to one partition can be too many for one batch."""
    if not (plan := layout.plans.get(pattern.name)):
        return PatternDesign(kind=pattern.kind, rate=pattern.rate, handwritten=True)
    tables = [query.table for query in plan.queries] + [table_of(write.collection) for write in plan.writes]
    return PatternDesign(
        kind=pattern.kind,
        rate=pattern.rate,
        requests=[
            RequestDesign(stage=r.stage, text=r.text, notes=["deferred"] * r.deferred + list(r.notes))
            for r in requests(plan, schema.describe)
        ],
        tables=list(dict.fromkeys(tables)),
        crosses_partitions=any(query.lead.access in ("index", "scan") for query in plan.queries),
        atomic=is_atomic(plan) and not split if plan.writes else None,
    )


def _key_part(part: KeyPart) -> str:
    match part.compute:
        case Label(text):
            return f'"{text}"'
        case Shard(count):
            return f"{part.path} in {count} shards"
        case Bucket():
            return f"bucket of {part.path}"
    return f"{part.path}{' descending' * part.descending}"


def _shortened(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _shortened(each) for name, each in value.items()}
    if isinstance(value, list):
        more = len(value) - _SAMPLE_ITEMS
        return [_shortened(each) for each in value[:_SAMPLE_ITEMS]] + [f"... {more:,} more"] * (more > 0)
    if isinstance(value, str) and len(value) > _SAMPLE_CHARACTERS:
        return value[: _SAMPLE_CHARACTERS - 3] + "..."
    return value
