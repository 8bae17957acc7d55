"""An exported file: why this layout, its definitions, a guide for its developers, and its study."""

import textwrap
from collections.abc import Iterator, Sequence

from harness.analysis.design import Design
from harness.backends.base import Schema
from harness.backends.exporting import Exporter
from harness.backends.legend import literal
from harness.data import Dataset
from harness.plan.describe import requests
from harness.plan.steps import LayoutPlan, Query, WriteStep
from harness.study.fields import Value
from harness.study.layouts import Collection
from harness.study.patterns import Pattern
from harness.study.shapes import Row
from harness.units import DAY_S
from harness.wording import brief, counted

_WIDTH = 107  # and the sign of a comment
_ROWS_TRIED = 5  # for an example that has something in its lists and optional fields
_EXAMPLE_MEMBERS = 2
_EXAMPLE_CHARACTERS = 60
_STAGES = (
    "Requests with the same number are sent at once. A deferred one is sent after the caller has its answer."
)
_MOVES = (
    "Where an update is a delete and then an insert, it moves a row to another key. If the delete has a "
    "condition, insert only once that has held. If the key comes out the same, update the row in place, and "
    "send neither."
)
_NEW_PARENTS = "Put a nested record under its new parent only once it has been taken from the old."
_FIRST_RECORD = (
    "Where the first record makes the row, a write may fail for want of that row. Then create it with that "
    "record alone, unless it is there. If a rival was quicker, send the write again."
)
_RECHECK = (
    "A recheck makes sure that a slow writer undoes no later one's update in the copies. If the row is not "
    "as the operation wrote it, write the same copies again from the row as it is now, delete those that it "
    "no longer has, and recheck once more."
)


def document(exporter: Exporter, preface: Sequence[str], *sections: Sequence[str]) -> str:
    def commented(lines: Sequence[str]) -> str:
        return "\n".join(exporter.comment(_on_one_line(line)).rstrip() for line in lines)

    return "\n\n".join([commented(preface), exporter.definitions(), *map(commented, sections)]) + "\n"


def _on_one_line(line: str) -> str:
    """A line break would end the comment, and make code of the rest."""
    return "".join(c if c.isprintable() else literal(c)[1:-1] for c in line)


def wrapped(words: str, lead: str = "") -> list[str]:
    return textwrap.wrap(
        words,
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * min(len(lead), 30),
        break_long_words=False,
        break_on_hyphens=False,
    )


def paragraphs(*texts: str) -> list[str]:
    return [line for text in texts if text.strip() for line in ("", *wrapped(text))][1:]


def _titled(title: str, introduction: Sequence[str]) -> list[str]:
    return [title, "-" * len(title), *paragraphs(*introduction)]


def _explained(pairs: Sequence[tuple[str, str]], indent: int) -> Iterator[str]:
    for name, words in pairs:
        yield from wrapped(words, f"{' ' * indent}{name}: ")


def stored_data(plan: LayoutPlan, exporter: Exporter) -> list[str]:
    lines, dataset = _titled("What is stored", exporter.conventions()), Dataset(plan.study, 0)
    for name, collection in plan.collections.items():
        row = _example(collection, dataset)
        lines += ["", *wrapped(f"{name}: {_rows(collection)}, in {exporter.home(collection)}.")]
        lines += [f"  {line}" for line in (exporter.example(collection, row) if row else ())]
        lines += _explained(exporter.legend(collection, row), 2)
    return lines


def _rows(collection: Collection) -> str:
    entity = collection.entity.name
    words = f"one for each group of {entity} records" if collection.grouping else f"one for each {entity}"
    if collection.slot:
        words = f"{collection.slots} for each {entity}"
    if optional := [str(path) for path in collection.fan if path.optional]:
        words += f" that has {' and '.join(optional)}"
    words += "".join(f" and each value of {path}" for path in collection.fan if path.several)
    if collection.keep:
        words += f", of which a partition keeps the first {collection.keep}"
    if collection.ttl_s:
        words += f", which expires {counted(collection.ttl_s / DAY_S, 'day')} after it is written"
    return words


def _example(collection: Collection, dataset: Dataset) -> Row | None:
    rows = dataset.rows(collection, 0, min(dataset.count(collection.entity), _ROWS_TRIED))
    fullest = max(
        rows, key=lambda row: sum(each not in (None, [], {}) for each in row.values()), default=None
    )
    if fullest is None:
        return None
    # Keys stay whole, or else those that are made of them would be wrong.
    parts = (*collection.partition, *collection.clustering)
    keys = {part.name for part in parts} | {collection.shape.column(part.path) for part in parts if part.path}
    return {name: value if name in keys else _shortened(value) for name, value in fullest.items()}


def _shortened(value: Value) -> Value:
    if isinstance(value, dict):
        return {name: _shortened(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_shortened(each) for each in value[:_EXAMPLE_MEMBERS]]
    return value[:_EXAMPLE_CHARACTERS] if isinstance(value, str) else value


def statements(plan: LayoutPlan, design: Design, schema: Schema, exporter: Exporter) -> list[str]:
    values: list[list[tuple[str, str]]] = []  # for each request, as they are described

    def describe(step: Query | WriteStep) -> list[str]:
        first, *rest = schema.describe(step)
        values.extend([exporter.values(step), *([] for _ in rest)])
        return [first, *rest]

    overflowing = {each.subject for each in design.forecast.breaches if each.limit.startswith("batch")}
    groups = any(each.grouping for each in plan.collections.values())
    rechecks = any(each.rechecks for each in plan.plans.values())
    introduction = [
        _STAGES,
        _MOVES * bool(plan.movable),
        _NEW_PARENTS * bool(plan.with_new_parents),
        _FIRST_RECORD * groups,
        _RECHECK * rechecks,
    ]
    lines = _titled("Each pattern's requests", introduction)
    for name, pattern in plan.study.patterns.items():
        lines += ["", *wrapped(_heading(pattern, design, exporter))]
        if name not in plan.plans:
            continue
        values.clear()
        described = requests(plan.plans[name], plan, describe, name in overflowing)
        for request, its_values in zip(described, values, strict=True):
            lines.append(f"  {request.stage}. {request.text}")  # whole, so that it can be copied
            lines += wrapped(f"({'; '.join(request.notes)})", " " * 7) if request.notes else []
            lines += _explained(its_values, 7)
    return lines


def _heading(pattern: Pattern, design: Design, exporter: Exporter) -> str:
    planned = design.patterns[pattern.name]
    facts = [f"{brief(pattern.rate)} a second", f"at {exporter.consistency(pattern)}"]
    if planned.handwritten:
        facts.append("hand-written")
    if planned.atomic is not None:
        facts.append("atomic" if planned.atomic else "not atomic")
    fixed = [
        f"sets {change.entity}.{each.attribute} to {literal(each.value)}"
        if each.kind == "constant"
        else f"adds {literal(each.value)} to {change.entity}.{each.attribute}"
        for change in pattern.changes
        for each in change.assignments
        if each.kind == "constant" or (each.kind == "add" and each.formula is None)
    ]
    return f"{pattern.name}: {', '.join(facts)}." + (f" It {', and '.join(fixed)}." if fixed else "")
