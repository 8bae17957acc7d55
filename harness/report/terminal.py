"""A result on a terminal. The verdict comes after the table, where the eye lands."""

from rich.console import Console

from harness.analysis.result import Result
from harness.report import cluster, summary
from harness.report import console as out


def show(result: Result, console: Console) -> None:
    verdict = result.verdict
    if result.question:
        out.line(console, result.question, "bold")
    out.line(console, summary.setting(result), "dim")
    table = summary.side_by_side(result)
    if table.groups:
        console.print()
        out.show(table, console, highlight=verdict.winner)
    nodes = cluster.nodes(layout.design for layout in result.ranked.values())
    if nodes.groups:
        console.print()
        out.show(nodes, console, highlight=verdict.winner)
    console.print()
    out.headline(verdict, console)
    cost = summary.cost_line(result)
    if cost:
        out.line(console, cost)
    findings = summary.findings(result)
    if findings:
        console.print()
    for points in findings:
        out.show(points, console)
