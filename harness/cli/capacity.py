from typing import Any

import click

from harness.cli import options


@click.command(short_help="Find the highest rate that each layout holds.")
@options.loading
@click.option("--p99", metavar="TIME", help="The latency that 99 of 100 operations must keep, such as 20ms.")
@options.measuring
@options.workers
def capacity(study: str, **given: Any) -> int:
    """Find the highest rate that each layout holds, and say whether the target or the generator gave out.

    It does all that compare does, and then raises the rate for each layout until the p99 is missed.
    """
    from harness import api
    from harness.cli.screen import Screen

    return api.capacity(study, observer=Screen(), **given).exit_code
