"""Steps become requests: one folder for each database.

Each folder has a `rules`, a `schema` and a `settings` module, which import no driver, and a `database`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from harness.target import Kind

if TYPE_CHECKING:
    from harness.backends.base import Database, Schema
    from harness.plan.rules import Rules
    from harness.plan.steps import LayoutPlan


def kind_of(target: str) -> Kind:
    """The database behind a target's name or URL."""
    return "cassandra" if target.startswith("cassandra") else "cosmos"


def rules_for(kind: Kind) -> "Rules":
    """What the database can do with all its features on."""
    rules: Rules = import_module(f"{__name__}.{kind}.rules").Rules()
    return rules


def schema_for(kind: Kind, plan: "LayoutPlan") -> "Schema":
    """The layout under the user's own names."""
    schema: Schema = import_module(f"{__name__}.{kind}.schema").Schema(plan, None)
    return schema


def connect(url: str) -> "Database":
    database: Database = import_module(f"{__name__}.{kind_of(url)}.database").Database(url)
    return database
