"""Designs on a terminal: each layout's schema and requests, then all of them side by side."""

import json
from collections.abc import Mapping

from rich.console import Console

from harness.analysis.design import CollectionDesign, Design, PatternDesign
from harness.analysis.wording import brief
from harness.report import console as out
from harness.report import designs as words
from harness.report.blocks import Points


def show(designs: Mapping[str, Design], console: Console) -> None:
    if not designs:
        return
    for design in designs.values():
        _layout(design, console)
    console.rule(out.text("side by side", "bold"), align="left")
    for table in (words.charges, words.sizes, words.partitions, words.bills):
        console.print()
        out.show(table(designs.values()), console)
    for points in (
        Points("How the bills are reckoned", words.formulas(designs.values())),
        words.limits(designs.values()),
    ):
        console.print()
        out.show(points, console)


def _layout(design: Design, console: Console) -> None:
    console.rule(out.text(design.layout, "bold"), align="left")
    for name, collection in design.collections.items():
        console.print()
        _collection(name, collection, console)
    console.print()
    out.line(console, "Schema", "bold")
    for statement in _schema(design):
        body = statement.lstrip()
        out.line(console, body, lead=" " * (2 + len(statement) - len(body)))
    for name, pattern in design.patterns.items():
        console.print()
        _pattern(name, pattern, console)
    console.print()


def _schema(design: Design) -> list[str]:
    """`--ddl` prints it in full. Here a container's definition takes one line, where it would take twenty."""
    if design.database == "cosmos":
        containers = (each for database in json.loads(design.ddl) for each in database["containers"])
        return [json.dumps(container, ensure_ascii=False) for container in containers]
    return list(filter(None, design.ddl.splitlines()))


def _collection(name: str, collection: CollectionDesign, console: Console) -> None:
    home = f" (in {collection.table})" * (collection.table != name)
    out.line(
        console, out.text("") + out.text(name, "bold cyan") + out.text(f"{home}: {words.keys(collection)}")
    )
    if addition := words.addition(collection):
        out.line(console, f"{addition}.", "yellow", lead="  ")
    if collection.sample:
        out.line(console, json.dumps(collection.sample, ensure_ascii=False), "dim", lead="  ")


def _pattern(name: str, pattern: PatternDesign, console: Console) -> None:
    remarks = ", ".join([f"{brief(pattern.rate)}/s", *words.remarks(pattern)])
    out.line(console, out.text("") + out.text(name, "bold") + out.text(f" {remarks}", "dim"))
    for request in pattern.requests:
        notes = out.text(f" [{'; '.join(request.notes)}]" * bool(request.notes), "yellow")
        out.line(console, out.text(request.text) + notes, lead=f"  {request.stage}. ")
