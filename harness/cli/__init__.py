"""The `nosql-harness` command. Each command imports what it needs when it runs, so that help is quick."""

import sys
from typing import NoReturn

import click

from harness.cli import (
    calibrate,
    capacity,
    clean,
    compare,
    explain,
    export,
    importing,
    init,
    load,
    report,
    serve,
    suggest,
    sweep,
)
from harness.cli.streams import guard_output, output_failure
from harness.errors import HarnessError, Interrupted
from harness.quick_start import lower_overhead
from harness.signals import interruptible


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="nosql-harness")
def command() -> None:
    """Load-test candidate NoSQL layouts side by side, on Azure Cosmos DB or Apache Cassandra.

    \b
    Try it:    nosql-harness compare customers
    Bundled:   catalog, customers, feed, hotels, messages, orders, profiles, readings, tenants
    Your own:  import or init, edit the study, then suggest, explain and compare it; export the winner

    \b
    Exit codes: 0 done; 1 wrong answers, no layout fit for production, or a
    threshold missed or not judged; 2 bad input; 3 the target or a layout
    failed, the run was aborted, or data was left.
    """


for each in (
    compare.compare,
    explain.explain,
    sweep.sweep,
    capacity.capacity,
    suggest.suggest,
    report.report,
    export.export,
    importing.import_study,
    init.init,
    init.schema,
    load.load,
    serve.serve,
    serve.worker,
    calibrate.calibrate,
    clean.clean,
):
    command.add_command(each)


def main() -> None:
    lower_overhead()
    guard_output()
    try:
        with interruptible():
            code = command.main(prog_name="nosql-harness", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort as abort:
        told = isinstance(abort.__cause__, Interrupted)
        _fail(str(abort.__cause__) if told else "Interrupted.", Interrupted.exit_code)
    except HarnessError as error:
        _fail(str(error), error.exit_code)
    lost = output_failure()
    if lost:
        _fail(f"The output could not be written ({lost.strerror}). Make room, or send it elsewhere.", 3)
    sys.exit(code)


def _fail(message: str, code: int) -> NoReturn:
    from harness.report.blocks import printable

    click.echo("\n".join(map(printable, message.splitlines())), err=True)
    sys.exit(code)
