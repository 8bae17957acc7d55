from typing import Any

import click

from harness.cli import options


@click.command()
@options.study
@options.database
@options.layouts
@click.option(
    "--why", metavar="PATTERN", help="Show the access paths that were weighed, and why the others lost."
)
@click.option("--ddl", is_flag=True, help="Print only the CQL or the container definitions, for production.")
@click.option(
    "--format", metavar="FORMAT", help="terminal (the default), or json in the shape of result.json."
)
@options.prices
@options.python
def explain(study: str, **given: Any) -> None:
    """Show each layout's schema, requests, sizes and cost, and which wins by the model alone.

    It needs no database: --target only says which kind to plan for.
    """
    from harness import api
    from harness.cli.screen import note, output
    from harness.report import explain as report

    if sum([given["ddl"], bool(given["why"]), given["format"] == "json"]) > 1:
        raise click.UsageError("--why, --ddl and --format json each print something else. Give one of them.")
    explanation = api.explain(study, **given)
    for name, reason in explanation.skipped.items():
        note(f"Skipped {name}: {reason}.", "yellow")
    if given["ddl"]:
        click.echo(explanation.ddl)
    elif given["why"]:
        report.show_why(explanation, output)
    elif given["format"] == "json":
        click.echo(explanation.model_dump_json(indent=1).encode())
    else:
        report.show(explanation, output)
