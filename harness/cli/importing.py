from typing import Any

import click


@click.command("import", short_help="Print a study of a schema, a dump or a live database.")
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
def import_study(sources: tuple[str, ...], **given: Any) -> None:
    """Print a study of the database that you already have."""
    from harness import api

    click.echo(api.import_study(*sources, **given).text.encode(), nl=False)
