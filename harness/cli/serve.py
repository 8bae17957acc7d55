import threading
from contextlib import suppress

import click

from harness.cli import options

WORKER_PORT = 5557  # Locust's own default


@click.command()
@click.argument("database", type=click.Choice(["cosmos", "cassandra"]))
@options.option(
    "--port", type=options.PORT, default=0, metavar="PORT", help="On 127.0.0.1; by default a free one."
)
def serve(database: str, port: int) -> None:
    """Keep a local target running until Ctrl-C.

    Its URL is printed once it is ready. Its data goes when it stops.
    """
    from harness.cli.targets import started

    with started(database, port) as server:
        click.echo(server.url)
        wait_for_interrupt()


def wait_for_interrupt() -> None:
    with suppress(KeyboardInterrupt):
        threading.Event().wait()


@click.command()
@click.argument("master")
@options.option(
    "--port", type=options.PORT, default=WORKER_PORT, metavar="PORT", help="Its --bind-port; 5557 by default."
)
def worker(master: str, port: int) -> None:
    """Generate load for a run on the host MASTER.

    Start the run there with `compare --bind MASTER --workers N`. The worker ends with it.
    """
    from harness.run import launch

    launch.work(master, port)
