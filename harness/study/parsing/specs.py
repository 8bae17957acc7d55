"""The keys that each part of a study takes. Their descriptions are what an editor shows."""

from typing import Annotated, Any, Literal

from pydantic import Field

from harness.study.buckets import StoredAs
from harness.study.entities import Skew
from harness.study.model import Goal
from harness.study.parsing import amounts
from harness.study.parsing.document import Pairs, YamlNode
from harness.study.parsing.forms import (
    AMOUNT,
    NULL,
    WORD,
    Amount,
    Count,
    Entry,
    Flag,
    Form,
    Name,
    Number,
    Positive,
    Range,
    Renamed,
    Scalar,
    Spec,
    Words,
    any_of,
    choice,
    defined,
    entries,
    items,
    later,
    list_of,
    map_of,
    pairs,
    parts,
)
from harness.study.patterns import Consistency

Tail = Literal["uniform", "zipf"]
UpkeepKey = Literal["inline", "deferred"]
WriteKeys = Literal["patch", "replace"]
IncrementKeys = Literal["counter", "column"]
BatchKeys = Literal["unlogged", "logged"]
RaceKeys = Literal["safe", "unsafe"]

Pick = Annotated[Skew, choice(Skew)]
Inner = Annotated[YamlNode, later(defined("field"))]
SeveralKeys = Annotated[list[YamlNode], Form(items, any_of({"type": "array"}, map_of({"type": "number"})))]
_TESTS = map_of(any_of(list_of(WORD), map_of(list_of(WORD))))
Where = Annotated[Pairs, Form(pairs, _TESTS)]
_SIZES = any_of(AMOUNT, map_of(AMOUNT))
Sizes = Annotated[YamlNode, later(_SIZES)]
Share = Annotated[float, Form(amounts.share, {"type": ["boolean", "number"]})]
Tallies = Annotated[Pairs, Form(pairs, map_of(any_of({"const": "count"}, map_of(WORD))))]
Tested = Annotated[list[Entry], Form(entries, list_of(any_of(WORD, {"type": "object"})))]
With = Annotated[list[Entry], Form(entries, list_of(any_of(WORD, map_of(any_of(defined("nest"), NULL)))))]
Set = Annotated[list[Entry], Form(entries, list_of(any_of(WORD, {"type": "object"})))]
Thresholds = Annotated[YamlNode, later(defined("thresholds"))]


TableOption = Annotated[YamlNode, later(any_of({"type": "string"}, map_of(AMOUNT)))]


def key(description: str, default: object = None) -> Any:
    return Field(default, description=description)


def required(description: str) -> Any:
    return Field(description=description)


def _synonyms(**words: str) -> dict[str, str]:
    return {other: name.rstrip("_") for name, others in words.items() for other in others.split()}


class StudySpec(Spec):
    noun = "a study"
    question: Scalar | None = key("the decision that the study is to settle")
    locale: Scalar | None = key("Faker's locale; en_US by default")
    entities: Annotated[Pairs, parts("entity")] = required("the kinds of record, by name")
    patterns: Annotated[Pairs, parts("pattern")] = required("what the application does, by name")
    layouts: Annotated[Pairs, Form(pairs, map_of(map_of(defined("collection"))))] | None = key(
        "the candidates by name, each a mapping of names to collections"
    )
    thresholds: Annotated[YamlNode, later(defined("mix_thresholds"))] | None = key(
        "what the mix must stay under"
    )
    goal: Annotated[Goal, choice(Goal)] = key("what the layouts are ranked by", "cost")
    deployment: Annotated[Pairs, Form(pairs, {"type": "object"})] | None = key(
        "what a --prices file takes, such as `peak`, `regions` and `horizon`; that file overrides it"
    )


class ThresholdsSpec(Spec):
    noun = "`thresholds`"
    p99_ms: Number | None = key("99th percentile of latency, in milliseconds")
    charge: Number | None = key("charge for one operation")
    error_rate: Number | None = key("share of operations that fail, from 0 to 1")


class MixThresholdsSpec(ThresholdsSpec):
    monthly_cost: Number | None = key("cost a month in production")


class EntitySpec(Spec):
    noun = "an entity"
    example = "{count: 100, fields: {title: word}}"
    synonyms = _synonyms(fields="attributes columns properties", refs="references relations belongs_to")
    count: Count | None = key("records in a run")
    production: Count | None = key("records in production")
    growth: Number = key("new records a day in production; for each parent if `each` gives the size", 0.0)
    key_: Words | None = key("the identity: fields and refs; a UUID `id` by default")
    unique: Annotated[list[YamlNode], Form(items, list_of(list_of(WORD)))] | None = key(
        "more sets of fields and refs that identify a record"
    )
    refs: Annotated[Pairs, Form(pairs, map_of(any_of(defined("ref"), NULL)))] | None = key(
        "many-to-one references, by name"
    )
    fields: Annotated[Pairs, parts("field")] | None = key("fields, by name")


class RefSpec(Spec):
    noun = "a ref"
    example = "{to: customer, each: 1..4}, or {} for the defaults"
    to: Scalar | None = key("the parent entity; the ref's name by default")
    as_: Name | None = key("the name of the way back, from the parent")
    each: Annotated[YamlNode, later(any_of(_SIZES, defined("each")))] | None = key(
        "children of one parent: 1, 0..1, or a number, a range or percentiles for a list"
    )
    optional: Share = key("the share of records that have no parent; true is one half", 0.0)
    pick: Pick = key("how a ref without `each` chooses its parent", "uniform")


class EachSpec(Spec):
    noun = "`each`"
    run: Sizes = required("children of one parent in a run, such as 1..4")
    production: Sizes | None = key(
        "children of one parent in production, such as {p50: 3, p99: 90, max: 5000}"
    )
    skew: Annotated[Tail, choice(Tail)] = key("zipf gives most parents few, and a few many", "uniform")


class FieldSpec(Spec):
    noun = "a field"
    example = "`city`, {text: 20..200}, {between: 1..9} or {one_of: [new, paid]}"
    synonyms = _synonyms(between="min max range", one_of="enum choices values", optional="nullable")
    faker: Scalar | None = key("a Faker provider; other keys are its arguments")
    args: Annotated[YamlNode, later({"type": ["array", "object"]})] | None = key(
        "the provider's positional arguments, or a mapping of those with reserved names"
    )
    between: Range | None = key("a range of integers, decimals, dates or timestamps")
    sequence: Amount | None = key("the first value of a series that counts up within each parent")
    every: Amount | None = key("the step of a sequence")
    after: Scalar | None = key("an earlier field that this one follows")
    by: Range | None = key("how far after it, such as 1d..7d")
    text: Sizes | None = key("text of this size, such as 2KB, 100..500 or {p50: 200, p99: 4KB, max: 1MB}")
    blob: Sizes | None = key("random bytes of this size")
    one_of: SeveralKeys | None = key("values to choose from, or a mapping of them to their weights")
    formula: Scalar | None = key("arithmetic on other fields, such as price * quantity")
    struct: Annotated[Pairs, parts("field")] | None = key("the members of a struct")
    list_: Inner | None = key("the items of a list")
    set_: Inner | None = key("the items of a set")
    map_: Inner | None = key("the values of a map")
    keys: Words | None = key("the keys of a map")
    size: Sizes | None = key("how many items, such as 1..3")
    snapshot: Scalar | None = key("a parent's field, as it was when the record was created")
    count: Scalar | None = key("the number of these children")
    sum: Scalar | None = key("the sum of a field of the children, such as lines.amount")
    type: Name | None = key("the type, where it is not the inferred one; for a struct, its name")
    unique: Flag = key("no two records have the same value", False)
    optional: Share = key("the share of records without it; true is one half", 0.0)
    distinct: Count | None = key("how many different values there are")
    created: Flag = key(
        "whether it is the record's creation time; by default, a timestamp that is bucketed or ordered by",
        False,
    )


class SelectionSpec(Spec):
    fields: Renamed | None = key('"*", paths and {name: path}; "*" by default')
    with_: With | None = key("related records")
    where: Where | None = key("paths, each with a constant, a list, a range, or tests such as {not: new}")
    order: Words | None = key("paths; a leading - descends")
    limit: Count | None = key("how many, from the start of the order")


class NestSpec(SelectionSpec):
    noun = "an item of `with`"

    each: Sizes | None = key("in a create: how many are made")


class RangeSpec(Spec):
    noun = "a range"
    example = "{last: 1h}"

    width: Range | None = key("from a picked record's value, this wide")
    last: Range | None = key("up to now, this wide; a period such as month is the present one")
    older: Range | None = key("all that is older than this")
    align: Amount | None = key("the period on whose boundaries its ends lie, such as hour")


class PatternSpec(SelectionSpec):
    noun = "a pattern"
    example = "{rate: 100, read: customer}"
    synonyms = _synonyms(
        read="get select query find",
        create="insert put add",
        rate="weight",
        order="sort order_by",
        page="offset skip cursor paging",
        totals="count sum aggregate",
        group="group_by",
        if_="when only_if condition",
    )
    rate: Positive = required("operations a second in production")
    read: Scalar | None = key("the entity that it reads")
    create: Scalar | None = key("the entity that it creates")
    update: Scalar | None = key("the entity that it updates")
    delete: Scalar | None = key("the entity that it deletes, with its descendants")
    upsert: Scalar | None = key("the entity that it stores, whether or not the record is there")
    by: Tested | None = key(
        "paths whose values the caller holds, or {path: prefix}, {path: contains} or {path: {in: 20}}; "
        "the identity by default"
    )
    range: Annotated[Pairs, Form(pairs, map_of(any_of(AMOUNT, defined("range"))))] | None = key(
        "a path with a width such as 1d..14d, a period such as day, before, after, or {last: 1h}"
    )
    page: Amount | None = key("the number of the page, for an offset; or next, for a cursor")
    totals: Tallies | None = key("names, each with count, or {sum: path}, min, max or avg")
    group: Tested | None = key("paths and {name: {bucket: path, every: day}}, for a row of totals each")
    if_: Annotated[YamlNode, later(any_of({"enum": ["absent", "unchanged"]}, _TESTS))] | None = key(
        "the condition of a write: absent, {absent: unique path}, unchanged, or tests as in `where`"
    )
    misses: Share | None = key("the share that finds no record, or fails its `if`")
    set_: Set | None = key("what changes: a path, {path: constant} or {path: {add: 1}}")
    then: Annotated[list[YamlNode], Form(items, list_of(defined("then")))] | None = key("more writes")
    pick: Pick = key("which records the traffic hits", "uniform")
    consistency: Annotated[Consistency, choice(Consistency)] = key(
        "eventual, session or strong, or one of Cassandra's levels, such as LOCAL_ONE", "session"
    )
    thresholds: Thresholds | None = key("what this pattern must stay under")


class ThenSpec(Spec):
    noun = "an item of `then`"
    example = "{update: product, set: [stock]}"
    update: Scalar | None = key("the path to the records that it updates")
    delete: Scalar | None = key("the path to the records that it deletes")
    where: Where | None = key("conditions on those records; $name is a value of the pattern's record")
    set_: Set | None = key("what changes: a path, {path: constant} or {path: {add: 1}}")


_PART = any_of(WORD, defined("computed"))
_NAMED_PART = any_of(_PART, map_of(_PART))
_HIERARCHY = {
    "type": "object",
    "properties": {"hierarchy": {"type": "array", "items": _NAMED_PART, "minItems": 2, "maxItems": 3}},
    "required": ["hierarchy"],
    "additionalProperties": False,
}


class CollectionSpec(Spec):
    noun = "a collection"
    example = "{of: order, partition: customer}"
    synonyms = _synonyms(
        of="entity",
        order="sort sort_key clustering order_by",
        with_="embed include nest",
        ttl="default_time_to_live",
        gc_grace_seconds="gc_grace grace",
    )
    of: Scalar = required("the entity that it stores one row for")
    partition: Annotated[list[YamlNode], Form(items, any_of(list_of(_NAMED_PART), _HIERARCHY))] | None = key(
        "paths and computed parts, each alone or as {name: part}, or {hierarchy: [two or three of them]}; "
        "the identity by default"
    )
    order: Renamed | None = key("paths and {name: path}; a leading - descends")
    fields: Renamed | None = key('"*", paths and {name: path}; "*" by default')
    with_: With | None = key("records nested in the row")
    in_: Scalar | None = key("the collection whose partitions it shares")
    from_: Scalar | None = key("the collection that it is a materialized view of")
    index: Words | None = key("paths and nests to index")
    exclude: Words | None = key("paths and nests never to index, even if a query filters by them")
    composite: Annotated[list[YamlNode], Form(items, list_of(list_of(WORD)))] | None = key(
        "composite indexes, each a list of paths; a leading - descends"
    )
    unique: Annotated[list[YamlNode], Form(items, list_of(list_of(WORD)))] | None = key(
        "unique keys, each a list of paths"
    )
    group: Name | None = key("the database or keyspace")
    upkeep: Annotated[UpkeepKey, choice(UpkeepKey)] = key("deferred writes it after the answer", "inline")
    write: Annotated[WriteKeys, choice(WriteKeys)] = key("how an update is sent", "patch")
    increments: Annotated[IncrementKeys, choice(IncrementKeys)] | None = key(
        "where Cassandra keeps integers that are added to; by default, wherever costs less"
    )
    races: Annotated[RaceKeys, choice(RaceKeys)] = key(
        "unsafe writes a row back with no condition, which is cheaper and loses updates", "safe"
    )
    batch: Annotated[BatchKeys, choice(BatchKeys)] = key(
        "logged puts its writes in the operation's one logged batch, on Cassandra", "unlogged"
    )
    compaction: TableOption | None = key("size_tiered, leveled, unified or {time_window: 1d}")
    compression: TableOption | None = key("lz4, zstd, snappy, deflate or none; {lz4: 4KB} sizes its chunks")
    caching: TableOption | None = key("keys, none, rows, or {rows: 100} for the first of each partition")
    gc_grace_seconds: Annotated[int, Form(amounts.seconds, AMOUNT)] | None = key(
        "how long tombstones are kept: seconds, or a duration such as 3h"
    )
    keep: Count | None = key("how many rows each partition keeps, from the start of its order")
    bin: Amount | None = key(
        "one row for each such stretch of the order: hour, 10m, or a count along a sequence"
    )
    totals: Tallies | None = key("makes it a roll-up, with these totals for each key")
    physical_partitions: Count | None = key("how many the container already has, as after an import")
    scan: Flag = key("lets Cassandra scan the table", False)
    ttl: Amount | None = key("time to live, such as 30d")
    serves: Words | None = key("reads that must take their records from here")


class ComputedSpec(Spec):
    noun = "a computed part of a key"
    example = "{bucket: sent, every: 10d}"
    bucket: Scalar | None = key("a date, timestamp or number to cut into stretches")
    every: Amount | None = key("the width of a bucket, such as 10d, 1mo or 1000, or a period such as week")
    type: Annotated[StoredAs, choice(StoredAs)] | None = key("what a bucket of time is stored as")
    hash: Scalar | None = key("a path whose value picks a shard")
    shards: Count | None = key("how many shards; with no `hash`, how many rows each record's counters have")
    constant: Scalar | None = key("the same text in every row")
