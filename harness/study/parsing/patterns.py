"""Resolves patterns."""

from dataclasses import replace
from typing import Literal

from harness.study.consistency import SERIAL_LEVELS
from harness.study.entities import Entity, Link, Path
from harness.study.fields import SCALARS
from harness.study.mutability import Mutability
from harness.study.parsing import forms
from harness.study.parsing.changes import ordinary, resolve_changes
from harness.study.parsing.document import Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault, listed
from harness.study.parsing.guards import resolve_guards
from harness.study.parsing.lifetimes import check_changing_refs, settle_links
from harness.study.parsing.lookups import Held, identifies, narrowed, paged, resolve_by, resolve_spans
from harness.study.parsing.scope import Scope, own
from harness.study.parsing.selections import refuse_ways_back, resolve_selection
from harness.study.parsing.shapes import ShapeDraft
from harness.study.parsing.specs import PatternSpec, ThresholdsSpec
from harness.study.parsing.totals import resolve_totals
from harness.study.patterns import Pattern, Span
from harness.study.shapes import Selection, Shape

PatternKind = Literal["read", "create", "update", "delete"]

_ONLY_IN_READS = ("order", "limit", "fields", "page", "totals", "group")
_REFUSED = {
    "read": ("set", "then", "if"),
    "create": (*_ONLY_IN_READS, "where", "range", "set"),
    "update": (*_ONLY_IN_READS, "with"),
    "delete": (*_ONLY_IN_READS, "with", "set"),
    "upsert": (*_ONLY_IN_READS, "where", "range", "with", "then", "if", "by"),
}
_NEW_SHARE = 0.5  # of upserts, unless `misses` says


def resolve_patterns(scope: Scope, nodes: Pairs) -> dict[str, Pattern]:
    if not nodes:
        raise Fault(nodes, "the study has no patterns. Say what the application reads and writes.")
    places: dict[str, Word] = {}

    def resolve(name: Word, node: YamlNode) -> list[Pattern]:
        found = _patterns(scope, name, scope.varied(node, "rate", f"{name}.rate"))
        for pattern in found:
            places[forms.new_name(name.part(pattern.name), places)] = name
        return found

    patterns = [pattern for found in scope.named(nodes, resolve).values() for pattern in found]
    mutability = Mutability(patterns)
    patterns = [_with_whole_record(each, mutability) for each in patterns]
    for pattern in patterns:
        scope.attempt(check_changing_refs, pattern, places[pattern.name])
        for path in pattern.by if pattern.kind != "read" else ():
            if setter := mutability.changer(path):
                fault = f"this write finds its record by `{path}`, which `{setter}` changes"
                scope.add(Fault(places[pattern.name], f"{fault}. Give `by` only values that stay the same."))
    return {pattern.name: pattern for pattern in patterns}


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


def _patterns(scope: Scope, name: Word, node: YamlNode) -> list[Pattern]:
    spec = PatternSpec.parse(node, scope, name, spare=("pick", "consistency"))
    given = spec.kind(_REFUSED)
    spec.refuse(_REFUSED[given], f"a pattern with `{given}`")
    entity = scope.entity(getattr(spec, given))
    kinds: tuple[PatternKind, ...] = ("read", "create", "update", "delete")
    kind = next((each for each in kinds if each == given), None)
    return [_pattern(scope, name, kind, entity, spec)] if kind else _upsert(scope, name, entity, spec)


def _upsert(scope: Scope, name: Word, entity: Entity, spec: PatternSpec) -> list[Pattern]:
    """Its two cases cost differently, so each is a pattern. The planner knows that they belong together."""
    new_share = _NEW_SHARE if spec.misses is None else spec.misses
    fields = [each for each in entity.fields.values() if each.type.name not in ("date", "timestamp")]
    changing = spec.set_ or [(name.part(each.name), None) for each in fields if ordinary(entity, each)]
    if not changing:
        raise Fault(spec, f"{entity} has no field that an upsert changes by default. List some in `set`.")
    spec = spec.model_copy(update={"misses": None, "set_": changing})
    update = _pattern(scope, name, "update", entity, spec)
    if any(change.links or change.relinks for change in update.changes):
        raise Fault(spec.at("set"), "an upsert sets only the record's own fields. Make the rest an `update`.")
    found = [replace(update, rate=spec.rate * (1 - new_share), upsert=str(name))]
    if new_share:
        create = _pattern(scope, name.part(f"{name} (new)"), "create", entity, spec)
        found.append(replace(create, rate=spec.rate * new_share, upsert=str(name)))
    return found


def _with_whole_record(pattern: Pattern, mutability: Mutability) -> Pattern:
    """The caller of an upsert holds the record's other values too."""
    if not (pattern.upsert and pattern.kind == "update"):
        return pattern
    held = [
        path
        for path in own(pattern.entity, tuple(pattern.entity.attributes))
        if path.field.type.name in SCALARS and path.field.type.stored not in ("blob", "duration")
        if not (path.optional or path.field.is_derived or mutability.changer(path))
    ]
    by = tuple(dict.fromkeys([*pattern.by, *held]))
    return replace(pattern, by=by, selection=Selection(Held(by).conditions))


def _pattern(scope: Scope, name: Word, kind: PatternKind, entity: Entity, spec: PatternSpec) -> Pattern:
    # Each part is tried before any is used, so that all of their faults are told.
    scope.attempt(_check_level, kind, spec)
    lookup = scope.attempt(resolve_by, scope, entity, kind, spec)
    spans = scope.attempt(resolve_spans, scope, entity, spec.range)
    stated = scope.attempt(resolve_selection, scope, entity, spec)
    shape = scope.attempt(_shape, scope, entity, kind, spec)
    totals = scope.attempt(resolve_totals, scope, entity, spec)
    guards = scope.attempt(resolve_guards, scope, entity, kind, spec.if_)
    thresholds = scope.attempt(resolve_thresholds, scope, spec.thresholds, ThresholdsSpec)
    is_of_many = kind != "read" and bool(spec.given("where", "range"))
    changes = () if is_of_many else scope.attempt(resolve_changes, scope, entity, kind, spec)

    held = scope.settled(lookup)
    if kind in ("update", "delete") and not is_of_many:
        _check_one_record(entity, kind, held.by, spec)
    selection, span = paged(entity, scope.settled(stated), held, next(iter(scope.settled(spans)), None), spec)
    pattern = Pattern(
        str(name),
        kind,
        entity,
        spec.rate,
        narrowed(selection, Held(()) if kind == "create" else held, span, spec),
        scope.settled(shape),
        held.by,
        span,
        scope.settled(changes),
        searches=held.searches,
        totals=next(iter(scope.settled(totals)), None),
        guard=next(iter(scope.settled(guards)), None),
        misses=spec.misses or 0,
        pick=spec.pick,
        consistency=spec.consistency,
        thresholds=scope.settled(thresholds),
        place=f"{scope.file}:{name.line}",
    )
    if pattern.totals:
        pattern = replace(pattern, shape=Shape(entity, {str(path): path for path in pattern.totals.paths}))
    if is_of_many:
        pattern = _about_ancestor(scope, pattern, selection, span, spec)
    _check_misses(pattern, spec)
    settle_links(pattern, name)
    return pattern


def _check_level(kind: PatternKind, spec: PatternSpec) -> None:
    level, at = spec.consistency, spec.at("consistency")
    if kind == "read" and level == "ANY":
        raise Fault(at, "`ANY` is only for writes, since a hint cannot be read. Use `ONE`.")
    if kind != "read" and level in SERIAL_LEVELS:
        quorum = level.replace("SERIAL", "QUORUM")
        raise Fault(at, f"`{level}` is only for reads. A condition is serial by itself, so use `{quorum}`.")


def _check_misses(pattern: Pattern, spec: PatternSpec) -> None:
    if not pattern.misses:
        return
    if pattern.kind == "read" and all(path.field.type.name == "boolean" for path in pattern.by):
        raise Fault(spec.at("misses"), "only a lookup can miss. Give the read a `by` with a key.")
    if pattern.kind != "read" and not (pattern.guard and (pattern.guard.conditions or pattern.guard.absent)):
        fix = "Give it one like `if: {status: pending}`, or make it an `upsert`."
        raise Fault(spec.at("misses"), f"a write misses only if it fails a test. {fix}")


def _check_one_record(entity: Entity, kind: str, by: tuple[Path, ...], spec: PatternSpec) -> None:
    if not identifies(entity, by):
        missing = [path for path in own(entity, entity.identity) if path not in by]
        raise Fault(
            spec.at("by"),
            f"`by` must single out one {entity} to {kind}. Add {listed(missing)}. "
            f"To {kind} several, add a `where` or a `range`.",
        )


def _about_ancestor(
    scope: Scope, pattern: Pattern, stated: Selection, span: Span | None, spec: PatternSpec
) -> Pattern:
    """A write of many records is one about the ancestor that `by` names, which leaves that as it is."""
    who, at = f"a {pattern.kind} of several records".replace("a u", "an u"), spec.given("where", "range")[0]
    if identifies(pattern.entity, pattern.by):
        raise Fault(at, f"`by` singles out one {pattern.entity} already. To test that one, use `if`.")
    spec.refuse(["if", "then"], who)
    refuse_ways_back(stated.conditions, at)
    if span and not span.now:
        raise Fault(at, f"{who} takes a range that counts from now, like {{older: 30d}}, or a `where`.")
    entity, by, links = pattern.entity, pattern.by, tuple[Link, ...]()
    while not identifies(entity, by):
        ref = next((ref for ref in entity.refs.values() if by and all(p.beyond(ref) for p in by)), None)
        if not ref:
            raise Fault(spec.at("by"), f"{who} goes by one of their ancestors. Name just that in `by`.")
        entity, by = ref.target, tuple(filter(None, (path.beyond(ref) for path in by)))
        links = (ref.inverse, *links)
    where = (*(span.conditions if span else ()), *stated.conditions)
    return replace(
        pattern,
        kind="update",
        entity=entity,
        selection=Selection(Held(by).conditions),
        shape=Shape(entity, {}),
        by=by,
        changes=resolve_changes(scope, entity, pattern.kind, spec, links, where),
    )


def _shape(scope: Scope, entity: Entity, kind: PatternKind, spec: PatternSpec) -> Shape:
    draft = ShapeDraft(scope, entity, "read" if kind == "read" else "create", spec)
    draft.fill(spec.fields, spec.with_)
    return draft.finish()
