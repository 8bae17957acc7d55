from typing import Any

import click

from harness.cli import options


@click.command()
@click.option("--target", required=True, metavar="URL", help="https://ACCOUNT, of Azure Cosmos DB.")
@click.option("--out", metavar="FILE", help="For the constants; calibration.yaml by default.")
@click.option("--max-charge", metavar="UNITS", help="Stop at this many RU; 100,000 by default.")
@options.yes
def calibrate(**given: Any) -> None:
    """Measure the cost model's constants on your own account.

    It takes under five minutes, removes what it makes, and writes a file for the other commands' --prices.
    """
    from harness import api
    from harness.cli.screen import Screen

    calibration, file = api.calibrate(observer=Screen(), **given)
    heading = f"Request, in {calibration.unit}"
    click.echo(f"{heading:<40}{'modelled':>10}{'measured':>10}{'calibrated':>12}")
    for each in calibration.requests:
        click.echo(f"{each.name:<40}{each.modelled:>10,.2f}{each.measured:>10,.2f}{each.calibrated:>12,.2f}")
    click.echo(f"\n{'Constant':<40}{'modelled':>10}{'measured':>10}")
    for constant in calibration.constants:
        click.echo(f"{constant.name:<40}{constant.modelled:>10.4g}{constant.measured:>10.4g}")
    click.echo(f"\nIt used {calibration.charge:,.0f} {calibration.unit} on {calibration.product}.")
    click.echo(f"Wrote {file}. Give it to the other commands as --prices {file}")
