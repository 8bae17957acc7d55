"""How many records, rows and requests a step involves on average, worked out from the study alone.

Conditions are taken to be independent, as in most query planners:

    matching records = records x the share of each range / the distinct values of the equal paths together

>>> estimates = Estimates(production=True)
>>> estimates.records(hotels.entities["night"])  # 5,000 hotels x 100 rooms x 730 nights
365000000.0
>>> estimates.fanout(hotels.entities["hotel"].backs["rooms"])
100.0
"""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from math import prod

from harness.data import fanout
from harness.plan.record_sets import RecordSet
from harness.plan.steps import Address, Fetch
from harness.study import fields
from harness.study.entities import Entity, Link, Path
from harness.study.layouts import Bucket, Shard
from harness.study.patterns import Span
from harness.study.shapes import Condition, Given, Selection, Shape

_DISTINCT_FAKES = 500  # Faker's values repeat: about this many surnames or cities matter
RANGE_SHARE = 0.1  # of a range whose width is unknown
_DAY_S = 86_400
_MONTH_S = 30.44 * _DAY_S
_mean = cache(fanout.mean)


class Estimates:
    def __init__(self, *, production: bool, span: Span | None = None, days: float = 0) -> None:
        self._production = production
        self._span = span
        self._days = days  # of growth

    def records(self, entity: Entity) -> float:
        owner = entity.owner
        if owner:
            each = (self._production and owner.each_in_production) or owner.each
            assert each
            return self.records(owner.target) * (_mean(each) + entity.growth * self._days)
        return ((self._production and entity.production) or entity.count or 1) + entity.growth * self._days

    def fanout(self, link: Link) -> float:
        """The records at the end of a link, from one record."""
        return self.records(link.target) / max(self.records(link.source), 1) if link.back else 1

    def members(self, records: RecordSet) -> float:
        """The distinct records of a set."""
        if not (records.parent and records.link):
            found = (
                1
                if records.new or records.by_key
                else self.matching(records.entity, records.selection.conditions)
            )
            return min(found, records.selection.limit or found)
        if records.shortest is not records:
            return self.members(records.shortest)
        each = self.fanout(records.link) * self.share(records.entity, records.selection.conditions)
        if any(isinstance(c.value, Given) for c in records.selection.conditions):
            each = max(
                each, 1 / max(self.members(records.parent), 1)
            )  # the caller's values are some record's
        return min(
            self.members(records.parent) * min(each, records.selection.limit or each),
            self.records(records.entity),
        )

    def matching(self, entity: Entity, conditions: tuple[Condition, ...]) -> float:
        return max(self.records(entity) * self.share(entity, conditions), 1)

    def share(self, entity: Entity, conditions: tuple[Condition, ...]) -> float:
        """The share of an entity's records that meet the conditions."""
        equal = [c.path for c in conditions if c.operator == "="]
        ranged = {c.path for c in conditions if c.operator != "="}
        return prod(map(self._range_share, ranged)) / self.combinations(entity, equal)

    def combinations(self, entity: Entity, paths: Iterable[Path]) -> float:
        """How many distinct values the paths take together."""
        paths = set(paths)
        own = {path.attribute for path in paths if not path.refs}
        if any(own.issuperset(unique) for unique in entity.unique):
            return max(self.records(entity), 1)
        found = prod(
            self.distinct(path) for path in paths if not path.refs and path.attribute in entity.fields
        )
        for ref in entity.refs.values():
            beyond = [theirs for path in paths if (theirs := path.beyond(ref))]
            if beyond:
                found *= self.combinations(ref.target, beyond)
        return max(min(found, self.records(entity)), 1)

    def distinct(self, path: Path) -> float:
        """How many values a field takes."""
        source = path.field.source
        if path.field.distinct:
            return path.field.distinct
        if isinstance(source, fields.OneOf):
            return len({str(value) for value in source.values})
        if isinstance(source, fields.Sequence):
            return self._sequence_length(path)
        # Siblings that must all differ go on past the field's own range.
        refs = [
            r
            for r in path.holder.refs.values()
            if {*r.leaves, path.attribute} in map(set, path.holder.unique)
        ]
        return max([self._extent(path) or _DISTINCT_FAKES, *(self.fanout(ref.inverse) for ref in refs)])

    def _sequence_length(self, path: Path) -> float:
        entity, attribute = path.holder, path.attribute
        while "." in attribute:
            ref, _, attribute = attribute.partition(".")
            entity = entity.refs[ref].target
        return max(self.fanout(entity.owner.inverse) if entity.owner else self.records(entity), 1)

    def _extent(self, path: Path) -> float | None:
        """How far a field's values spread: in days for dates, in seconds for timestamps."""
        source, kind = path.field.source, path.field.type.name
        if isinstance(source, fields.Sequence):
            return self._sequence_length(path) * abs(source.step)
        if not isinstance(source, fields.Between):
            return None
        if kind in fields.NUMBERS:
            return float(source.high - source.low + 1)
        seconds = (datetime.fromisoformat(source.high) - datetime.fromisoformat(source.low)).total_seconds()
        return seconds / (_DAY_S if kind == "date" else 1) + 1

    def _range_share(self, path: Path) -> float:
        if self._span and self._span.path.field is path.field:
            return self.width_share(path, (self._span.low + self._span.high) / 2)
        return RANGE_SHARE

    def width_share(self, path: Path, width: float) -> float:
        """The share of a field's values in a range that wide."""
        return min(width / extent, 1) if (extent := self._extent(path)) else RANGE_SHARE

    @staticmethod
    def bucket_width(path: Path, bucket: Bucket) -> float:
        """In the units of the field's extent."""
        width = bucket.width * (_MONTH_S if bucket.unit == "months" else 1)
        return width / (_DAY_S if path.field.type.name == "date" else 1)

    def buckets(self, path: Path, bucket: Bucket) -> float:
        """How many buckets a field's values fill."""
        year = 365 * (_DAY_S if path.field.type.name == "timestamp" else 1)
        return max((self._extent(path) or year) / self.bucket_width(path, bucket), 1)

    def spread(self, address: Address) -> float:
        """How many buckets or shards a key part stands for."""
        compute, path = address.part.compute, address.part.path
        if address.spreads and isinstance(compute, Shard):
            return compute.count
        if not (address.spreads and isinstance(compute, Bucket) and path):
            return 1
        buckets = self.buckets(path, compute)
        return 1 + buckets * self._range_share(path) if address.low and address.high else buckets

    def partitions(self, fetch: Fetch, address: Address) -> float:
        """How many of them are asked for each key."""
        buckets = self.spread(address)
        if address is fetch.walked and fetch.limit:
            available = self.members(fetch.records.reselected(_unlimited(fetch.records))) / self.keys(fetch)
            return min(buckets, 1 + buckets * fetch.limit / max(available, 1))
        return buckets

    def keys(self, fetch: Fetch) -> float:
        """How many times a fetch is made: once for each of the outer records."""
        return max(self.members(fetch.outer), 1e-6) if fetch.outer else 1

    def requests(self, fetch: Fetch) -> float:
        return self.keys(fetch) * prod(self.partitions(fetch, address) for address in fetch.partition)

    def rows(self, fetch: Fetch) -> float:
        """The rows that a fetch returns, or that its total is made from, over all its requests."""
        if fetch.access == "point":
            return self.requests(fetch)
        collection = fetch.collection
        paths = [a.part.path for a in fetch.partition if a.part.path and not a.part.compute]
        nested = [predicate for predicate in fetch.predicates if predicate.nests]
        flat = [(collection.shape.columns[t.column], t.operator) for t in fetch.predicates if not t.nests]
        paths += [path for path, operator in flat if operator == "="]
        each = self.records(collection.entity) / self.combinations(collection.entity, paths)
        each *= prod(map(self._range_share, {path for path, operator in flat if operator != "="}))
        rows = self.keys(fetch) * each
        if nested:
            rows = min(rows, self.members(fetch.records.reselected(_unlimited(fetch.records))))
        return min(rows, self.requests(fetch) * fetch.limit) if fetch.limit else rows

    def kilobytes(self, shape: Shape) -> float:
        """A row's size, roughly: enough to prefer a small copy to a large one."""
        sources = [path.field.source for path in shape.columns.values()]
        size = sum(source.high if isinstance(source, fields.Text) else 30 for source in sources) / 1024
        for nest in shape.nests.values():
            members = self.fanout(nest.link)
            size += min(members, nest.selection.limit or members) * self.kilobytes(nest.shape)
        return size


def _unlimited(records: RecordSet) -> Selection:
    return Selection(records.selection.conditions)
