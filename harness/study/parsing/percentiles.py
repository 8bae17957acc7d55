"""Resolves a size that is given as a range, or by its percentiles."""

import re
from collections.abc import Callable
from itertools import pairwise

from harness.study.parsing import amounts
from harness.study.parsing.document import Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault
from harness.study.percentiles import RAREST, Percentiles

_EXAMPLE = "{p50: 20, p99: 2000, max: 100_000}"
_PERCENTILE = re.compile(r"p(\d\d?)(?:\.?(\d{1,4}))?", re.ASCII)


def is_percentiles(node: YamlNode) -> bool:
    return isinstance(node, Pairs) and any(key == "max" or _PERCENTILE.fullmatch(key) for key in node)


def sizes(
    node: YamlNode, read: Callable[[Word], int], rarest: float = RAREST
) -> tuple[int, int, Percentiles | None]:
    """The least, the greatest and any percentiles. `rarest` is the share that has the greatest."""
    if not isinstance(node, Pairs):
        return *amounts.interval(node, read), None
    stated = {str(key): amounts.word(value) for key, value in node.items()}
    points = sorted(
        ((_share_above(key), read(stated[key])) for key in node if key not in ("min", "mean", "max")),
        reverse=True,
    )
    if not points or "max" not in stated:
        raise Fault(node, f"percentiles need one such as `p50`, and `max`. Write them like {_EXAMPLE}.")
    least = read(stated["min"]) if "min" in stated else min(points[0][1], 1)
    points = [(1, least), *points, (min(rarest, points[-1][0] / 2), read(stated["max"]))]
    if any(high < low or above == further for (above, low), (further, high) in pairwise(points)):
        raise Fault(node, f"these percentiles do not rise from `min` to `max`. Write them like {_EXAMPLE}.")
    found = Percentiles(tuple(points))
    if "mean" in stated:
        word = stated["mean"]
        mean = amounts.number(word) if amounts.NUMBER.fullmatch(word) else read(word)
        found = found.with_mean(mean)
        if not found.low <= mean <= found.high:
            raise Fault(word, f"a mean of {word} is not between `min` and `max`. Check, or remove it.")
    return found.low, found.high, found


def _share_above(key: Word) -> float:
    """`p999` is `p99.9`."""
    found = _PERCENTILE.fullmatch(key)
    percent = float(f"{found[1]}.{found[2] or 0}") if found else 0
    if not percent or key.startswith("p100"):
        raise Fault(key, f"`{key}` is no percentile. Use `min`, `mean`, `max`, or one like `p50` or `p99.9`.")
    return 1 - percent / 100
