from typing import Any

import click

from harness.cli import options


@click.command()
@options.loading
@options.measuring
@click.option("--keep", is_flag=True, help="Leave the data on the target.")
def compare(keep: bool, **given: Any) -> int:
    """Load, check and measure each layout, and say which wins.

    Writes result.json and report.html.
    """
    from harness.cli import running, targets
    from harness.cli.screen import note, output
    from harness.report import terminal

    request = running.Request(**given)
    planned = request.plan()
    folder = request.folder(planned.study.name)
    request = request.approved([planned])
    with targets.started(request.target) as target:
        job = request.job(planned, target.url, keep=keep)
        measurement = running.measure(job, target)
    terminal.show(result := running.conclude(request, planned, job, measurement, folder), output)
    note(f"Report: {folder / running.REPORT}")
    if keep and request.target in targets.LOCAL:
        note("A local target takes its data with it. To keep it, start one with `serve` and give its URL.")
    return result.exit_code
