import click

from harness.cli import options
from harness.errors import TargetFailed


@click.command()
@click.option("--target", required=True, metavar="URL", help="https://ACCOUNT or cassandra://HOST:PORT.")
@click.option("--run", metavar="ID", help="Only what this run made.")
@options.yes
def clean(target: str, run: str | None, yes: bool) -> None:
    """List and remove what the harness left on a target.

    Only what carries the harness's mark is touched. That includes the data of runs that are still going.
    """
    from harness.cli import targets
    from harness.cli.screen import confirm
    from harness.report.blocks import printable
    from harness.run import launch

    remote = targets.is_remote(target)
    if target in targets.LOCAL:
        click.echo(
            f"Nothing to remove: a local {target} takes its data with it. Name a server with --target URL."
        )
        return
    leftovers = [owned for owned in launch.leftovers(target) if run in (None, owned.run)]
    for owned in leftovers:
        click.echo(printable(f"{owned.name} (run {owned.run})"))
    if not leftovers:
        click.echo("Nothing to remove.")
        return
    confirm("Remove these?", yes=yes or not remote)
    if stuck := launch.clean(target, leftovers):
        raise TargetFailed("\n".join(["NOT REMOVED, and may still be billed:", *stuck]))
    click.echo(f"Removed {len(leftovers)}.")
