"""Options that several commands share."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _positive(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise click.BadParameter(f"{text} is not a number above 0. Give one with no unit, such as 30.")
    return number


class _Option(click.Option):
    """Its help leaves out the bounds of a number, which only a mistake comes near."""

    def get_help_extra(self, ctx: click.Context) -> click.types.OptionHelpExtra:
        extra = super().get_help_extra(ctx)
        extra.pop("range", None)
        return extra


option = partial(click.option, cls=_Option)
PORT = click.IntRange(0, 65535)
FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


study = click.argument("study")
target = option(
    "--target",
    default="cosmos",
    metavar="TARGET",
    help="cosmos (the built-in simulator, and the default), cassandra (started for you; needs Java 17), "
    "https://ACCOUNT or cassandra://HOST:PORT.",
)
database = option(
    "--target", default="cosmos", metavar="TARGET", help="cosmos (the default) or cassandra. None is started."
)
layouts = option("--layouts", metavar="A,B", help="Only these layouts.")
prices = option("--prices", type=FILE, help="A YAML file of your own prices and regions.")
python = option("--python", type=FILE, help="A Python module of hand-written operations.")
yes = option("--yes", is_flag=True, help="Do not ask before changing a remote target.")

# What is loaded, and where.
loading = together(
    study,
    target,
    layouts,
    option(
        "--scale", type=_positive, default=1.0, metavar="X", help="Multiply the record counts, as by 0.1."
    ),
    option(
        "--seed",
        type=click.IntRange(0, 2**63 - 1),
        default=0,
        metavar="N",
        help="Of the data and the traffic; 0 by default.",
    ),
    option("--max-charge", type=_positive, metavar="UNITS", help="Stop at this many RU or Keyspaces units."),
    python,
    yes,
)

# How it is measured.
measuring = together(
    option("--duration", type=_positive, metavar="SECONDS", help="For each layout; about 8 by default."),
    option("--rate", type=_positive, metavar="N", help="Operations a second. By default a probe picks it."),
    option(
        "--users",
        type=click.IntRange(1, 100_000),
        metavar="N",
        help="A closed loop of N users, in place of a rate.",
    ),
    option(
        "--metrics-port", type=click.IntRange(1, 65535), metavar="PORT", help="Serve Prometheus metrics here."
    ),
    prices,
    option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="For the results; by default a new folder in results/.",
    ),
)

# Who generates the load.
workers = together(
    option(
        "--processes",
        type=click.IntRange(0, 256),
        default=1,
        metavar="N",
        help="Locust workers on this host; 1 by default.",
    ),
    option(
        "--workers", type=click.IntRange(0), default=0, metavar="N", help="Wait for N workers on other hosts."
    ),
    option(
        "--bind", default="127.0.0.1", metavar="HOST", help="For workers and metrics; 127.0.0.1 by default."
    ),
    option("--bind-port", type=PORT, metavar="PORT", help="For workers on other hosts; 5557 by default."),
)
