"""The `nosql-harness` command. Each command imports what it needs when it runs, so that help is quick."""

import signal
import sys

import click

from harness.cli import clean, compare, explain, init, load, report, serve, suggest, sweep
from harness.errors import HarnessError, TargetFailed


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="nosql-harness")
def command() -> None:
    """Load-test candidate NoSQL layouts side by side, on Azure Cosmos DB or Apache Cassandra.

    \b
    Try it:    nosql-harness compare customers
    Bundled:   catalog, customers, hotels, orders, profiles
    Your own:  init, edit study.yaml, then suggest, explain and compare it

    \b
    Exit codes: 0 done; 1 wrong answers or a missed threshold; 2 bad input;
    3 the target or a layout failed, the run was aborted, or data was left.
    """


for each in (
    compare.compare,
    explain.explain,
    sweep.sweep,
    suggest.suggest,
    report.report,
    init.init,
    init.schema,
    load.load,
    serve.serve,
    serve.worker,
    clean.clean,
):
    command.add_command(each)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it unwinds, and stops its servers
    try:
        sys.exit(command.main(prog_name="nosql-harness", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        _fail(TargetFailed("Interrupted."))
    except HarnessError as error:
        _fail(error)


def _fail(error: HarnessError) -> None:
    from harness.report.blocks import printable

    click.echo("\n".join(map(printable, str(error).splitlines())), err=True)
    sys.exit(error.exit_code)
