from typing import Any

import click

from harness.cli import options


@click.command()
@click.option("--target", required=True, metavar="URL", help="https://ACCOUNT or cassandra://HOST:PORT.")
@click.option("--run", metavar="ID", help="Only what this run made, even if it is still going.")
@options.yes
def clean(**given: Any) -> None:
    """List and remove what the harness left on a target.

    Only what carries the harness's mark is touched. Runs that are still going are spared.
    """
    from harness import api
    from harness.cli.screen import Screen, output

    removed = api.clean(observer=Screen(notes_to=output), **given)
    click.echo(f"Removed {len(removed)}." if removed else "Nothing to remove.")
