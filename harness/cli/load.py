from typing import Any

import click

from harness.cli import options


@click.command()
@options.loading
@options.workers
def load(**given: Any) -> None:
    """Load each layout and leave it there, for plain `locust`.

    Prints the command to run next. A local target is started, and runs until Ctrl-C.
    """
    from harness.cli import running, targets
    from harness.cli.screen import note
    from harness.cli.serve import wait_for_interrupt
    from harness.scenarios import preparing

    request = running.Request(**given)
    planned = request.plan()
    local = request.target in targets.LOCAL
    preparing.refuse_second_load(planned.source, None if local else request.target)
    request = request.approved([planned])
    with targets.started(request.target) as target:
        job = request.job(planned, target.url, load_only=True)
        measurement = running.measure(job, target)
        loaded = preparing.record(job, measurement, planned.study, planned.plans)
        for name, layout in measurement.layouts.items():
            note(f"{name}: {layout.failure or f'{layout.load.rows:,} rows'}")
        for name, reason in measurement.skipped.items():
            note(f"{name}: skipped. {reason}")
        note("Now run this. Add `--headless -u 10 -t 30s` to do without the web UI.", "bold")
        click.echo(preparing.locust_command(loaded))
        if local:
            note("The target runs until Ctrl-C, and takes its data with it.")
            wait_for_interrupt()
            loaded.forget()
        elif loaded.kept:
            note(f"The data stays, and may be billed, until you run: {loaded.clean_command()}")
        else:
            note("The data stays in the existing containers until you empty them.")
