from typing import Any

import click

from harness.cli import options


@click.command()
@options.loading
@options.measuring
@click.option("--keep", is_flag=True, help="Leave the data on the target.")
@options.workers
def compare(keep: bool, **given: Any) -> int:
    """Load, check and measure each layout, and say which wins.

    STUDY is a YAML file, or the name of a bundled study such as customers. The results are result.json and
    report.html. For a quick look, add --scale 0.2 --duration 2.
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
