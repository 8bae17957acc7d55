"""Resolves entities: their refs, fields, identities and sizes."""

import math
import re
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from harness.study.entities import Entity, Fanout, Link, Skew
from harness.study.fields import INTEGERS, After, Field, RandomUuid, Sequence, Type
from harness.study.parsing import amounts, forms, limits
from harness.study.parsing.document import Items, Pairs, Word, YamlNode
from harness.study.parsing.faults import Fault, Reported, listed
from harness.study.parsing.fields import DERIVED, Declared
from harness.study.parsing.percentiles import is_percentiles, sizes
from harness.study.parsing.scope import Scope
from harness.study.parsing.specs import EachSpec, EntitySpec, RefSpec
from harness.study.parsing.volume import check_volume

_KEY_TYPES = (*INTEGERS, "text", "uuid", "date", "timestamp")


@dataclass
class _EntityDraft:
    name: Word
    spec: EntitySpec
    entity: Entity
    refs: dict[Word, RefSpec] = field(default_factory=dict)
    fields: dict[str, Declared] = field(default_factory=dict)

    @property
    def parents(self) -> list[Word]:
        return [spec.to or name for name, spec in self.refs.items()]


def resolve_entities(scope: Scope, nodes: Pairs) -> None:
    """Fills `scope.entities`, parents first, with those that are sound enough to be used."""
    if not 0 < len(nodes) <= limits.ENTITIES:
        raise Fault(
            nodes, f"a study has from 1 to {limits.ENTITIES} entities, not {len(nodes)}. Change that."
        )
    names: list[str] = []

    def draft(name: Word, node: YamlNode) -> _EntityDraft:
        names.append(forms.new_name(name, names))
        return _draft(scope, name, node)

    drafts = scope.named(nodes, draft)
    for word in nodes.keys() - drafts.keys():
        _give_up(scope, word, nodes[word])
    for name in _parents_first(drafts):
        if scope.attempt(_resolve, scope, drafts[name], list(drafts)) is None:
            scope.entities.pop(name, None)
            _give_up(scope, name, nodes[drafts[name].name])
    sound = [drafts[name] for name in scope.entities]
    _derive(scope, sound)
    _scale(scope)
    check_volume(scope, {draft.entity: draft.name for draft in sound})


def _draft(scope: Scope, name: Word, node: YamlNode) -> _EntityDraft:
    node = scope.varied(node, "count", f"{name}.count")
    spec = EntitySpec.parse(node, scope, name, spare=("count", "production", "growth", "unique"))
    draft = _EntityDraft(name, spec, Entity(str(name), count=spec.count, production=spec.production))
    if len(spec.fields or ()) + len(spec.refs or ()) > limits.FIELDS:
        raise Fault(name, f"an entity has {limits.FIELDS} fields and refs at most. Split `{name}`.")
    if spec.fields:
        draft.fields = scope.named(spec.fields, lambda name, node: Declared(scope, draft.entity, name, node))
    for ref, value in (spec.refs or {}).items():
        parsed = scope.attempt(RefSpec.parse, value, scope, ref)
        if parsed:
            draft.refs[ref] = parsed
    return draft


def _give_up(scope: Scope, name: str, node: YamlNode) -> None:
    """Marks an entity as broken, along with the ways back that its parents would have had."""
    scope.broken |= {name, _plural(name)}
    refs = node.find("refs") if isinstance(node, Pairs) else None
    for ref in refs.values() if isinstance(refs, Pairs) else ():
        if isinstance(ref, Pairs):
            scope.broken.update(word for word in ref.values() if isinstance(word, Word) and word != name)


def _parents_first(drafts: dict[str, _EntityDraft]) -> list[str]:
    parents = {name: [p for p in d.parents if p != name and p in drafts] for name, d in drafts.items()}
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise Fault(
            drafts[cycle[0]].name, f"refs go round in a circle: {' -> '.join(cycle)}. Remove one of them."
        ) from None
    # Not the sorter's own order, which would lose that of the file.
    ordered: list[str] = []
    while waiting := [name for name in drafts if name not in ordered]:
        ordered.append(next(name for name in waiting if all(p in ordered for p in parents[name])))
    return ordered


def _resolve(scope: Scope, draft: _EntityDraft, known: list[str]) -> Entity:
    entity, spec = draft.entity, draft.spec
    scope.entities[entity.name] = entity
    if spec.key_ is None and "id" not in (spec.fields or ()):
        entity.fields["id"] = Field("id", Type("uuid"), RandomUuid())
    names = list(entity.fields)

    def add_field(name: str, declared: Declared) -> Declared:
        names.append(forms.new_name(declared.name, names))
        declared.vary()
        if declared.kind not in DERIVED:
            entity.fields[name] = declared.resolve()
        return declared

    def add_ref(name: Word) -> None:
        ref = draft.refs[name]
        parent = ref.to or name
        if parent not in scope.entities:
            fault = f"there is no entity `{parent}`" + ("" if ref.to else ", and the ref has no `to`")
            raise scope.unknown(parent, parent, known, fault)
        names.append(forms.new_name(name, names))
        entity.refs[str(name)] = _link(scope, entity, name, ref, scope.entities[parent])

    draft.fields = scope.named(draft.fields, add_field)
    scope.each(draft.refs, add_ref)
    if len(draft.refs) < len(spec.refs or ()):
        raise Reported
    _size(draft)
    _identify(scope, draft)
    vars(entity).pop("attributes", None)  # The leaves of a ref to its own entity follow from its identity.
    return _attach(scope, draft)


def _link(scope: Scope, child: Entity, name: Word, spec: RefSpec, parent: Entity) -> Link:
    run = production = None
    many = True
    if spec.each is not None:
        spec.refuse(["pick"], "a ref with `each`", "Write `each: {run: 1..20, skew: zipf}` for a long tail")
        if parent is child:
            raise Fault(spec.at("each"), "a ref to its own entity takes no `each`. Use `count` instead.")
        if child.owner:
            raise Fault(spec.at("each"), f"`{child.owner.name}` already has `each`. Keep it on one ref only.")
        spec.refuse(["optional"], "a ref with `each`", "Use `count`, so that some records can have no parent")
        run, production = _fanouts(scope, spec.each, parent)
        many = max(run.high, production.high) > 1
        if not many and run.low != production.low:
            raise Fault(spec.at("each"), "`each` is 1 in one place and 0..1 in the other. Make them agree.")
        if many and (varied := scope.override(f"{child}.each")) is not None:
            run = production = fanout(varied, parent.expected(production=True), run.skew)
    back = spec.as_ or (_plural(child.name) if many else child.name)
    ref = Link(str(name), child, parent, False, False, run, production, spec.pick)
    ref.inverse = Link(str(back), parent, child, True, many, run, production, spec.pick)
    ref.inverse.inverse = ref
    ref.optional = ref.inverse.optional = spec.optional
    return ref


def _fanouts(scope: Scope, node: YamlNode, parent: Entity) -> tuple[Fanout, Fanout]:
    in_run, in_production = parent.expected(production=False), parent.expected(production=True)
    if not isinstance(node, Pairs) or is_percentiles(node):
        return fanout(node, in_run), fanout(node, in_production)
    spec = EachSpec.parse(node, scope)
    return fanout(spec.run, in_run, spec.skew), fanout(spec.production or spec.run, in_production, spec.skew)


def fanout(node: YamlNode, parents: float, skew: Skew = "uniform") -> Fanout:
    """Of percentiles, one among that many parents has the `max`."""
    low, high, percentiles = sizes(node, amounts.whole, rarest=1 / max(parents, 1))
    if high == 0:
        raise Fault(node, "an `each` of 0 makes no records. Write 1 or more, or a range such as 0..4.")
    return Fanout(low, high, skew, percentiles)


def _plural(name: str) -> str:
    if re.search(r"[^aeiou]y$", name):
        return name[:-1] + "ies"
    return name + ("es" if name.endswith(("s", "x", "z", "ch", "sh")) else "s")


def _size(draft: _EntityDraft) -> None:
    entity, spec = draft.entity, draft.spec
    if entity.owner:
        who = f"`{entity.owner.name}` has `each`, so {entity}"
        spec.refuse(["count", "production"], who, "Write `each: {run: 4, production: 40}` for two sizes")
    elif not spec.given("count"):
        raise Fault(spec, f"{entity} has no size. Give it a `count`, or give one of its refs `each`.")
    if spec.growth < 0:
        raise Fault(spec.at("growth"), "`growth` is below zero. Give the new records a day.")
    entity.growth = spec.growth


def _identify(scope: Scope, draft: _EntityDraft) -> None:
    entity, spec = draft.entity, draft.spec
    if spec.key_ == []:
        raise Fault(spec.at("key"), "the key is empty. Name a field or a ref, or remove it for a UUID `id`.")
    own_id = draft.fields["id"].name if "id" in draft.fields else draft.name.part("id")
    entity.identity = _identifying(scope, draft, spec.key_ or [own_id])
    declared = [[declared.name] for declared in draft.fields.values() if declared.spec.unique]
    if spec.unique and len(spec.unique) > 1 and not any(isinstance(item, Items) for item in spec.unique):
        scope.add(
            Fault(
                spec.at("unique"), "is this one set or several? Write [[a, b]] for one, [[a], [b]] for two."
            )
        )
    else:
        declared += [words for item in spec.unique or () if (words := scope.attempt(forms.words, item))]
    found = [scope.attempt(_unique, scope, draft, words) for words in declared]
    found += [ref.leaves for ref in entity.refs.values() if not ref.inverse.many]
    sets: dict[frozenset[str], tuple[str, ...]] = {}
    for attributes in filter(None, [entity.identity, *found]):
        sets.setdefault(frozenset(attributes), attributes)
    entity.unique = tuple(sets.values())


def _unique(scope: Scope, draft: _EntityDraft, words: list[Word]) -> tuple[str, ...]:
    attributes, entity = _identifying(scope, draft, words), draft.entity
    alone = entity.fields.get(attributes[0]) if len(attributes) == 1 else None
    if alone and alone.choices and attributes != entity.identity:  # updates would ask it for fresh values
        raise Fault(
            words[0],
            f"`{alone.name}` would run out of values, so it cannot be unique by itself. "
            "Make it the `key`, or use a provider, `between`, `sequence` or `text`, without `distinct`.",
        )
    return attributes


def _identifying(scope: Scope, draft: _EntityDraft, words: list[Word]) -> tuple[str, ...]:
    """The attributes of a key or a unique set, if records can be made that differ in them."""
    entity, at = draft.entity, words[0]
    found = scope.each(words, lambda word: _attributes(scope, draft, word))
    attributes = tuple(dict.fromkeys(attribute for some in found for attribute in some))
    if len(attributes) > limits.KEY_ATTRIBUTES:
        raise Fault(at, f"a key has {limits.KEY_ATTRIBUTES} values at most. Give {entity} a UUID `id`.")
    refs = [ref for ref in entity.refs.values() if any(a.startswith(f"{ref.name}.") for a in attributes)]
    fields = [entity.fields[name] for name in attributes if name in entity.fields]
    for ref in refs:
        if not set(ref.leaves) <= set(attributes):
            raise Fault(at, f"this takes only part of the ref `{ref.name}`. Name the whole ref.")
    if not fields and len(refs) == 1 and refs[0].inverse.many:
        raise Fault(
            at, f"several records share one `{refs[0].name}`. Add a field to this, or give the ref `each: 1`."
        )
    for member in fields:
        if isinstance(member.source, Sequence) and entity.owner and entity.owner not in refs:
            raise Fault(
                at,
                f"`{member.name}` starts again in each {entity.owner.target}, so it is not enough. "
                f"Write [{entity.owner.name}, {member.name}].",
            )
    if refs == [entity.owner] and fields and all(member.choices for member in fields):
        _check_room(refs[0], fields, at)
    return attributes


def _check_room(owner: Link, fields: list[Field], at: Word) -> None:
    """Where other parents are in the key too, their number decides, which only the generator knows."""
    room = math.prod(member.choices or 0 for member in fields)
    most = max(each.high for each in (owner.each, owner.each_in_production) if each)
    if most > room:
        raise Fault(
            at,
            f"one {owner.target} can have {most:,} {owner.inverse.name}, but only {room:,} can differ in "
            f"{listed([member.name for member in fields])}. Lower `each`, or give them more values.",
        )


def _attributes(scope: Scope, draft: _EntityDraft, word: Word) -> list[str]:
    entity = draft.entity
    if word in draft.fields and draft.fields[word].kind in DERIVED:
        raise Fault(
            word, f"`{word}` is derived from other records, so it cannot identify. Use another field."
        )
    if any(ref.target is entity for name, ref in entity.refs.items() if name == word.partition(".")[0]):
        raise Fault(word, f"`{word}` refers to {entity} itself, so it cannot identify. Leave it out.")
    paths = scope.paths(entity, word)
    if any(path.attribute in entity.computed or any(link.optional for link in path.links) for path in paths):
        raise Fault(
            word, f"`{word}` is optional or within a struct, so it cannot identify. Use a plain field."
        )
    if any(path.refs for path in paths):
        raise Fault(word, f"`{word}` belongs to a parent. Name the fields and refs of {entity} itself.")
    member = entity.fields.get(word)
    if member:
        if member.type.name not in _KEY_TYPES or member.type.stored in ("blob", "duration", "inet"):
            raise Fault(
                word,
                f"`{word}` is a {member.type.declared}, which cannot identify. Use {listed(_KEY_TYPES)}.",
            )
        if member.optional:
            raise Fault(word, f"`{word}` is optional, so it cannot identify. Remove `optional`.")
        if isinstance(member.source, After):
            raise Fault(
                word, f"`{word}` follows `{member.source.field}`, so it cannot identify. Use that field."
            )
    return [path.attribute for path in paths]


def _attach(scope: Scope, draft: _EntityDraft) -> Entity:
    """Gives the parents their ways back. It comes last, so that none leads to a broken entity."""
    ways: list[Link] = []
    for name, spec in draft.refs.items():
        back = draft.entity.refs[name].inverse
        parent = back.source
        taken = [*parent.fields, *parent.refs, *parent.backs, *(w.name for w in ways if w.source is parent)]
        fix = f"Name the way back from {parent} differently, with `as`"
        forms.new_name(spec.as_ or name.part(back.name), taken, fix)
        ways.append(back)
    for back in ways:
        back.source.backs[back.name] = back
    return draft.entity


def _derive(scope: Scope, drafts: list[_EntityDraft]) -> None:
    """Resolves each kind of derived field after those that it may use, and restores the file's order."""
    derived = [declared for draft in drafts for declared in draft.fields.values() if declared.kind in DERIVED]
    scope.derived = {(declared.entity, declared.name) for declared in derived}
    for declared in sorted(derived, key=lambda declared: DERIVED.index(declared.kind)):
        entity, name = declared.entity, str(declared.name)
        fix = "Rename this field, or the way back with `as`"
        if scope.attempt(forms.new_name, declared.name, entity.backs, fix) and (
            resolved := scope.attempt(declared.resolve)
        ):
            (entity.computed if declared.kind == "formula" else entity.fields)[name] = resolved
            vars(entity).pop("attributes", None)  # A formula may have looked before all were known.
        else:
            scope.broken.add(name)
    for draft in drafts:
        fields = draft.entity.fields
        order = [name for name in fields if name not in draft.fields] + list(draft.fields)
        draft.entity.fields = {name: fields[name] for name in order if name in fields}
        vars(draft.entity).pop("attributes", None)


def _scale(scope: Scope) -> None:
    entities = scope.entities.values()
    for entity in [entity for entity in entities if entity.production] or entities:
        if entity.count:
            entity.count = max(1, round(min(entity.count * scope.source.scale, 1e18)))
