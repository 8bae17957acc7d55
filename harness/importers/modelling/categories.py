"""Columns with a handful of values, such as a status: which those are, and how common each is."""

from collections.abc import Sequence
from itertools import count

from harness.importers.catalog import SourceColumn
from harness.importers.measuring import INTEGER_TYPES, NUMBER_TYPES
from harness.importers.modelling.providers import has_few_values
from harness.importers.outline import Spec, Verbatim
from harness.importers.statistics import ValueProfile

_FEW_VALUES = 12
_LONGEST_VALUE = 20  # bytes; a stand-in for longer ones would make the record too small
_GUESSED_VALUES = 4
_UNSEEN = 0.5  # rows, for a value that a query names and no row has


def is_category(column: SourceColumn) -> bool:
    if column.choices or column.type == "boolean":
        return True
    if column.type not in ("text", "ascii", "", *INTEGER_TYPES) or column.counter:
        return False
    if profile := column.telling_profile:
        is_short = not profile.sizes or profile.sizes.mean <= _LONGEST_VALUE
        return is_short and profile.distinct(None) <= min(_FEW_VALUES, profile.present / 4)
    return has_few_values(column.name)


def constant(text: str, column: SourceColumn) -> object:
    if column.type == "boolean":
        return text.lower() in ("true", "t", "1", "y", "yes")
    return text if column.type in NUMBER_TYPES else Verbatim(text)


def one_of(column: SourceColumn, constants: Sequence[str]) -> Spec:
    """The values that the schema or a query names, and stand-ins for the others."""
    named = ["true", "false"] if column.type == "boolean" else [*column.choices, *constants]
    if profile := column.telling_profile:
        counts, unnamed = _measured(profile, named, constants)
    else:
        counts = dict.fromkeys(named, 1.0)
        is_complete = bool(column.choices) or column.type == "boolean"
        unnamed = [] if is_complete else [1.0] * max(_GUESSED_VALUES - len(counts), 1)
    numbered = (str(n) if column.type in INTEGER_TYPES else f"{column.name[:12]}_{n}" for n in count(1))
    counts |= dict(zip((each for each in numbered if each not in counts), unnamed, strict=False))
    total = sum(counts.values())
    weights = {constant(value, column): float(f"{100 * rows / total:.3g}") for value, rows in counts.items()}
    spec: Spec = {"one_of": weights if len(set(counts.values())) > 1 else list(weights)}
    return spec if column.type in ("text", "int", "boolean") else spec | {"type": column.type}


def _measured(
    profile: ValueProfile, named: list[str], constants: Sequence[str]
) -> tuple[dict[str, float], list[float]]:
    """The rows of each value that has a name, and of each other."""
    low, high = profile.numbers or (0, -1)
    integers = map(str, range(int(low), int(high) + 1)) if high - low < 1000 else ()
    seen = {value: profile.tally.count_of(value) for value in (*named, *integers)}
    unnamed: list[float] = [*profile.tally.commonest(_FEW_VALUES)]
    for rows in seen.values():
        if rows in unnamed:
            unnamed.remove(rows)
    return {value: rows or _UNSEEN for value, rows in seen.items() if rows or value in constants}, unnamed
