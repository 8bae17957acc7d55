"""The one place that calls Faker: data providers only, seeded, bounded, and away from the wall clock."""

import inspect
import logging
import math
import random
import re
from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import cache
from typing import Any
from uuid import UUID

import time_machine
from faker import Factory, Generator

from harness.errors import BadInput
from harness.study.fields import Fake, Value

# What Faker takes for the present. In the middle of a month, so that `date_this_month` has a choice.
NOW = datetime(2026, 7, 15, 12, tzinfo=UTC)
MAX_SIZE = 10_000  # of the lengths and counts among a provider's arguments, multiplied together
MAX_TEXT = 1_000  # characters in one argument
MAX_DRAWS = 200_000  # random numbers for one value, which ends a provider that retries for ever

REFUSED = {
    name: reason
    for reason, names in {
        "makes whole files. Use {text: SIZE} for a value of that size": "csv dsv fixed_width image json "
        "json_bytes psv tar tsv xml zip",
        "gives values with no stable type. Use struct, list, set or map": "pydict pyiterable pylist "
        "pyobject pyset pystruct pytuple time_series",
        "gives or takes Python objects. Use between or one_of": "enum pytimezone time_delta",
        "calls other providers by name. Use bothify": "pystr_format",
        "does not repeat for a seed. Use uuid4": "uuid1 uuid7",
        "does not repeat for a seed. Use a struct of simpler providers": "passport_dates passport_full",
    }.items()
    for name in names.split()
}
# Arguments that are values, and cost the same however large they are.
_VALUES = re.compile(
    r"min|max|m.._value|step|number|center|radius|elements|seed|.*(date|year|_age|_from|_to).*"
)


class _Rationed(random.Random):
    left = MAX_DRAWS

    def random(self) -> float:
        self._spend()
        return super().random()

    def getrandbits(self, k: int, /) -> int:
        self._spend()
        return super().getrandbits(k)

    def _spend(self) -> None:
        self.left -= 1
        if self.left < 0:
            raise ValueError("it takes too long to make one value")


@cache
def _generator(locale: str) -> Generator:
    logging.getLogger("faker").setLevel(logging.ERROR)  # some providers warn once for every value
    generator = Factory.create(locale)
    if locale == "it_IT":  # its cities come out of a set, in an order that differs between processes
        addresses: Any = generator.provider("faker.providers.address")
        addresses.cities = sorted(addresses.cities)
    return generator


@cache
def providers(locale: str) -> dict[str, Callable[..., Any]]:
    """The public methods of Faker's data providers. Nothing else of Faker can be reached from a study."""
    return {
        name: getattr(provider, name)
        for provider in reversed(_generator(locale).get_providers())
        for name in dir(provider)
        if not name.startswith("_") and inspect.isroutine(getattr(type(provider), name, None))
    }


def samples(fake: Fake, count: int, seed: int) -> list[Value]:
    """Plain values of a provider: the same for the same seed, in any process and on any day."""
    return [_plain(value) for value in originals(fake, count, seed)]


def originals(fake: Fake, count: int, seed: int) -> list[object]:
    """The values as Faker gives them, which still tell a decimal from a double."""
    if fake.provider in REFUSED:
        raise BadInput(f"The Faker provider `{fake.provider}` {REFUSED[fake.provider]}.")
    method = providers(fake.locale)[fake.provider]
    generator = _generator(fake.locale).seed_instance(seed)
    generator.random = numbers = _Rationed(seed)
    state = random.getstate()
    random.seed(seed)  # a few providers draw from the process's own generator
    values = []
    try:
        call = inspect.signature(method).bind(*fake.args, **fake.kwargs)
        call.apply_defaults()
        _check_arguments(call.arguments)
        with time_machine.travel(NOW, tick=False):
            for _ in range(count):
                numbers.left = MAX_DRAWS
                values.append(method(*fake.args, **fake.kwargs))
    except Exception as error:  # a provider may raise anything at arguments that it does not like
        known = ", ".join(inspect.signature(method).parameters) or "none"
        reason = str(error).rstrip(".")[:200] or type(error).__name__
        raise BadInput(
            f"The Faker provider `{fake.provider}` failed: {reason}. Check its arguments (it takes {known})."
        ) from error
    finally:
        random.setstate(state)
    return values


def _check_arguments(arguments: dict[str, Any]) -> None:
    sizes: list[float] = []
    floors: list[float] = []  # such as `min_chars`, which `max_chars` does not multiply
    for name, argument in arguments.items():
        for leaf in _leaves(argument):
            if isinstance(leaf, str) and (len(leaf) > MAX_TEXT or "{{" in leaf):
                raise ValueError(f"`{name}` may hold {MAX_TEXT:,} characters at most, and no template")
            if isinstance(leaf, int | float) and not _VALUES.fullmatch(name):
                (floors if name.startswith("min_") else sizes).append(max(1, abs(leaf)))
    if max([math.prod(sizes), *floors]) > MAX_SIZE:
        raise ValueError(f"its lengths and counts may come to {MAX_SIZE:,} at most")


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def timestamp(moment: datetime) -> str:
    """The plain form of a moment. One without a time zone is in UTC."""
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="milliseconds") + "Z"


def _plain(value: object) -> Value:
    match value:
        case datetime():
            return timestamp(value)
        case date() | time():
            return value.isoformat()
        case UUID():
            return str(value)
        case Decimal():
            return float(value)
        case bytes() | bytearray():
            return value.hex()
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {str(name): _plain(item) for name, item in value.items()}
    return value
