from contextlib import suppress

import click

from harness.cli import options

_PORT = click.IntRange(0, 65535)


@click.command()
@click.argument(
    "database",
)
@click.option("--port", type=_PORT, default=0, metavar="PORT", help="On 127.0.0.1; by default a free one.")
@options.nodes
def serve(database: str, port: int, nodes: str | None) -> None:
    """Keep a local target running until Ctrl-C.

    DATABASE is cosmos or cassandra. Its URL is printed once it is ready. Its data goes when it stops.
    """
    from harness import api
    from harness.cli.screen import Screen

    with api.serve(database, port, Screen(), nodes=nodes) as target, suppress(KeyboardInterrupt):
        click.echo(target.url)
        target.watch()


@click.command()
@click.argument("master")
@click.option("--port", type=_PORT, default=5557, metavar="PORT", help="Its --bind-port; 5557 by default.")
def worker(master: str, port: int) -> None:
    """Generate load for a run on the host MASTER.

    Start the run there with `compare --bind MASTER --workers N`. The worker ends with it.
    """
    from harness import api

    api.work(master, port)
