from typing import Any

import click

from harness.cli import options


@click.command()
@options.loading
@options.pacing
@options.measuring
@click.option("--keep", is_flag=True, default=None, help="Leave the data on the target.")
@options.workers
def compare(study: str, **given: Any) -> int:
    """Load, check and measure each layout, and say which wins.

    STUDY is a YAML file, or the name of a bundled study such as customers. The results are result.json and
    report.html. For a quick look, add --scale 0.2 --duration 2.
    """
    from harness import api
    from harness.cli.screen import Screen

    return api.compare(study, observer=Screen(), **given).exit_code
