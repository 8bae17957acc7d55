"""A pattern's conditions, as the matches by which their records are counted.

>>> pattern = hotels.patterns["q4_available_rooms"]
>>> tests = [(each.path, each.operator, each.value) for each in pattern.selection.conditions]
>>> sorted(match.kind for match in matches_of(pattern, tests))
['range', 'value']
"""

from collections.abc import Iterable
from math import inf

from harness.data.extents import bucket_width, grain
from harness.data.scales import ORDERED
from harness.estimate.matches import Match, Matches
from harness.estimate.values import UNKNOWN_SHARE
from harness.plan.steps import Floor, Listed, Operand
from harness.study.entities import Path
from harness.study.fields import After, amount
from harness.study.patterns import Pattern, Span
from harness.study.shapes import Constant, Given, Own

Constraint = tuple[Path, str, Operand]


def matches_of(pattern: Pattern, tests: Iterable[Constraint]) -> Matches:
    """A test that lists several values counts as one of them."""
    ends: dict[Path, dict[str, Operand]] = {}
    found = []
    for path, operator, operand in tests:
        lists = operator == "any" or isinstance(operand, Listed)
        source = operand.values if isinstance(operand, Listed) else operand
        terms = (source.value if lists else (source.value,)) if isinstance(source, Constant) else ()
        if operator == "has":
            path = Path(path.entity, path.refs, f"{path.attribute}[]")
        if operator[0] in "<>":
            ends.setdefault(path, {})[operator] = source.value if isinstance(source, Floor) else source
        elif operator in ("prefix", "contains"):
            found.append(Match(path, "text", (operator, *terms)))
        elif operator == "!=":
            found += [Match(path, "except", terms)] if terms else []
        else:
            found.append(Match(path, "constant", terms) if terms else Match(path))
    return frozenset([*found, *(range_match(pattern, path, its) for path, its in ends.items())])


def listed_count(pattern: Pattern, operand: Operand | None) -> int:
    """How many values the operand of an `any` lists."""
    source = operand.values if isinstance(operand, Listed) else operand
    if isinstance(source, Constant):
        return len(source.value)
    return next((each.count for each in pattern.searches if each.given == source), 1)


def range_match(pattern: Pattern, path: Path, ends: dict[str, Operand]) -> Match:
    """`ends` has the operand of each of its operators."""
    constants = {operator: end.value for operator, end in ends.items() if isinstance(end, Constant)}
    if len(constants) == len(ends) and path.field.type.name in ORDERED:
        field = path.origin[1]
        at = {
            o: amount(field, value) + (grain(field) if o in (">", "<=") else 0)
            for o, value in constants.items()
        }
        return Match(path, "between", (at.get(">=", at.get(">", -inf)), at.get("<", at.get("<=", inf))))
    span = pattern.span
    if span and span.path.field is path.field and any(isinstance(end, Given) for end in ends.values()):
        return _of_span(span, path)
    low, high = ends.get(">="), ends.get("<")
    if isinstance(low, Own) and isinstance(high, Own):
        source = high.path.field.source
        if isinstance(source, After) and source.field == low.path.attribute:
            return Match(path, "range", (source.low, source.high))
    if len(ends) == 1 and not constants:
        [(operator, end)] = ends.items()
        return Match(path, "side", (operator, end.path if isinstance(end, Own) else path))
    return Match(path, "share", (UNKNOWN_SHARE,))


def _of_span(span: Span, path: Path) -> Match:
    width = (span.low + span.high) / 2
    if not span.now:
        return (
            Match(path, "side", ("<" if span.side == "before" else ">", path))
            if span.side
            else Match(path, "bucket", (width,))
            if span.align
            else Match(path, "range", (span.low, span.high))
        )
    # The present period is half over, on average.
    half = bucket_width(path.field, span.align) / 2 if span.align else 0
    if span.side:
        return Match(path, "older", (half if span.whole else width + half,))
    return Match(path, "latest", (width - half,))
