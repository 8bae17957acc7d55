from typing import Any

import click

from harness.cli import options


@click.command(short_help="Vary a parameter, and find where the winner changes.")
@click.option(
    "--vary",
    required=True,
    multiple=True,
    metavar="NAME=A,B,C",
    help="ENTITY.each, ENTITY.count, ENTITY.FIELD.size, PATTERN.rate, or rate for the total.",
)
@options.loading
@options.pacing
@options.measuring
@options.workers
def sweep(study: str, vary: tuple[str, ...], **given: Any) -> int:
    """Compare the layouts at several values of a parameter, and say where the winner changes.

    \b
    nosql-harness sweep orders --vary order.each=1,10,100
    nosql-harness sweep customers --vary rate=100,200,400

    Writes sweep.json, report.html, and each value's result in a folder of its own.
    """
    from harness import api
    from harness.cli.screen import Screen

    if len(vary) > 1:
        raise click.UsageError("A sweep varies one thing. Give --vary once.")
    return api.sweep(study, vary[0], observer=Screen(), **given).exit_code
