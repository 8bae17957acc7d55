"""What rows weigh on Cassandra, and what Amazon Keyspaces would bill for the steps."""

from collections.abc import Iterable
from math import ceil, log2

from harness.backends.cassandra import keyspaces_units
from harness.backends.cassandra.access import compared_columns, indexed, is_keyed, seeking
from harness.backends.cassandra.limits import limits_of
from harness.backends.cassandra.tariff import KEYSPACES, KeyspacesTariff
from harness.estimate.distribution import ZERO, Distribution, total
from harness.estimate.row_sizes import Measure, RowSize, RowSizes
from harness.forecast.cost_model import (
    Found,
    Limit,
    PhysicalPartitions,
    ReadModel,
    Tariff,
    Tombstones,
    Work,
    WriteModel,
)
from harness.forecast.prices import Prices
from harness.plan.steps import LayoutPlan
from harness.study.consistency import strength
from harness.study.fields import Type, Value
from harness.study.layouts import Collection
from harness.study.shapes import Nest, Row

_FIXED_BYTES = {"boolean": 1, "tinyint": 1, "smallint": 2, "int": 4, "date": 4, "uuid": 16}  # others have 8
_STORED_BYTES = {"timeuuid": 16, "float": 4, "time": 8, "duration": 8, "varint": 4}
_LENGTH_BYTES = 4  # before each part of a collection or a user type
_CELL_BYTES = 8  # the documentation's allowance for a cell's timestamp
_ROW_METADATA_BYTES = 100  # that Keyspaces bills for storage, and not for throughput
PAGE_ROWS = 5000
_UNBACKED = {"Keyspaces' documented formula": 1.0}
_GRACE_DAYS = 10  # the default `gc_grace_seconds`
_NODES_ASKED = 8  # by a query with no partition key


class CassandraCostModel:
    database = "cassandra"
    tariff: Tariff = KeyspacesTariff()
    unit = "Keyspaces units"
    row_noun = "row"
    has_cells = True
    physical_partitions: PhysicalPartitions | None = None
    tombstones: Tombstones | None = Tombstones(_GRACE_DAYS, PAGE_ROWS, seeking)

    def __init__(self, plan: LayoutPlan) -> None:
        lacking = [c for c in plan.collections.values() if c.base or indexed(c)]
        self.term_ranges: dict[str, tuple[float, float]] = {}  # Its one formula is the same for every layout.
        self.unknown: str | None = None
        if lacking:
            feature = "materialized views" if lacking[0].base else "indexes"
            self.unknown = f"{KEYSPACES} has no {feature}, which `{lacking[0].name}` needs."

    def limits(self, prices: Prices) -> tuple[Limit, ...]:
        return limits_of(prices.max_partition_bytes)

    def row_overhead(self, rows: RowSizes) -> float:
        return _ROW_METADATA_BYTES + _overhead(rows, rows.weight("cells").mean) - _partition_key_again(rows)

    def feed_charge(self, row_bytes: float) -> float:
        return 0  # On Cassandra the application defers the work itself.

    def index_share(self, collection: Collection) -> float:
        return 0  # Keyspaces has none.

    def weigh(self, collection: Collection, row: Row) -> RowSize:
        """`stored` and `cells` follow the formula in Cassandra's documentation."""
        shape = collection.shape
        key = sum(_bytes(part.type, row[part.name]) for part in collection.partition)
        keys = {part.name for part in collection.partition}
        clustering = {part.name for part in collection.clustering}
        values, cells, columns = 0, 0, len(keys)
        for name, path in shape.columns.items():
            if name not in keys and row[name] is not None:
                values += _bytes(path.field.type, row[name])
                cells += 0 if name in clustering else len(row[name]) if path.field.type.item else 1
                columns += 1
        for name, nest in shape.nests.items():
            if row[name]:
                values += _nest_bytes(nest, row[name])
                cells += len(row[name]) if is_keyed(nest) else 1
                columns += 1
        return RowSize(
            keyspaces_units.row_bytes(key + values, columns), values + _CELL_BYTES * cells, key, cells
        )

    def read(self, model: ReadModel) -> Work:
        lead, quorum = model.query.lead, strength(model.consistency) != "eventual"

        def units(size: float) -> float:
            return keyspaces_units.read_units(size, quorum)

        rows = result_rows(model.found)
        pages = 1 if lead.total else rows.pages(PAGE_ROWS)
        returned = units(0) if lead.total else _volume(model.found, whole=False).expect(units)
        # Keyspaces bills the whole rows that it looks at, whatever a filter or a selection leaves of them.
        # It bills each value of an IN as a query of its own.
        billed = model.listed * (_volume(examined(model), whole=True) * (1 / model.listed)).expect(units)
        return Work(
            returned,
            max(billed - returned, 0),
            pages,
            unbacked=_UNBACKED,
            surcharge=0 if lead.partition else _NODES_ASKED - 1,
        )

    def write(self, model: WriteModel) -> Work:
        rows, write = model.rows, model.write
        sent = sent_by(model)
        with_condition = sent + compared_lists(model)
        charge = (with_condition + _partition_key_again(rows)).expect(keyspaces_units.write_units)
        if model.kind == "delete":  # It is billed for the rows that it removes.
            billed = model.covered * _billed_size(rows).expect(keyspaces_units.write_units)
        else:
            cells = sum(model.edits.values()) if model.kind == "update" else rows.weight("cells").mean
            billed = (with_condition + _overhead(rows, cells)).expect(keyspaces_units.write_units)
        return Work(
            charge,
            max(billed - charge, 0),
            unbacked=_UNBACKED,
            sent=sent,
            in_log=charge * (keyspaces_units.LOGGED_FACTOR - 1),
            conditional=write.conditional,
        )


def examined(model: ReadModel) -> list[Found]:
    """The rows that the server looks at, of which a filter may leave few."""
    lead, (first, *others) = model.query.lead, model.found
    if lead.access != "point" and len(seeking(lead)) < len(lead.predicates):
        looked_at = model.passing(seeking(lead))
        if lead.limit:
            looked_at = first.number * (looked_at.mean / (model.passing(lead.predicates).mean or 1))
        first = first._replace(number=looked_at)
    return [first, *others]


def sent_by(model: WriteModel) -> Distribution:
    """The bytes of the write."""
    key = _key_of(model.write.collection)
    if model.kind == "update":
        return _assigned(model, key)
    return model.rows.weight(only=key if model.kind == "delete" else None)


def compared_lists(model: WriteModel, measure: Measure = "size") -> Distribution:
    """A condition on a nested list sends all of it, however little of it changes."""
    if not (model.kind == "update" and model.write.conditional):
        return ZERO
    nests, compared = model.write.collection.shape.nests, compared_columns(model.edits)
    return total(model.rows.nest((nests[name],), measure) for name in compared if name in nests)


def _partition_key_again(rows: RowSizes) -> float:
    collection = rows.collection
    key = round(rows.weight("key", _key_of(collection)).mean)
    return keyspaces_units.row_bytes(0, 0, key, len(collection.partition))


def _overhead(rows: RowSizes, cells: float) -> float:
    """The bytes that Keyspaces bills for a row beyond its values. In a small row they are half of all."""
    collection = rows.collection
    clustering = rows.weight("stored", [part.name for part in collection.clustering]).mean
    expiry = keyspaces_units.expiry_bytes(cells) if collection.ttl_s else 0
    return _partition_key_again(rows) + keyspaces_units.clustering_bytes(round(clustering)) + expiry


def _billed_size(rows: RowSizes) -> Distribution:
    return rows.weight() + _overhead(rows, rows.weight("cells").mean)


def _key_of(collection: Collection) -> list[str]:
    return [part.name for part in (*collection.partition, *collection.clustering)]


def _assigned(model: WriteModel, key: list[str]) -> Distribution:
    """The bytes of an UPDATE: whole columns, and of a map or a set only the members that change."""
    whole = set(key)
    members: dict[Nest, float] = {}
    for edit, times in model.edits.items():
        top = edit.nests[0] if edit.nests else None
        if not top or not is_keyed(top) or (edit.kind == "fill" and len(edit.nests) == 1):
            whole.add(top.name if top else edit.column)
        elif edit.kind != "remove":
            members[top] = max(members.get(top, 0), times)
    rows = model.rows
    changed = [Distribution(times).sum_of(rows.member((nest,))) for nest, times in members.items()]
    return total([rows.weight(only=whole), *changed])


def result_rows(found: list[Found]) -> Distribution:
    """Static columns come with each row of the others."""
    listed = [each.number for each in found if each.fetch.collection.clustering]
    return total(listed) if listed else found[0].number


def _volume(found: list[Found], *, whole: bool) -> Distribution:
    parts = []
    for each in found:
        size = _billed_size(each.rows) if whole else each.rows.weight(only=each.fetch.columns)
        repeated = not (whole or each.fetch.collection.clustering) and len(found) > 1
        parts.append((each.number, size, repeated))
    static = sum(size.mean for _, size, repeated in parts if repeated)
    listed = [count.sum_of(size + static) for count, size, repeated in parts if not repeated]
    return total(listed) if listed else total(size for _, size, _ in parts)


def _bytes(type: Type, value: Value) -> int:
    """As the native protocol encodes it."""
    if value is None:
        return 0
    if type.stored in _STORED_BYTES:
        return _STORED_BYTES[type.stored]
    if type.stored in ("blob", "inet"):  # Base64 takes four characters for three bytes.
        return len(value.rstrip("=")) * 3 // 4 if type.stored == "blob" else 16 if ":" in value else 4
    if type.name == "text":
        return len(value.encode())
    if type.name == "decimal":  # a scale, then the digits as an integer
        digits = repr(float(value)).replace(".", "").lstrip("-")
        return 4 + ceil((log2(10) * len(digits) + 1) / 8)
    if type.name == "struct":
        return _parts(_bytes(member, value.get(name)) for name, member in type.members)
    if not type.item:
        return _FIXED_BYTES.get(type.name, 8)
    items = [_bytes(type.item, item) for item in (value.values() if type.name == "map" else value)]
    return (
        _LENGTH_BYTES
        + _parts(items)
        + (_parts(len(key.encode()) for key in value) if type.name == "map" else 0)
    )


def _nest_bytes(nest: Nest, value: Value) -> int:
    def member(row: Row) -> list[int]:
        columns = [_bytes(path.field.type, row[name]) for name, path in nest.shape.columns.items()]
        return columns + [_nest_bytes(inner, row[name]) for name, inner in nest.shape.nests.items()]

    if not nest.link.many:
        return _parts(member(value)) if value else 0
    members = [member(row) for row in value]
    return _LENGTH_BYTES + _parts(sizes[0] if len(sizes) == 1 else _parts(sizes) for sizes in members)


def _parts(sizes: Iterable[int]) -> int:
    return sum(size + _LENGTH_BYTES for size in sizes)
