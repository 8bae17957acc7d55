"""A child process that looks at a target, or removes what runs have left on it."""

import os
from contextlib import closing
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from harness.backends.base import Database
from harness.backends.registry import connect
from harness.errors import HarnessError
from harness.run import children
from harness.run.parent import Parent
from harness.target import Inspection, Owned


def drop_all(database: Database, owned: list[Owned]) -> list[str]:
    """Tries every one. Returns those that could not be removed, each with the cause."""
    left = []
    for each in owned:
        try:
            database.drop(each)
        except HarnessError as error:
            left.append(f"{each.name}: {error}")
    return left


def _serve(request: dict[str, Any]) -> Any:
    with closing(connect(request["url"])) as database:
        if "inspect" in request:
            return TypeAdapter(Inspection).dump_python(database.inspect(), mode="json")
        if "drop" in request:
            return drop_all(database, [Owned(**each) for each in request["drop"]])
        return [asdict(each) for each in database.owned()]


if __name__ == "__main__":
    children.settle()
    parent = Parent(on_stop=lambda reason: os._exit(1))
    parent.finish(lambda: _serve(parent.receive()))
