"""Resolves `set` and `then` into the changes of one pattern."""

from itertools import pairwise

from harness.study.entities import Entity, Link
from harness.study.fields import NUMBERS, Aggregate, Field, Sequence, Snapshot
from harness.study.parsing import values
from harness.study.parsing.document import Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault, Placed
from harness.study.parsing.forms import Entry
from harness.study.parsing.lifetimes import doomed
from harness.study.parsing.scope import Scope
from harness.study.parsing.selections import conditions
from harness.study.parsing.specs import PatternSpec, ThenSpec
from harness.study.patterns import Assignment, Change
from harness.study.shapes import Condition

Links = tuple[Link, ...]
Conditions = tuple[Condition, ...]


def resolve_changes(scope: Scope, entity: Entity, kind: str, spec: PatternSpec) -> tuple[Change, ...]:
    draft = _Changes(scope, entity, kind)
    if kind == "delete":
        draft.changes["delete", (), ()] = []
    own = scope.attempt(draft.update, spec, spec.set_, (), ()) if kind == "update" else []
    scope.each(spec.then or (), draft.then)
    scope.settled(own)
    return draft.finish()


class _Changes:
    def __init__(self, scope: Scope, entity: Entity, kind: str) -> None:
        self.scope, self.entity, self.kind = scope, entity, kind
        self.changes: dict[tuple[str, Links, Conditions], list[Assignment]] = {}
        self.assigned: dict[tuple[Entity, str], Placed] = {}

    def end(self, links: Links) -> Entity:
        return links[-1].target if links else self.entity

    def walk(self, start: Links, word: Word) -> tuple[Links, str | None]:
        more, field = self.scope.walk(self.end(start), word)
        links = (*start, *more)
        for came, goes in pairwise(links):
            if goes is came.inverse:
                raise Fault(
                    word, f"`{goes.name}` leads straight back along `{came.name}`. Take another path."
                )
        return links, field

    def then(self, node: YamlNode) -> None:
        spec = ThenSpec.parse(node, self.scope)
        kind = spec.kind(("update", "delete"))
        word = self.scope.settled(spec.update if kind == "update" else spec.delete)
        links, field = self.walk((), word)
        if field is not None:
            raise Fault(
                word, f"`{word}` is a field. Give `{kind}` the path to records, and `set` their fields."
            )
        if self.kind == "create" and links[0].back:
            raise Fault(
                word, f"a new {self.entity} has no `{links[0].name}` yet. Start from one of its refs."
            )
        where = conditions(self.scope, self.end(links), spec.where, self.entity)
        if kind == "update":
            self.update(spec, spec.set_, links, where)
        else:
            spec.refuse(["set"], "a delete")
            self.changes["delete", links, where] = []

    def update(
        self, spec: PatternSpec | ThenSpec, entries: list[Entry] | None, start: Links, where: Conditions
    ) -> list[None]:
        entries = spec.need(entries or None, "an update", "set: [name]")
        return self.scope.each(entries, lambda entry: self.set(start, where, *entry))

    def set(self, start: Links, where: Conditions, word: Word, value: YamlNode | None) -> None:
        links, name = self.walk(start, word)
        entity = self.end(links)
        if where and links != start:
            raise Fault(word, f"`where` does not reach as far as `{word}`. Give that its own item of `then`.")
        if name is not None:
            assignments = [_assignment(entity, entity.fields[name], word, value, own=not links)]
        elif not links[-1].back:
            raise Fault(
                word, f"`{word}` is a ref, which never changes. Set a field of it, like `{word}.name`."
            )
        elif value is not None:
            raise Fault(word, f"`{word}` is not a field, so it takes no value. Write `{word}.FIELD: value`.")
        else:
            assignments = [
                Assignment(f.name, "fresh") for f in entity.fields.values() if _ordinary(entity, f)
            ]
            if not assignments:
                raise Fault(word, f"{entity} has no field that can change. Remove `{word}`.")
        for assignment in assignments:
            if (entity, assignment.attribute) in self.assigned:
                raise Fault(word, f"this pattern sets `{assignment.attribute}` of {entity} twice. Keep one.")
            self.assigned[entity, assignment.attribute] = word
        self.changes.setdefault(("update", links, where), []).extend(assignments)

    def finish(self) -> tuple[Change, ...]:
        changes = [
            Change("update" if kind == "update" else "delete", links, self.end(links), where, tuple(assigned))
            for (kind, links, where), assigned in self.changes.items()
        ]
        deleted = {entity for entity, _ in doomed(changes)}
        for (entity, _), at in self.assigned.items():
            if entity in deleted:
                raise Fault(
                    at, f"this pattern both updates and deletes {entity} records. Make it two patterns."
                )
        return tuple(sorted(changes, key=lambda change: bool(change.links)))


def _why_fixed(entity: Entity, field: Field) -> str | None:
    if field.name in entity.identity:
        return f"is part of the identity of {entity}"
    if any(field.name in attributes and len(attributes) > 1 for attributes in entity.unique):
        return "is part of a unique set"
    if isinstance(field.source, Aggregate):
        return "follows from the children"
    return "is a snapshot" if isinstance(field.source, Snapshot) else None


def _ordinary(entity: Entity, field: Field) -> bool:
    special = (field.name,) in entity.unique or isinstance(field.source, Sequence)
    return not special and not _why_fixed(entity, field)


def _assignment(entity: Entity, field: Field, word: Word, value: YamlNode | None, own: bool) -> Assignment:
    reason = _why_fixed(entity, field)
    if reason:
        raise Fault(word, f"`{word}` {reason}, so it cannot be set. Remove it from `set`.")
    if (field.name,) in entity.unique and (value is not None or not own):
        raise Fault(
            word,
            f"`{word}` is unique, so it takes only fresh values. Write `set: [{field.name}]` on {entity}.",
        )
    if value is None:
        return Assignment(field.name, "fresh")
    if isinstance(value, Pairs) and list(value) == ["add"] and field.type.name not in ("map", "struct"):
        if field.type.name not in NUMBERS or field.optional:
            raise Fault(word, f"nothing can be added to `{word}`. Name a number that is not optional.")
        return Assignment(field.name, "add", values.plain(value[word.part("add")], field.type))
    if isinstance(value, Word) and value.startswith("$") and not value.quoted:
        raise Fault(
            value, f"`set` takes constants, and `{value}` is only for `where`. Quote it if it is text."
        )
    absent = field.optional and values.null(value)
    return Assignment(field.name, "constant", None if absent else values.plain(value, field.type))
