from pathlib import Path

import click

from harness.cli import options


@click.command(short_help="Propose layouts, as YAML to paste into the study.")
@options.study
@options.database
@options.prices
def suggest(study: str, target: str, prices: Path | None) -> None:
    """Propose layouts, ranked by projected cost, as YAML to paste into the study.

    It needs no database: --target only says which kind to design for.
    """
    from harness.backends import kind_of
    from harness.cli.targets import check_name
    from harness.forecast.prices import load_prices
    from harness.report import suggestions
    from harness.study import find_study, load_study
    from harness.suggest import search

    check_name(target)
    source, own = find_study(study), load_prices(prices)
    found = search.suggest(source, load_study(source), kind_of(target), own)
    click.echo(suggestions.render(found).encode(), nl=False)
