"""Resolves a field: where its values come from, and their type."""

from dataclasses import replace

from harness.study.entities import Entity, Path
from harness.study.fields import (
    INTEGERS,
    NUMBERS,
    SCALARS,
    STORED_AS,
    After,
    Aggregate,
    Between,
    Field,
    Formula,
    OneOf,
    RandomUuid,
    Sequence,
    Several,
    Snapshot,
    Source,
    Struct,
    Text,
    Type,
)
from harness.study.formulas import Arithmetic, stored_behind
from harness.study.parsing import amounts, forms, formulas, limits, providers, values
from harness.study.parsing.document import Pairs, Word, YamlNode, blank
from harness.study.parsing.faults import Fault, advice
from harness.study.parsing.percentiles import sizes
from harness.study.parsing.scope import Scope
from harness.study.parsing.specs import FieldSpec

BESIDE_A_PROVIDER = ("faker", "args", "type", "unique", "optional", "distinct", "created")
MEASURABLE = (*NUMBERS, "date", "timestamp")
DERIVED = ("snapshot", "formula", "count", "sum")  # in the order in which they are resolved

_TYPES = (*SCALARS, *STORED_AS)
_MEASURES = (*MEASURABLE, "timeuuid", "float", "varint", "time", "duration")
_LAST_YEAR = "2025-07-15T12:00:00..2026-07-15T12:00:00"  # up to Faker's present
_FLOAT_DIGITS = 6
_OPTIONS = ("type", "unique", "optional", "distinct")
# Each kind of field, with the other keys that it takes.
_KINDS = {
    "faker": ("args", "created", *_OPTIONS),
    "between": ("created", *_OPTIONS),
    "sequence": ("every", "created", "type", "unique", "optional"),
    "after": ("by", "optional"),
    "text": _OPTIONS,
    "blob": ("optional",),
    "one_of": ("type", "unique", "optional"),
    "struct": ("type", "optional", "distinct"),
    "list": ("size", "optional", "distinct"),
    "set": ("size", "optional", "distinct"),
    "map": ("keys", "size", "optional", "distinct"),
    **dict.fromkeys(DERIVED, ()),
}
_EXTRAS = sorted({key for keys in _KINDS.values() for key in keys})


class Declared:
    """A field as the file declares it. It is resolved in a second step, since some depend on others."""

    def __init__(self, scope: Scope, entity: Entity, name: Word, node: YamlNode) -> None:
        self.scope, self.entity, self.name = scope, entity, name
        self.arguments: dict[Word, YamlNode] = {}
        if blank(node):
            raise Fault(name, f"`{name}` has no values. Name a Faker provider, such as `{name}: word`.")
        if node == "timeuuid" and isinstance(node, Word):
            node = Pairs(node.line, {node.part("between"): node.part(_LAST_YEAR), node.part("type"): node})
        if isinstance(node, Word):
            node = Pairs(node.line, {node.part("faker"): node})
        node = forms.pairs(node, FieldSpec.noun, FieldSpec.example)
        if "faker" in node:
            self.arguments = {key: value for key, value in node.items() if key not in BESIDE_A_PROVIDER}
            node = Pairs(node.line, {key: value for key, value in node.items() if key in BESIDE_A_PROVIDER})
        self.spec = FieldSpec.parse(node, scope, name)
        self.kind = self.spec.kind(_KINDS)
        self.spec.refuse((key for key in _EXTRAS if key not in _KINDS[self.kind]), f"`{self.kind}`")
        if self.spec.unique and self.spec.distinct:
            raise Fault(name, f"`{name}` cannot be both `unique` and of few `distinct` values. Keep one.")

    def vary(self) -> None:
        if self.kind in ("text", "blob", "list", "set", "map"):
            size = self.scope.override(f"{self.entity}.{self.name}.size")
            if size is not None:
                key = self.kind if self.kind in ("text", "blob") else "size"
                self.spec = self.spec.model_copy(update={key: size})

    def resolve(self) -> Field:
        if self.spec.snapshot is not None:
            return self.snapshot(self.spec.snapshot)
        type, source = self.values()
        field = Field(str(self.name), type, source, self.spec.optional, self.spec.distinct)
        if self.spec.given("created"):
            self.scope.created[field] = self.name, self.spec.created
        return field

    def values(self) -> tuple[Type, Source]:
        spec = self.spec
        if spec.faker is not None:
            return self.faker(spec.faker)
        if spec.between is not None:
            return self.between(spec.between)
        if spec.sequence is not None:
            return self.sequence(spec.sequence)
        if spec.after is not None:
            return self.after(spec.after, spec.need(spec.by, "`after`", "by: 1d..7d"))
        if spec.text is not None:
            return self.type("text", ("text", "ascii")), Text(*sizes(spec.text, amounts.size))
        if spec.blob is not None:
            return Type.named("blob"), Text(*sizes(spec.blob, amounts.size))
        if spec.formula is not None:
            return self.formula(spec.formula)
        if spec.one_of is not None:
            return self.one_of(spec.one_of)
        if spec.struct is not None:
            return self.struct(spec.struct)
        for item in (spec.list_, spec.set_, spec.map_):
            if item is not None:
                return self.several(self.inner(self.name, item))
        return self.aggregate(self.scope.settled(spec.count if self.kind == "count" else spec.sum))

    def type(self, inferred: str, allowed: tuple[str, ...] = _TYPES) -> Type:
        declared = self.spec.type
        if declared is not None and declared not in allowed:
            raise Fault(declared, f"this field cannot be of type `{declared}`. {advice(declared, allowed)}")
        return Type.named(str(declared or inferred))

    def formula(self, word: Word) -> tuple[Type, Source]:
        found = formulas.expression(self.scope, self.entity, word)
        if not isinstance(found, Arithmetic):
            raise Fault(word, f"`{word}` has no arithmetic. Use the path itself, or a `snapshot` of it.")
        return formulas.type_of(found), Formula(found)

    def faker(self, name: Word) -> tuple[Type, Source]:
        if name == "uuid4":
            return self.type("uuid", ("uuid", "text")), RandomUuid()
        self.type("text")
        source = providers.provider(name, self.spec.args, self.arguments, self.scope.locale)
        return self.labelled(providers.infer(source, name, self.spec.type)), source

    def measurable(self, *words: Word) -> Type:
        type = self.type(values.widest(map(values.measure, words)), _MEASURES)
        if type.name not in MEASURABLE:
            raise Fault(
                words[0],
                f"`{self.kind}` takes numbers, dates or timestamps, all of one kind. "
                "Write them like 10, 0.50, 2026-03-01 or 2026-03-01T12:00:00.",
            )
        return type

    def between(self, word: Word) -> tuple[Type, Source]:
        type = self.measurable(*amounts.ends(word))
        low, high = amounts.interval(word, lambda end: values.plain(end, type))
        places = max(map(values.places, amounts.ends(word))) if type.name == "decimal" else 0
        if type.name == "decimal" and (places > 15 or max(abs(low), abs(high)) >= 10 ** (15 - places)):
            raise Fault(word, "a decimal has 15 digits at most. Shorten it, or add `type: double`.")
        if type.stored == "float":
            places = _FLOAT_DIGITS - len(str(int(max(abs(low), abs(high)))))
            if places < 0:
                raise Fault(word, f"a float holds {_FLOAT_DIGITS} digits. Narrow it, or use `type: double`.")
        return type, Between(low, high, places)

    def sequence(self, start: Word) -> tuple[Type, Source]:
        type = self.measurable(start)
        every = self.spec.every
        step = 1 if every is None else amounts.distance(every, type)
        if step < 0.001:
            raise Fault(self.spec.at("every"), "a sequence counts up. Give `every` a step of 0.001 or more.")
        return type, Sequence(values.plain(start, type), step)

    def after(self, name: Word, by: Word) -> tuple[Type, Source]:
        above = self.entity.fields
        if name not in above:
            raise self.scope.unknown(name, name, above, f"{self.entity} has no plain field `{name}` above")
        type = above[name].type
        if type.name not in MEASURABLE or above[name].optional:
            raise Fault(name, f"nothing comes after `{name}`. Name a number or a time that is not optional.")
        return type, After(str(name), *amounts.interval(by, lambda end: amounts.distance(end, type)))

    def one_of(self, nodes: list[YamlNode]) -> tuple[Type, Source]:
        weighted = nodes[0] if len(nodes) == 1 and isinstance(nodes[0], Pairs) else None
        words = [amounts.word(value) for value in (nodes if weighted is None else weighted)]
        weights = tuple(map(amounts.positive, weighted.values())) if weighted else ()
        if not words:
            raise Fault(self.spec, "`one_of` is empty. List the values to choose from.")
        if any(values.null(word) for word in words):
            raise Fault(self.spec, "`one_of` takes no null. Add `optional`, or quote it if it is text.")
        type = self.type(values.widest("text" if word.quoted else values.kind(word) for word in words))
        return type, OneOf(tuple(values.plain(word, type) for word in words), weights)

    def inner(self, name: Word, node: YamlNode) -> Field:
        inner = Declared(self.scope, self.entity, name, node)
        inner.spec.refuse(
            ("sequence", "after", "unique", "created", *DERIVED), f"a field inside a {self.kind}"
        )
        if self.kind != "struct":
            inner.spec.refuse(["optional"], f"an item of a {self.kind}", "Let its `size` start at 0")
        return inner.resolve()

    def struct(self, declared: Pairs) -> tuple[Type, Source]:
        if not declared:
            raise Fault(declared, "the struct has no members. Give it some, like {city: city}.")
        members: dict[str, Field] = {}

        def add(name: Word) -> None:
            members[forms.new_name(name, members)] = self.inner(name, declared[name])

        self.scope.each(declared, add)
        types = tuple((name, member.type) for name, member in members.items())
        type = Type("struct", members=types, label=str(self.spec.type or self.name))
        labelled = self.labelled(type)
        if self.spec.type and labelled != type:
            raise Fault(self.spec.type, f"another struct is called `{type.label}`. Give this its own `type`.")
        return labelled, Struct(members)

    def labelled(self, type: Type) -> Type:
        """Equal labels must mean equal structs, so a different struct of the same name gets a number."""
        label, number = type.label, 1
        while label and self.scope.structs.setdefault(type.label.casefold(), type) != type:
            number += 1
            type = replace(type, label=f"{label}_{number}")
        return type

    def several(self, item: Field) -> tuple[Type, Source]:
        spec = self.spec
        keys = spec.need(spec.keys or None, "a map", "keys: [home, work]") if self.kind == "map" else []
        keys = list(dict.fromkeys(keys))
        default = (len(keys), len(keys)) if keys else (1, 3)
        low, high, percentiles = (*default, None) if spec.size is None else sizes(spec.size, amounts.whole)
        at = spec.size or spec
        if high > limits.ITEMS:
            raise Fault(at, f"a {self.kind} holds {limits.ITEMS:,} items at most. Make its items an entity.")
        if keys and high > len(keys):
            raise Fault(at, f"a map of {high} needs as many keys. List more `keys`, or lower `size`.")
        if self.kind == "set" and (item.type.name not in SCALARS or item.type.stored == "duration"):
            raise Fault(spec, f"a set cannot hold a {item.type.declared}. Use a list.")
        if self.kind == "set" and isinstance(item.source, OneOf) and low > len(set(item.source.values)):
            raise Fault(at, f"a set of {low} needs as many different values. List more, or lower `size`.")
        return Type(self.kind, item.type), Several(item, low, high, tuple(map(str, keys)), percentiles)

    def snapshot(self, word: Word) -> Field:
        links, name = self.scope.walk(self.entity, word)
        if not links or name is None or any(link.back or link.source is link.target for link in links):
            raise Fault(
                word, f"a snapshot takes a field of another entity, through refs. `{word}` is not one."
            )
        parent = links[-1].target
        field = parent.fields.get(name) or parent.computed[name]
        if name in parent.identity:
            raise Fault(word, f"`{word}` never changes, so it needs no snapshot. Use the path itself.")
        if field.is_derived or name in parent.computed:
            raise Fault(word, f"`{word}` is itself a snapshot, a count or a sum. Name a plain field.")
        path = Path(self.entity, links, name)
        return Field(str(self.name), field.type, Snapshot(path), 1 - path.present)

    def aggregate(self, word: Word) -> tuple[Type, Source]:
        links, name = self.scope.walk(self.entity, word)
        if len(links) != 1 or not links[0].back or (name is None) != (self.kind == "count"):
            form = (
                "a way back, like `lines`" if self.kind == "count" else "a child's field, like `lines.amount`"
            )
            raise Fault(word, f"there is no {self.kind} of `{word}`. Name {form}.")
        if name is None:
            return Type("bigint"), Aggregate(links[0], None)
        summed = Path(links[0].target, (), name)
        field = summed.field
        if any(path.refs for path in stored_behind(summed)):
            raise Fault(
                word, f"`{word}` changes along with an ancestor. Give the formula a `snapshot` of that."
            )
        if (
            field.type.name not in (*INTEGERS, "decimal")
            or field.optional
            or isinstance(field.source, Aggregate)
        ):
            raise Fault(
                word, f"`{word}` cannot be summed. Name a stored integer or decimal that is not optional."
            )
        return Type("decimal" if field.type.name == "decimal" else "bigint"), Aggregate(links[0], name)
