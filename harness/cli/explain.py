from pathlib import Path

import click

from harness.cli import options


@click.command()
@options.study
@options.database
@options.layouts
@click.option("--ddl", is_flag=True, help="Print only the CQL or the container definitions, for production.")
@options.prices
@options.python
def explain(
    study: str, target: str, layouts: str | None, ddl: bool, prices: Path | None, python: Path | None
) -> None:
    """Show each layout's schema, requests, sizes and cost.

    It needs no database: --target only says which kind to plan for.
    """
    from harness.analysis.design import design_of
    from harness.backends import schema_for
    from harness.cli.planning import plan
    from harness.cli.screen import note, output
    from harness.forecast.prices import load_prices
    from harness.report import explain as explanation
    from harness.study import find_study

    planned = plan(find_study(study), target, layouts, python)
    for name, reason in planned.skipped.items():
        note(f"Skipped {name}: {reason}.", "yellow")
    if ddl:
        schemas = {name: schema_for(planned.kind, each) for name, each in planned.plans.items()}
        click.echo(next(iter(schemas.values())).script({name: each.ddl() for name, each in schemas.items()}))
    else:
        own = load_prices(prices)
        explanation.show(
            {name: design_of(each, planned.kind, own) for name, each in planned.plans.items()}, output
        )
