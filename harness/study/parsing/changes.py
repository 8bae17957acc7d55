"""Resolves `set` and `then` into the changes of one pattern."""

from dataclasses import replace
from itertools import pairwise

from harness.study.entities import Entity, Link, Path
from harness.study.fields import INTEGERS, NUMBERS, Aggregate, Field, Sequence, Snapshot
from harness.study.formulas import Expression, operands, paths_in
from harness.study.mutability import doomed
from harness.study.parsing import amounts, formulas, values
from harness.study.parsing.document import Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault, Placed
from harness.study.parsing.forms import Entry
from harness.study.parsing.scope import Scope
from harness.study.parsing.selections import conditions, refuse_ways_back
from harness.study.parsing.specs import PatternSpec, ThenSpec
from harness.study.patterns import Assignment, Change, Relink
from harness.study.shapes import Condition

Links = tuple[Link, ...]
Conditions = tuple[Condition, ...]


def resolve_changes(
    scope: Scope, entity: Entity, kind: str, spec: PatternSpec, links: Links = (), where: Conditions = ()
) -> tuple[Change, ...]:
    """A write of many records is about their ancestor, and reaches them by `links`."""
    draft = _Changes(scope, entity, kind)
    if kind == "delete":
        draft.changes["delete", links, where] = []
    own = scope.attempt(draft.update, spec, spec.set_, links, where) if kind == "update" else []
    scope.each(spec.then or (), draft.then)
    scope.settled(own)
    return draft.finish()


class _Changes:
    def __init__(self, scope: Scope, entity: Entity, kind: str) -> None:
        self.scope, self.entity, self.kind = scope, entity, kind
        self.changes: dict[tuple[str, Links, Conditions], list[Assignment]] = {}
        self.assigned: dict[tuple[Entity, str], Placed] = {}
        self.relinks: list[Relink] = []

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
        refuse_ways_back(where, spec.at("where"))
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
        if len(links) == 1 and not (start or name or links[0].back):
            self.relink(links[0], word, value)
            return
        if name in entity.computed:
            raise Fault(word, f"`{word}` is computed, or a part of a struct. Set the whole field behind it.")
        if where and links != start:
            raise Fault(word, f"`where` does not reach as far as `{word}`. Give that its own item of `then`.")
        if name is not None:
            assignments = [self.assignment(links, entity.fields[name], word, value)]
        elif not links[-1].back:
            raise Fault(
                word, f"`{word}` is a ref of another record. Give that a pattern of its own, or set a field."
            )
        elif value is not None:
            raise Fault(word, f"`{word}` is not a field, so it takes no value. Write `{word}.FIELD: value`.")
        else:
            assignments = [Assignment(f.name, "fresh") for f in entity.fields.values() if ordinary(entity, f)]
            if not assignments:
                raise Fault(word, f"{entity} has no field that can change. Remove `{word}`.")
        for assignment in assignments:
            if (entity, assignment.attribute) in self.assigned:
                raise Fault(word, f"this pattern sets `{assignment.attribute}` of {entity} twice. Keep one.")
            self.assigned[entity, assignment.attribute] = word
        self.changes.setdefault(("update", links, where), []).extend(assignments)

    def relink(self, ref: Link, word: Word, value: YamlNode | None) -> None:
        if any(leaf in unique for unique in self.entity.unique for leaf in ref.leaves):
            fix = f"Set a field of it, like `{word}.name`, or delete the record and create another."
            raise Fault(word, f"`{word}` is a ref that identifies its record, so it never changes. {fix}")
        if value is not None and not (values.null(value) and ref.optional):
            raise Fault(
                word, f"`{word}` is a ref. Write it alone for another parent, or null if it is optional."
            )
        if any(each.ref is ref for each in self.relinks):
            raise Fault(word, f"this pattern sets `{word}` twice. Keep one.")
        self.relinks.append(Relink(ref, clears=value is not None))
        self.changes.setdefault(("update", (), ()), [])

    def assignment(self, links: Links, field: Field, word: Word, value: YamlNode | None) -> Assignment:
        entity = self.end(links)
        _check_settable(entity, field, word, is_own_and_fresh=not links and value is None)
        if value is None:
            return Assignment(field.name, "fresh")
        is_command = isinstance(value, Pairs) and len(value) == 1 and field.type.name not in ("map", "struct")
        if isinstance(value, Pairs) and is_command and "add" in value:
            return self.increment(field, word, amounts.word(value[word.part("add")], "an amount"))
        if isinstance(value, Pairs) and is_command and "formula" in value:
            return self.from_others(links, field, amounts.word(value[word.part("formula")], "a formula"))
        if isinstance(value, Word) and value.startswith("$") and not value.quoted:
            return self.from_others(links, field, value)
        absent = field.optional and values.null(value)
        return Assignment(field.name, "constant", None if absent else values.plain(value, field.type))

    def increment(self, field: Field, word: Word, amount: Word) -> Assignment:
        if field.type.name not in NUMBERS or field.optional or field.type.stored in ("time", "float"):
            raise Fault(word, f"nothing can be added to `{word}`. Name a number that is not optional.")
        if "$" not in amount:
            return Assignment(field.name, "add", values.plain(amount, field.type))
        found = self.formula(self.entity, field, amount)
        if any(isinstance(each, Path) for each in operands(found)):
            raise Fault(amount, "an amount takes values of the pattern's record. Put a `$` before each name.")
        return Assignment(field.name, "add", formula=found)

    def from_others(self, links: Links, field: Field, word: Word) -> Assignment:
        found = self.formula(self.end(links), field, word)
        if links and any(isinstance(each, Path) for each in operands(found)):
            fix = "Put a `$` before each name, or use `add`."
            raise Fault(word, f"a related record takes only values of the pattern's own. {fix}")
        return Assignment(field.name, "formula", formula=found)

    def formula(self, entity: Entity, field: Field, word: Word) -> Expression:
        found = formulas.expression(self.scope, entity, word, self.entity)
        given, wanted = formulas.type_of(found), field.type
        paths = paths_in(found)
        are_numbers = given.name in NUMBERS and wanted.name in NUMBERS and wanted.stored in ("", "varint")
        fits = given == wanted or (are_numbers and (given.name in INTEGERS or wanted.name not in INTEGERS))
        if not fits or (any(path.optional for path in paths) and not field.optional):
            raise Fault(word, f"`{field.name}` cannot hold every value of `{word}`. Give both the same type.")
        return found

    def finish(self) -> tuple[Change, ...]:
        changes = [
            Change("update" if kind == "update" else "delete", links, self.end(links), where, tuple(assigned))
            for (kind, links, where), assigned in self.changes.items()
        ]
        changes = [
            replace(each, relinks=tuple(self.relinks)) if each.kind == "update" and not each.links else each
            for each in changes
        ]
        for ref in (each.ref for each in self.relinks):
            ref.changes = ref.inverse.changes = True
            ref.fixed = ref.inverse.fixed = False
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


def ordinary(entity: Entity, field: Field) -> bool:
    special = (field.name,) in entity.unique or isinstance(field.source, Sequence)
    return not special and not _why_fixed(entity, field)


def _check_settable(entity: Entity, field: Field, word: Word, is_own_and_fresh: bool) -> None:
    reason = _why_fixed(entity, field)
    if reason:
        raise Fault(word, f"`{word}` {reason}, so it cannot be set. Remove it from `set`.")
    if (field.name,) in entity.unique and not is_own_and_fresh:
        raise Fault(
            word,
            f"`{word}` is unique, so it takes only fresh values. Write `set: [{field.name}]` on {entity}.",
        )
