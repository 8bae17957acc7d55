from contextlib import suppress
from typing import Any

import click

from harness.cli import options


@click.command()
@options.loading
@options.workers
def load(study: str, **given: Any) -> int:
    """Load each layout and leave it there, for plain `locust`.

    Prints the command to run next. A local target is started, and runs until Ctrl-C.
    """
    from harness import api
    from harness.cli.screen import Screen, note

    with api.load(study, observer=Screen(), **given) as loaded:
        for name, layout in loaded.measurement.layouts.items():
            note(f"{name}: {layout.failure or f'{layout.load.rows:,} rows'}")
        for name, reason in loaded.measurement.skipped.items():
            note(f"{name}: skipped. {reason}")
        note("Now run this. Add `--headless -u 10 -t 30s` to do without the web UI.", "bold")
        click.echo(loaded.locust_command)
        if loaded.local:
            note("The target runs until Ctrl-C, and takes its data with it.")
            with suppress(KeyboardInterrupt):
                loaded.local.watch()
        elif loaded.record.kept:
            note(f"The data stays, and may be billed, until you run: {loaded.record.clean_command()}")
        else:
            note("The data stays in the existing containers until you empty them.")
    return loaded.exit_code
