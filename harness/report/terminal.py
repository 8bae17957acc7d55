"""A result on a terminal. The verdict comes after the table, where the eye lands."""

from rich.console import Console

from harness.analysis.result import Result
from harness.report import console as out
from harness.report import summary


def show(result: Result, console: Console) -> None:
    verdict = result.verdict
    if result.question:
        out.line(console, result.question, "bold")
    out.line(console, summary.setting(result), "dim")
    if (table := summary.side_by_side(result)).groups:
        console.print()
        out.show(table, console, highlight=verdict.winner)
    console.print()
    out.headline(verdict, console)
    if cost := summary.cost_line(result):
        out.line(console, cost)
    if findings := summary.findings(result):
        console.print()
    for points in findings:
        out.show(points, console)
