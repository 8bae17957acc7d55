"""Whatever the keys, references and rows, the study loads, its records can be made, and no text gets out."""

import random

import numpy as np
import pytest

from harness.data.dataset import Dataset
from tests.importers.support import imported, written

pytestmark = pytest.mark.usefixtures("no_suggestions")

SEEDS = range(8)
NAMES = 'id name status day at amount "Order" "a.b" type code email n'.split()
SQL_TYPES = {
    "int": lambda draw: draw.randrange(-3, 9),
    "smallint": lambda draw: draw.randrange(32_768),
    "numeric(12, 3)": lambda draw: draw.random() * 1e6,
    "varchar(2)": lambda draw: f"'secret{draw.randrange(3)}'",
    "text": lambda draw: f"'secret{draw.random()}'",
    "boolean": lambda draw: draw.choice(["true", "false"]),
    "date": lambda draw: f"'2026-01-{draw.randint(10, 28)}'",
    "timestamp": lambda draw: f"'20{draw.randint(10, 26)}-01-01 10:00:00'",
    "bytea": lambda draw: "'\\x00ff'",
    "text[]": lambda draw: "'{secret,secrets}'",
}
CQL_KEYS = "text int bigint uuid timeuuid timestamp date boolean blob double".split()
CQL_OTHERS = [*CQL_KEYS, "set<int>", "map<int, text>", "list<frozen<tuple<int, text>>>", "duration", "varint"]


def sql_schema(draw):
    tables, statements = {}, []
    for table in (f"t{n}" for n in range(draw.randint(1, 5))):
        columns = {name: draw.choice(list(SQL_TYPES)) for name in draw.sample(NAMES, draw.randint(2, 6))}
        key = draw.sample(list(columns), draw.randint(0, 2))
        parts = [f"{name} {type}{draw.choice(['', ' NOT NULL'])}" for name, type in columns.items()]
        parts += [f"PRIMARY KEY ({', '.join(key)})"] * bool(key)
        parts += [f"UNIQUE ({', '.join(draw.sample(list(columns), draw.randint(1, 2)))})"] * draw.randint(
            0, 1
        )
        statements.append(f"CREATE TABLE {table} ({', '.join(parts)})")
        tables[table] = columns, key
        for _ in range(draw.choice([0, 1, 30])):
            row = [
                "NULL" if draw.random() < 0.1 and name not in key else SQL_TYPES[type](draw)
                for name, type in columns.items()
            ]
            statements.append(f"INSERT INTO {table} VALUES ({', '.join(map(str, row))})")
    for _ in range(draw.randint(0, 7)):
        child, parent = draw.choice(list(tables)), draw.choice(list(tables))
        if own := draw.sample(list(tables[child][0]), len(tables[parent][1])):
            statements.append(f"ALTER TABLE {child} ADD FOREIGN KEY ({', '.join(own)}) REFERENCES {parent}")
    return {"random_sql": ";\n".join(statements)}


def cql_schema(draw):
    types = {name: draw.choice(CQL_KEYS) for name in [*NAMES, "user_id", "post_id"]}
    statements = []
    for table in draw.sample(
        "users posts posts_by_user users_by_email user_posts likes".split(), draw.randint(1, 5)
    ):
        names = draw.sample(list(types), draw.randint(2, 7))
        partition = draw.randint(1, 2)
        end = draw.randint(partition, min(len(names), 4))
        columns = [f"{name} {types[name]}" for name in names[:end]]
        for name in names[end:]:
            static = " STATIC" if end > partition and draw.random() < 0.15 else ""
            columns.append(f"{name} {draw.choice([types[name], draw.choice(CQL_OTHERS)])}{static}")
        key = ", ".join([f"({', '.join(names[:partition])})", *names[partition:end]])
        statements.append(f"CREATE TABLE {table} ({', '.join(columns)}, PRIMARY KEY ({key}))")
    return {"random_cql": ";\n".join(statements)}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("schema", [sql_schema, cql_schema])
def test_a_random_schema(schema, seed, tmp_path):
    found = imported(*written(tmp_path, **schema(random.Random(seed))))
    data = Dataset(found.study, seed)
    for entity in found.study.entities.values():
        records = data.records(entity, np.arange(data.count(entity)), entity.attributes)
        assert len({tuple(each[name] for name in entity.identity) for each in records}) == len(records)
    assert found.study.patterns and "secret" not in found.text + str(found.omissions)
