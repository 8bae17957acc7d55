"""What the resolvers of one study share, and how they look up names and paths."""

from dataclasses import replace
from itertools import pairwise

from harness.study.entities import Entity, Link, Path
from harness.study.fields import SCALARS, Aggregate, Field, Member, Several, Struct, Type
from harness.study.parsing import limits
from harness.study.parsing.document import Pairs, Word, YamlNode
from harness.study.parsing.faults import COMMAND_LINE, Fault, Faults, advice, listed
from harness.study.source import StudySource


class Scope(Faults):
    def __init__(self, source: StudySource) -> None:
        super().__init__(source.file)
        self.source = source
        self.locale = "en_US"
        self.entities: dict[str, Entity] = {}
        self.structs: dict[str, Type] = {}
        self.derived: set[tuple[Entity, str]] = set()  # snapshots and aggregates, which are resolved last
        self.created: dict[Field, tuple[Word, bool]] = {}  # the fields that give that option, and their names
        self.variables: list[str] = []  # what `--vary` may name
        self.columns = 0

    def override(self, variable: str) -> Word | None:
        self.variables.append(variable)
        value = self.source.overrides.get(variable)
        return None if value is None else Word(value, COMMAND_LINE)

    def varied(self, node: YamlNode, key: str, variable: str) -> YamlNode:
        """The mapping, with the value that `--vary` has for one of its keys."""
        if isinstance(node, Pairs) and key in node and (value := self.override(variable)) is not None:
            return Pairs(node.line, node | {value.part(key): value})
        return node

    def entity(self, name: Word) -> Entity:
        if name not in self.entities:
            raise self.unknown(name, name, self.entities, f"there is no entity `{name}`")
        return self.entities[name]

    def link(self, entity: Entity, name: Word) -> Link:
        links = entity.refs | entity.backs
        if name in entity.fields:
            raise Fault(name, f"`{name}` is a field of {entity}, not a ref or a way back. Leave it out here.")
        if name not in links:
            raise self.unknown(name, name, links, f"{entity} has no ref or way back `{name}`")
        return links[name]

    def walk(self, entity: Entity, path: Word) -> tuple[tuple[Link, ...], str | None]:
        """The links that a path takes, in either direction, and the field that it ends at if it does."""
        names = path.split(".")
        if "" in names:
            raise Fault(path, f"the path `{path}` has an empty step. Write names with one dot between them.")
        if len(names) > limits.STEPS:
            raise Fault(path, f"a path takes {limits.STEPS} steps at most. Shorten `{path}`.")
        links: list[Link] = []
        for name in names:
            if name in entity.fields or name in entity.computed:
                inner = names[len(links) + 1 :]
                return tuple(links), _in_struct(entity, name, inner, path) if inner else name
            known = entity.refs | entity.backs
            if (entity, name) in self.derived and name not in self.broken:
                raise Fault(path, f"`{path}` is itself derived from other records. Name a plain field.")
            if name not in known:
                fault = f"{entity} has no field or ref `{name}`"
                if name.casefold().endswith((" asc", " desc")):
                    raise Fault(path, f"{fault}. An order is the bare path, with a `-` before it to descend.")
                raise self.unknown(path, name, [*entity.fields, *entity.computed, *known], fault)
            links.append(known[name])
            entity = known[name].target
        return tuple(links), None

    def paths(self, entity: Entity, word: Word, several: bool = False) -> list[Path]:
        """A path towards ancestors. One that ends at a ref stands for each attribute of that identity.

        With `several` it may take one way back, and one that ends at a set or a list stands for its members.
        """
        links, field = self.walk(entity, word)
        backs = [link for link in links if link.back]
        if backs and not several:
            raise Fault(
                word,
                f"`{word}` takes the way back `{backs[0].name}`, but a path here leads to parents only. "
                "Reach children through `with`.",
            )
        if len(backs) > 1:
            raise Fault(word, f"`{word}` takes {len(backs)} ways back, and a path may take one. Shorten it.")
        for came, goes in pairwise(links) if backs else ():
            if goes is came.inverse:
                raise Fault(
                    word, f"`{goes.name}` leads straight back along `{came.name}`. Take another path."
                )
        holder = links[-1].target if links else entity
        if several and field in holder.fields and holder.fields[field].type.name in ("set", "list"):
            if backs:
                raise Fault(word, f"`{word}` takes a way back to a set or a list. End it at a single value.")
            field = _each_member(holder, holder.fields[field], word)
        return [Path.of(entity, links, name) for name in ([field] if field else holder.identity)]

    def keys(self, entity: Entity, word: Word, use: str, aggregates: bool = False) -> list[Path]:
        """Paths whose values can be compared. Only a lookup may go by one with several values, or none."""
        is_lookup = use in ("by", "where", "partition")
        paths = self.paths(entity, word, several=is_lookup)
        for path in paths:
            type = path.field.type
            if type.name not in SCALARS or type.stored in ("blob", "duration"):
                fault = f"is a {type.declared}"
            elif path.optional and not is_lookup:
                fault = "is optional"
            elif isinstance(path.field.source, Aggregate) and not aggregates:
                fault = "is a count or a sum"
            else:
                continue
            raise Fault(word, f"`{word}` {fault}, so it cannot be in `{use}`. Use a plain field or a ref.")
        return paths


def _in_struct(entity: Entity, name: str, inner: list[str], word: Word) -> str:
    """The name of a computed field for that member."""
    whole = Path(entity, (), name)
    member, present = whole.field, whole.present
    for step in inner:
        if not isinstance(member.source, Struct):
            raise Fault(word, f"`{word}` goes on past the field `{member.name}`. End the path there.")
        if step not in member.source.members:
            raise Fault(
                word, f"`{member.name}` has no member `{step}`. {advice(step, member.source.members)}"
            )
        member = member.source.members[step]
        present *= 1 - member.optional
    source = Member(whole, tuple(inner), member)
    return _computed(entity, Field("_".join([name, *inner]), member.type, source, 1 - present))


def _each_member(entity: Entity, field: Field, word: Word) -> str:
    if not isinstance(field.source, Several):
        raise Fault(word, f"the members of `{word}` are not described. Declare it with `set` or `list`.")
    item = field.source.item
    source = Member(Path(entity, (), field.name), (), item)
    return _computed(entity, Field(f"{field.name}[]", item.type, source))


def _computed(entity: Entity, field: Field) -> str:
    name = field.name
    while name in entity.fields or (name in entity.computed and entity.computed[name].source != field.source):
        name += "_"
    entity.computed.setdefault(name, replace(field, name=name))
    return name


def single(paths: list[Path], word: Word) -> Path:
    if len(paths) > 1:
        raise Fault(word, f"`{word}` stands for several values. Name one of {listed(paths)}.")
    return paths[0]


def own(entity: Entity, attributes: tuple[str, ...]) -> list[Path]:
    return [Path(entity, (), attribute) for attribute in attributes]
