"""What the resolvers of one study share, and how they look up names and paths."""

from harness.study.entities import Entity, Link, Path
from harness.study.fields import SCALARS, Aggregate, Field, Type
from harness.study.parsing import limits
from harness.study.parsing.document import Pairs, Word, YamlNode
from harness.study.parsing.faults import COMMAND_LINE, Fault, Faults, listed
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
            if name in entity.fields:
                if len(links) + 1 < len(names):
                    raise Fault(path, f"`{path}` goes on past the field `{name}`. End the path there.")
                return tuple(links), name
            known = entity.refs | entity.backs
            if (entity, name) in self.derived and name not in self.broken:
                raise Fault(path, f"`{path}` is itself derived from other records. Name a plain field.")
            if name not in known:
                fault = f"{entity} has no field or ref `{name}`"
                if name.casefold().endswith((" asc", " desc")):
                    raise Fault(path, f"{fault}. An order is the bare path, with a `-` before it to descend.")
                raise self.unknown(path, name, [*entity.fields, *known], fault)
            links.append(known[name])
            entity = known[name].target
        return tuple(links), None

    def paths(self, entity: Entity, word: Word) -> list[Path]:
        """A path towards ancestors. One that ends at a ref stands for each attribute of that identity."""
        links, field = self.walk(entity, word)
        back = next((link for link in links if link.back), None)
        if back:
            raise Fault(
                word,
                f"`{word}` takes the way back `{back.name}`, but a path here leads to parents only. "
                "Reach children through `with`.",
            )
        return [Path.of(entity, links, name) for name in ([field] if field else links[-1].target.identity)]

    def keys(self, entity: Entity, word: Word, use: str, aggregates: bool = False) -> list[Path]:
        """Paths whose values can be compared: a scalar that every record has."""
        paths = self.paths(entity, word)
        for field in (path.field for path in paths):
            if field.type.name not in SCALARS:
                fault = f"is a {field.type.name}"
            elif field.optional:
                fault = "is optional"
            elif isinstance(field.source, Aggregate) and not aggregates:
                fault = "is a count or a sum"
            else:
                continue
            raise Fault(word, f"`{word}` {fault}, so it cannot be in `{use}`. Use a plain field or a ref.")
        return paths


def single(paths: list[Path], word: Word) -> Path:
    if len(paths) > 1:
        raise Fault(word, f"`{word}` stands for several values. Name one of {listed(paths)}.")
    return paths[0]


def own(entity: Entity, attributes: tuple[str, ...]) -> list[Path]:
    return [Path(entity, (), attribute) for attribute in attributes]
