"""Resolves what a collection says of its indexes, beyond which paths have one."""

from dataclasses import replace

from harness.study.fields import SCALARS
from harness.study.layouts import Collection
from harness.study.parsing import forms
from harness.study.parsing.document import Items, Word, YamlNode
from harness.study.parsing.faults import Fault, advice
from harness.study.parsing.scope import Scope
from harness.study.parsing.specs import CollectionSpec

_MOST_COMPOSITE_PATHS = 8


def with_indexes(scope: Scope, stored: Collection, spec: CollectionSpec) -> Collection:
    excluded = scope.each(spec.exclude or (), lambda word: _excluded(scope, stored, word))
    composites = scope.each(_lists(spec.composite), lambda words: _composite(scope, stored, words))
    unique_keys = scope.each(_lists(spec.unique), lambda words: _unique_key(scope, stored, words))
    return replace(
        stored,
        excluded=tuple(dict.fromkeys(name for names in excluded for name in names)),
        composites=tuple(dict.fromkeys(composites)),
        unique_keys=tuple(dict.fromkeys(unique_keys)),
    )


def _lists(nodes: list[YamlNode] | None) -> list[list[Word]]:
    """`[a, b]` is one list, as `[[a, b]]` is."""
    if nodes and not any(isinstance(node, Items) for node in nodes):
        return [[word for node in nodes for word in forms.words(node)]]
    return [words for node in nodes or () if (words := forms.words(node))]


def _columns(scope: Scope, stored: Collection, word: Word) -> list[str]:
    if word in stored.shape.columns:
        return [str(word)]
    names = [stored.shape.column(path) for path in scope.paths(stored.entity, word)]
    if None in names:
        raise Fault(word, f"this collection does not store `{word}`. {advice(word, stored.shape.columns)}")
    return list(filter(None, names))


def _scalars(scope: Scope, stored: Collection, word: Word) -> list[str]:
    names = _columns(scope, stored, word)
    if any(stored.shape.columns[name].field.type.name not in SCALARS for name in names):
        raise Fault(word, f"`{word}` holds several values, and this takes only single ones. Leave it out.")
    return names


def _excluded(scope: Scope, stored: Collection, word: Word) -> list[str]:
    names = [str(word)] if word in stored.shape.nests else _columns(scope, stored, word)
    if not set(names).isdisjoint(["id", *(part.name for part in stored.partition)]):
        raise Fault(word, f"`{word}` is the id or in the partition key, and needs its index. Leave it out.")
    if not set(names).isdisjoint(stored.index or ()):
        raise Fault(word, f"`{word}` is in both `index` and `exclude`. Remove it from one.")
    return names


def _composite(scope: Scope, stored: Collection, words: list[Word]) -> tuple[tuple[str, bool], ...]:
    found = {
        name: word.startswith("-")
        for word in words
        for name in _scalars(scope, stored, word.part(word.removeprefix("-")))
    }
    if not 2 <= len(found) <= _MOST_COMPOSITE_PATHS:
        raise Fault(
            words[0],
            f"a composite index takes 2 to {_MOST_COMPOSITE_PATHS} paths, and this has {len(found)}. "
            "Write it like `composite: [[status, -placed]]`.",
        )
    return tuple(found.items())


def _unique_key(scope: Scope, stored: Collection, words: list[Word]) -> tuple[str, ...]:
    """The generated records must never break it, or the layout would be blamed for their faults."""
    names = tuple(dict.fromkeys(name for word in words for name in _scalars(scope, stored, word)))
    paths = [stored.shape.columns[name] for name in names]
    paths += [part.path for part in stored.partition if part.path and not part.compute]
    attributes = {path.attribute for path in paths if not path.refs and not path.field.optional}
    if not any(attributes.issuperset(each) for each in stored.entity.unique):
        raise Fault(
            words[0],
            f"two records of {stored.entity} in one partition may agree in `{', '.join(words)}`. Make that "
            f"`unique` in {stored.entity}, and not `optional`.",
        )
    return names
