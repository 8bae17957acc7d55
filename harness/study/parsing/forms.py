"""The forms that a value can take in a study: how each is read, and how JSON Schema describes it."""

import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, PrivateAttr, ValidationError
from pydantic_core import CoreSchema, core_schema

from harness.study.parsing import amounts, limits
from harness.study.parsing.document import Items, Pairs, Word, YamlNode, blank
from harness.study.parsing.faults import Fault, Faults, Placed, Reported, advice, listed, nearest

T = TypeVar("T")
JsonSchema = dict[str, Any]
Entry = tuple[Word, YamlNode | None]  # `name`, or `{name: value}`


@dataclass(frozen=True, eq=False)
class Form:
    """Pydantic metadata: the function that reads a node, and the schema of what it takes."""

    read: Callable[[YamlNode], object]
    schema: JsonSchema

    def __get_pydantic_core_schema__(self, *_: object) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self._validate)

    def __get_pydantic_json_schema__(self, *_: object) -> JsonSchema:
        return dict(self.schema)

    def _validate(self, node: YamlNode) -> object:
        try:
            return self.read(node)
        except Fault as fault:
            raise ValueError(fault) from None  # which Pydantic gathers


class Spec(BaseModel):
    """One mapping of the file. The mappings inside it are read one by one, so that a fault stays local."""

    model_config = ConfigDict(
        extra="forbid", alias_generator=lambda name: name.rstrip("_"), defer_build=True, frozen=True
    )
    noun: ClassVar[str]
    example: ClassVar[str] = ""  # for whoever writes something other than a mapping
    synonyms: ClassVar[dict[str, str]] = {}  # the keys that other tools' words stand for
    _keys: dict[str, Word] = PrivateAttr()
    _line: int = PrivateAttr()

    @classmethod
    def parse(
        cls, node: YamlNode, faults: Faults, at: Placed | None = None, spare: Iterable[str] = ()
    ) -> Self:
        """Notes every fault. It carries on past a misspelt key, and past a bad value at a `spare` key."""
        fields = {name.rstrip("_"): field for name, field in cls.model_fields.items()}
        given, keys, sound = {}, {}, True
        mapping = pairs(node, cls.noun, cls.example)
        for key, value in mapping.items():
            meant: str | None = str(key)
            if key not in fields:
                meant = cls.synonyms.get(key) or nearest(key, fields)
                faults.add(Fault(key, f"{cls.noun} has no key `{key}`. {advice(meant or key, fields)}"))
            if meant is None or (meant != key and meant in mapping):
                sound = False
            elif not blank(value):
                given[meant], keys[meant] = value, key
        try:
            spec = cls.model_validate(given)
        except ValidationError as error:
            for problem in error.errors():
                name = str(problem["loc"][0])
                if problem["type"] != "missing":
                    faults.add(problem["ctx"]["error"].args[0])
                    del given[name]
                elif sound:
                    fix = f"Add it: {fields[name].description}"
                    faults.add(Fault(at or node, f"{cls.noun} needs `{name}`. {fix}."))
            if not {problem["loc"][0] for problem in error.errors()} <= set(spare):
                raise Reported from None
            spec = cls.model_validate(given)
        if not sound:
            raise Reported
        spec._keys, spec._line = keys, (at or node).line
        return spec

    @property
    def line(self) -> int:
        return self._line

    def given(self, *keys: str) -> list[Word]:
        """Those of these keys that the file gives, as it spells them."""
        return [self._keys[key] for key in keys if key in self._keys]

    def at(self, key: str) -> Placed:
        return self._keys.get(key, self)

    def kind(self, kinds: Iterable[str]) -> str:
        """The one of these keys that the file gives."""
        found = [key for key in kinds if key in self._keys]
        if not found:
            raise Fault(self, f"{self.noun} needs one of {listed(kinds)}. Write it like {self.example}.")
        if len(found) > 1:
            raise Fault(self, f"{self.noun} takes just one of {listed(found)}. Remove the rest.")
        return found[0]

    def need(self, value: T | None, who: str, example: str) -> T:
        if value is None:
            raise Fault(self, f"{who} needs `{example.partition(':')[0]}`. Add it, like `{example}`.")
        return value

    def refuse(self, keys: Iterable[str], who: str, fix: str = "Remove it") -> None:
        for key in self.given(*keys):
            raise Fault(key, f"{who} takes no `{key}`. {fix}.")


def pairs(node: YamlNode, noun: str = "this", example: str = "") -> Pairs:
    if blank(node):
        return Pairs(node.line)
    if not isinstance(node, Pairs):
        found = "a list" if isinstance(node, Items) else f"`{node}`"
        if example:
            fix = f"Write it like {example}."
        elif isinstance(node, Items):
            fix = "Write `name: value`, with no dash or square brackets."
        else:
            fix = "Write `name: value`, with the space."
        raise Fault(node, f"{noun} must be a mapping, not {found}. {fix}")
    return node


def items(node: YamlNode) -> list[YamlNode]:
    """A list, whose brackets may be left off around a single item."""
    return list(node) if isinstance(node, Items) else [node]


def words(node: YamlNode) -> list[Word]:
    return [amounts.word(item, "a name or a path") for item in items(node)]


def entries(node: YamlNode) -> list[Entry]:
    found: list[Entry] = []
    for item in items(node):
        found += item.items() if isinstance(item, Pairs) else [(amounts.word(item, "a name"), None)]
    return found


def name(node: YamlNode) -> Word:
    word = amounts.word(node, "a name")
    if not word.strip() or len(word) > limits.NAME:
        raise Fault(word, f"a name has from 1 to {limits.NAME} characters. Choose another.")
    if "." in word or word[0] in "$-*_" or any(unicodedata.category(c) == "Cc" for c in word):
        raise Fault(
            word,
            f"`{word}` cannot be a name. Choose one with no dot or control character, "
            "that does not start with `$`, `-`, `*` or `_`.",
        )
    return word


def new_name(word: Word, taken: Iterable[str], fix: str = "Rename one of them") -> str:
    """Databases and file systems fold case, so two names must differ by more than that."""
    folded = name(word).casefold()
    for other in taken:
        if other.casefold() == folded:
            how = "is taken" if other == word else f"differs from `{other}` only by case"
            raise Fault(word, f"the name `{word}` {how}. {fix}.")
    return str(word)


def choice(options: Any) -> Form:
    """One of a `Literal`'s values."""
    known = get_args(options)

    def read(node: YamlNode) -> str:
        word = amounts.word(node)
        if word not in known:
            raise Fault(word, f"`{word}` is not a choice here. {advice(word, known)}")
        return str(word)

    return Form(read, {"enum": list(known)})


def defined(name: str) -> JsonSchema:
    """A reference to a definition. Pydantic would try to follow `$ref`, so `schema.py` puts in the sign."""
    return {"@ref": f"#/$defs/{name}"}


def any_of(*schemas: JsonSchema) -> JsonSchema:
    return {"anyOf": list(schemas)}


def list_of(item: JsonSchema) -> JsonSchema:
    return any_of(item, {"type": "array", "items": item})


def map_of(value: JsonSchema) -> JsonSchema:
    return {"type": "object", "additionalProperties": value}


def later(schema: JsonSchema) -> Form:
    """A node that its resolver reads."""
    return Form(lambda node: node, schema)


def parts(definition: str) -> Form:
    return Form(pairs, map_of(defined(definition)))


WORD: JsonSchema = {"type": ["string", "number", "boolean"]}
AMOUNT: JsonSchema = {"type": ["string", "number"]}
NULL: JsonSchema = {"type": "null"}

Scalar = Annotated[Word, Form(amounts.word, WORD)]
Name = Annotated[Word, Form(name, WORD)]
Words = Annotated[list[Word], Form(words, list_of(WORD))]
Renamed = Annotated[list[Entry], Form(entries, list_of(any_of(WORD, map_of(WORD))))]
Amount = Annotated[Word, Form(amounts.word, AMOUNT)]
Range = Annotated[Word, Form(amounts.span, AMOUNT)]
Count = Annotated[int, Form(amounts.counted, {"type": "integer", "minimum": 1})]
Positive = Annotated[float, Form(amounts.positive, {"type": "number", "exclusiveMinimum": 0})]
Number = Annotated[float, Form(amounts.number, {"type": "number", "minimum": 0})]
Flag = Annotated[bool, Form(amounts.truth, {"type": "boolean"})]
