"""Options that several commands share."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


class _Positive(click.ParamType[float]):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number: float = click.FLOAT.convert(value, param, ctx)
        if not 0 < number < math.inf:
            self.fail(f"{value} is not a number above 0.", param, ctx)
        return number


POSITIVE = _Positive()
PORT = click.IntRange(0, 65535)
FILE = click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return apply


study = click.argument("study")
target = click.option(
    "--target",
    default="cosmos",
    metavar="TARGET",
    help="cosmos (the built-in simulator, and the default), cassandra (started for you; needs Java 17), "
    "https://ACCOUNT or cassandra://HOST:PORT.",
)
layouts = click.option("--layouts", metavar="A,B", help="Only these layouts.")
scale = click.option("--scale", type=POSITIVE, default=1.0, metavar="X", help="Multiply the record counts.")
prices = click.option("--prices", type=FILE, help="A YAML file of your own prices and regions.")
python = click.option("--python", type=FILE, help="A Python module of hand-written operations.")
yes = click.option("--yes", is_flag=True, help="Go ahead without asking.")

# What is loaded, and by whom.
loading = together(
    study,
    target,
    layouts,
    scale,
    click.option(
        "--seed",
        type=click.IntRange(0, 2**63 - 1),
        default=0,
        metavar="N",
        help="Of the data and the traffic.",
    ),
    click.option(
        "--processes",
        type=click.IntRange(0, 256),
        default=1,
        metavar="N",
        help="Locust workers on this host.",
    ),
    click.option(
        "--workers", type=click.IntRange(0), default=0, metavar="N", help="Wait for this many on other hosts."
    ),
    click.option("--bind", default="127.0.0.1", metavar="HOST", help="Listen here for workers and scrapes."),
    click.option(
        "--bind-port", type=PORT, metavar="PORT", help="For workers on other hosts; 5557 by default."
    ),
    click.option("--max-charge", type=POSITIVE, metavar="UNITS", help="Stop once this much charge is spent."),
    python,
    yes,
)

# How it is measured.
measuring = together(
    click.option(
        "--duration", type=POSITIVE, metavar="S", help="About how many seconds each layout is measured."
    ),
    click.option(
        "--rate", type=POSITIVE, metavar="N", help="Operations a second. By default a probe picks it."
    ),
    click.option(
        "--users",
        type=click.IntRange(1, 100_000),
        metavar="N",
        help="A closed loop of N users, in place of a rate.",
    ),
    click.option(
        "--metrics-port", type=click.IntRange(1, 65535), metavar="PORT", help="Serve Prometheus metrics here."
    ),
    prices,
    click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        help="For the results; by default a new folder in results/.",
    ),
)
