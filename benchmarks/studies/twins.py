"""The same read under both layouts, but under the second each one takes a fifth longer."""

from time import perf_counter
from typing import Any
from uuid import UUID

from harness.data.operation import Operation
from harness.plan.handwritten import handwritten
from harness.study.shapes import Row

statements: dict[str, Any] = {}


@handwritten(layout="one", pattern="get")
def get(db: Any, operation: Operation) -> list[Row]:
    table, key = db.tables["customers"], operation.given["id"]
    if table not in statements:
        statements[table] = db.session.prepare(f"SELECT name FROM {table} WHERE id = ?")
    return [{"id": key, "name": name} for (name,) in db.session.execute(statements[table], [UUID(key)])]


@handwritten(layout="two", pattern="get")
def get_slowly(db: Any, operation: Operation) -> list[Row] | None:
    began = perf_counter()
    rows = get(db, operation)
    end = began + 1.2 * (perf_counter() - began)
    while perf_counter() < end:  # a timer would wake too late
        pass
    return rows
