"""Resolves patterns."""

from typing import Literal

from harness.study.consistency import SERIAL_LEVELS
from harness.study.entities import Entity, Path
from harness.study.parsing import amounts, forms
from harness.study.parsing.changes import resolve_changes
from harness.study.parsing.document import Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault, listed
from harness.study.parsing.fields import MEASURABLE
from harness.study.parsing.lifetimes import settle_links
from harness.study.parsing.scope import Scope, own, single
from harness.study.parsing.selections import resolve_selection
from harness.study.parsing.shapes import ShapeDraft
from harness.study.parsing.specs import PatternSpec, ThresholdsSpec
from harness.study.patterns import Pattern, Span
from harness.study.shapes import Condition, Given, Selection, Shape
from harness.units import DAY_S

PatternKind = Literal["read", "create", "update", "delete"]
_ONLY_IN_READS = ("where", "range", "order", "limit", "fields")
_REFUSED: dict[PatternKind, tuple[str, ...]] = {
    "read": ("set", "then"),
    "create": (*_ONLY_IN_READS, "set"),
    "update": (*_ONLY_IN_READS, "with"),
    "delete": (*_ONLY_IN_READS, "with", "set"),
}


def resolve_patterns(scope: Scope, nodes: Pairs) -> dict[str, Pattern]:
    if not nodes:
        raise Fault(nodes, "the study has no patterns. Say what the application reads and writes.")
    places: dict[str, Word] = {}

    def resolve(name: Word, node: YamlNode) -> Pattern:
        places[forms.new_name(name, places)] = name
        return _pattern(scope, name, scope.varied(node, "rate", f"{name}.rate"))

    patterns = scope.named(nodes, resolve)
    setters = {
        (change.entity, assignment.attribute): pattern.name
        for pattern in patterns.values()
        for change in pattern.changes
        for assignment in change.assignments
    }
    for pattern in patterns.values():
        for path in pattern.by if pattern.kind != "read" else ():
            setter = setters.get((path.holder, path.attribute))
            if setter:
                fault = f"this write finds its record by `{path}`, which `{setter}` changes"
                scope.add(Fault(places[pattern.name], f"{fault}. Give `by` only values that stay the same."))
    return patterns


def resolve_thresholds(scope: Scope, node: YamlNode | None, form: type[ThresholdsSpec]) -> dict[str, float]:
    if node is None:
        return {}
    spec = form.parse(node, scope)
    thresholds = {name: value for name, value in spec if value is not None}
    for name, value in thresholds.items():
        if value < 0 or (name == "error_rate" and value > 1):
            fix = "a share from 0 to 1, such as 0.01" if name == "error_rate" else "0 or more"
            raise Fault(spec.at(name), f"`{name}` cannot be {value:g}. Give {fix}.")
    return thresholds


def _pattern(scope: Scope, name: Word, node: YamlNode) -> Pattern:
    spec = PatternSpec.parse(node, scope, name, spare=("pick", "consistency"))
    given = spec.kind(_REFUSED)
    kind = next(kind for kind in _REFUSED if kind == given)
    spec.refuse(_REFUSED[kind], f"a pattern with `{kind}`")
    entity = scope.entity(getattr(spec, kind))
    scope.attempt(_check_level, kind, spec)
    # Each part is tried before any is used, so that all of their faults are told.
    held = scope.attempt(_by, scope, entity, kind, spec)
    spans = scope.attempt(_spans, scope, entity, spec.range)
    selection = scope.attempt(resolve_selection, scope, entity, spec)
    shape = scope.attempt(_shape, scope, entity, kind, spec)
    changes = scope.attempt(resolve_changes, scope, entity, kind, spec)
    thresholds = scope.attempt(resolve_thresholds, scope, spec.thresholds, ThresholdsSpec)
    by, span = scope.settled(held), next(iter(scope.settled(spans)), None)
    pattern = Pattern(
        str(name),
        kind,
        entity,
        spec.rate,
        _narrowed(scope.settled(selection), () if kind == "create" else by, span, spec),
        scope.settled(shape),
        by,
        span,
        scope.settled(changes),
        spec.pick,
        spec.consistency,
        scope.settled(thresholds),
    )
    settle_links(pattern, name)
    return pattern


def _check_level(kind: PatternKind, spec: PatternSpec) -> None:
    level, at = spec.consistency, spec.at("consistency")
    if kind == "read" and level == "ANY":
        raise Fault(at, "`ANY` is only for writes, since a hint cannot be read. Use `ONE`.")
    if kind != "read" and level in SERIAL_LEVELS:
        quorum = level.replace("SERIAL", "QUORUM")
        raise Fault(at, f"`{level}` is only for reads. A condition is serial by itself, so use `{quorum}`.")


def _by(scope: Scope, entity: Entity, kind: PatternKind, spec: PatternSpec) -> tuple[Path, ...]:
    if spec.by is None:
        return () if kind == "create" else tuple(own(entity, entity.identity))
    found = scope.each(spec.by, lambda word: scope.keys(entity, word, "by"))
    by = tuple(dict.fromkeys(path for paths in found for path in paths))
    for path in by if kind == "create" else ():
        for depth, ref in enumerate(path.refs):
            key = [Path.of(entity, path.refs[:depth], leaf) for leaf in ref.leaves]
            missing = [part for part in key if part.refs and part not in by]
            if missing:
                raise Fault(
                    spec.at("by"), f"to hold `{path}`, a caller knows whose it is. Add {listed(missing)}."
                )
    if kind in ("update", "delete") and not any(
        set(own(entity, unique)) <= set(by) for unique in entity.unique
    ):
        missing = [path for path in own(entity, entity.identity) if path not in by]
        raise Fault(spec.at("by"), f"`by` must single out one {entity} to {kind}. Add {listed(missing)}.")
    return by


def _spans(scope: Scope, entity: Entity, ranges: Pairs | None) -> list[Span]:
    spans: list[Span] = []
    for word, widths in (ranges or {}).items():
        if spans:
            raise Fault(word, "`range` takes one path. Put a fixed range in `where`.")
        spans.append(_span(single(scope.keys(entity, word, "range"), word), word, widths))
    return spans


def _span(path: Path, word: Word, widths: YamlNode) -> Span:
    type = path.field.type
    if type.name not in MEASURABLE:
        raise Fault(word, f"`{word}` is of type {type.name}, which has no widths. Use a number or a time.")
    low, high = amounts.interval(widths, lambda end: amounts.distance(end, type))
    if low <= 0:
        raise Fault(widths, "a range with no width holds nothing. Start its widths above 0.")
    if type.name in ("date", "timestamp") and amounts.duration(amounts.ends(widths)[1]) > 365_000 * DAY_S:
        raise Fault(widths, "a range is 1,000 years wide at most. Narrow it.")
    return Span(path, low, high)


def _narrowed(selection: Selection, by: tuple[Path, ...], span: Span | None, spec: PatternSpec) -> Selection:
    held = [Condition(path, "=", Given(str(path))) for path in by]
    if span:
        if span.path in by:
            raise Fault(spec.at("range"), f"`{span.path}` is held by the caller too. Give a `by` without it.")
        held.append(Condition(span.path, ">=", Given(f"{span.path} from")))
        held.append(Condition(span.path, "<", Given(f"{span.path} to")))
    for condition in selection.conditions:
        if any(condition.path == other.path for other in held):
            raise Fault(
                spec.at("where"), f"`{condition.path}` is in `by` or `range` too. Keep it in one place."
            )
    return Selection((*held, *selection.conditions), selection.order, selection.limit)


def _shape(scope: Scope, entity: Entity, kind: PatternKind, spec: PatternSpec) -> Shape:
    draft = ShapeDraft(scope, entity, "read" if kind == "read" else "create", spec)
    draft.fill(spec.fields, spec.with_)
    return draft.finish()
