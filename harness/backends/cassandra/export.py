"""A layout as a CQL script, with how its columns are filled and what its statements take."""

from collections.abc import Iterator

from harness.backends.cassandra import statements
from harness.backends.cassandra.limitations import PRODUCTS
from harness.backends.cassandra.schema import CassandraSchema, replication
from harness.backends.cassandra.servers.prices import ClusterPrices
from harness.backends.cassandra.tables import CqlColumn, TableMapping
from harness.backends.cassandra.values import quoted
from harness.backends.exporting import ChosenLayout
from harness.backends.legend import address_in_words, literal, meanings, nested_meanings, operand_in_words
from harness.forecast.model import TableCapacity
from harness.plan.places import member_key
from harness.plan.steps import DeleteStep, Fetch, Predicate, Query, WriteStep
from harness.study.consistency import cql_level
from harness.study.layouts import Collection
from harness.study.patterns import Pattern
from harness.study.shapes import Nest, Row
from harness.wording import counted, listed

_WRITES = (
    "In an INSERT, leave the marker of an absent value or an empty collection unset, since a null writes a "
    "tombstone. A batch is UNLOGGED and within one partition, unless it is called logged. Give all the "
    "plain writes of one operation the same timestamp."
)
_CONDITIONS = (
    "A statement with IF is a lightweight transaction, at LOCAL_SERIAL. Where no value is named for a marker "
    "after IF, it takes the one that was read: if that is not applied, read again and repeat. Send no plain "
    "write to the rows that take these."
)
_COUNTERS = "An increment of a counter that timed out may have been applied, so never repeat it."
_TABLE_QUOTA = 40_000  # of read units, and of write units
_OPERATORS = {"in": "IN", "any": "IN", "has": "CONTAINS"}


class CqlExporter:
    def __init__(self, chosen: ChosenLayout) -> None:
        self._chosen = chosen
        self._schema = CassandraSchema(chosen.plan, None)
        deployment = chosen.forecast.deployment
        self._capacities = deployment.tables if deployment and chosen.service == PRODUCTS["keyspaces"] else {}

    def definitions(self) -> str:
        keyspaces = [
            f"CREATE KEYSPACE IF NOT EXISTS {quoted(name)} WITH replication = {self._replication}"
            for name in self._schema.keyspaces
            if self._chosen.service != PRODUCTS["astra"]
        ]
        definitions = self._schema.definitions(
            {name: _provisioned(each) for name, each in self._capacities.items()}
        )
        return "\n\n".join(f"{statement};" for statement in (*keyspaces, *definitions))

    @property
    def _replication(self) -> str:
        if self._chosen.service == PRODUCTS["keyspaces"]:
            return "{'class': 'SingleRegionStrategy'}"
        return replication(self._chosen.prices.of(ClusterPrices).replication)

    def comment(self, line: str) -> str:
        # Some versions of cqlsh look for block comments even within a line's comment.
        return "-- " + line.replace("/*", "\\u002f*").replace("*/", "*\\u002f")

    def requirements(self) -> list[str]:
        return list(self._of_a_service() if self._chosen.service else self._of_a_cluster())

    def _of_a_cluster(self) -> Iterator[str]:
        prices, size = self._chosen.prices, self._chosen.forecast.nodes
        node = prices.of(ClusterPrices)
        if size:
            where = f" in each of {prices.regions} datacenters" if prices.regions > 1 else ""
            yield (
                f"It needs {counted(size.nodes, 'node')}{where}, each with {node.vcpus:g} vCPUs, a disk of "
                f"{node.disk} and num_tokens: {node.tokens}. Their number is set by {size.set_by}."
            )
        yield f"A new keyspace gets {counted(node.replication, 'replica')} in every datacenter."
        collections = self._chosen.plan.collections.values()
        if any(each.base for each in collections):
            yield "Its views need materialized_views_enabled: true in cassandra.yaml."
        unified = any(each.options.compaction == "unified" for each in collections)
        if unified or any(table.indexed for table in self._schema.tables.values()):
            yield "It needs Cassandra 5.0 or later, for storage-attached indexes or unified compaction."

    def _of_a_service(self) -> Iterator[str]:
        service, regions = self._chosen.service, self._chosen.prices.regions
        if service == PRODUCTS["astra"]:
            yield f"{service} makes no keyspace from CQL. Create {listed(self._schema.keyspaces)} first."
        if service == PRODUCTS["keyspaces"]:
            yield f"{service} creates in the background: let each keyspace and type appear before the rest."
        if self._capacities:
            yield "Each table is provisioned with the read and write units that the bill counts on."
            if any(
                max(each.read_units, each.write_units) > _TABLE_QUOTA for each in self._capacities.values()
            ):
                yield f"Over {_TABLE_QUOTA:,} units for one table take a higher quota, from AWS."
        else:
            yield f"The script sets no throughput, so each table gets the default of {service}."
        if regions > 1:
            yield f"The bill is for {regions} regions, which share the reads. The script adds none."

    def conventions(self) -> list[str]:
        writes = [write for plan in self._chosen.plan.plans.values() for write in plan.writes]
        needed = {
            _WRITES: bool(writes),
            _CONDITIONS: any(write.conditional for write in writes),
            _COUNTERS: any(write.collection.counters for write in writes),
        }
        return [words for words, is_needed in needed.items() if is_needed]

    def home(self, collection: Collection) -> str:
        member = self._schema.members[collection]
        kind = "view" if collection.base else "table"
        part = "the static columns of " if member.static and member.table.lists else ""
        return f"{part}the {kind} {member.table.cql}"

    def example(self, collection: Collection, row: Row) -> list[str]:
        return []

    def legend(self, collection: Collection, row: Row | None) -> list[tuple[str, str]]:
        member, words = self._schema.members[collection], meanings(collection, row)
        found = []
        for name, column in member.columns.items():
            if nest := collection.shape.nests.get(name):
                found.append((column.cql, words[name] + _form_of(nest, column)))
                found += nested_meanings(nest.shape, column.cql)
            elif words[name] or column.name != name:
                found.append((column.cql, words[name] or f"its own {name}"))
        return found + [
            (column.cql, f"always {literal(value)}") for column, value in member.constants.items()
        ]

    def consistency(self, pattern: Pattern) -> str:
        return cql_level(pattern.consistency)

    def values(self, step: Query | WriteStep) -> list[tuple[str, str]]:
        """In the order of their markers."""
        if not isinstance(step, Query):
            bounds = step.predicates if isinstance(step, DeleteStep) else ()
            tests = step.gate.tests if step.gate and step.conditional else ()
            member = self._schema.members[step.collection]
            found = [each for predicate in bounds for each in _tested(predicate, member)]
            return found + [(f"IF {name}", words) for each in tests for name, words in _tested(each, member)]
        lead, member = step.lead, self._schema.members[step.lead.collection]
        keys = zip(member.table.partition, lead.partition, strict=False)
        fixed = statements.select(step, self._schema.members, self._chosen.plan.limitations).fixed
        return [
            *((column.cql, address_in_words(address, lead)) for column, address in keys),
            *(each for predicate in lead.predicates for each in _tested(predicate, member, lead)),
            *((column.cql, literal(value)) for column, value in fixed.items()),
        ]


def _provisioned(capacity: TableCapacity) -> str:
    units = f"'read_capacity_units': {capacity.read_units}, 'write_capacity_units': {capacity.write_units}"
    return f"CUSTOM_PROPERTIES = {{'capacity_mode': {{'throughput_mode': 'PROVISIONED', {units}}}}}"


def _form_of(nest: Nest, column: CqlColumn) -> str:
    if column.keyed:
        key = listed(member_key(nest))
        return f", as a set of their {key}" if column.keyed.is_set else f", as a map from the {key} of each"
    is_marked = not nest.link.many and all(path.optional for path in nest.shape.columns.values())
    return ". Its last field is always true, to show that it is there" if is_marked else ""


def _tested(
    predicate: Predicate, member: TableMapping, fetch: Fetch | None = None
) -> Iterator[tuple[str, str]]:
    column = member.columns[predicate.nests[0].name if predicate.nests else predicate.column]
    value = operand_in_words(predicate.operand, fetch)
    if predicate.operator == "prefix":
        yield f"{column.cql} >=", value
        yield f"{column.cql} <", f"the same, followed by {'U+007F' if column.type == 'ascii' else 'U+10FFFF'}"
    elif column.keyed:
        yield f"{column.cql} CONTAINS", value
    else:
        operator = _OPERATORS.get(predicate.operator, predicate.operator)
        yield column.cql if operator == "=" else f"{column.cql} {operator}", value
