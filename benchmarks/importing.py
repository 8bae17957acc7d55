"""How long `import` takes on a wide schema, and how much memory on a large dump."""

from collections.abc import Iterator

from benchmarks.tools import Line


def lines() -> Iterator[Line]:
    yield from ()
