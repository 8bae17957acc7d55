"""YAML as a tree that remembers its lines.

A scalar stays the text that was typed, and the place where it stands decides what it means. That is how
`no`, `null` and `2024` can be names, and how `0.50` keeps its two places.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from harness.study.parsing import limits
from harness.study.parsing.faults import Fault, Faults


@dataclass(frozen=True)
class Line:
    line: int


class Word(str):
    line: int
    quoted: bool

    def __new__(cls, text: str, line: int, quoted: bool = False) -> Word:
        word = super().__new__(cls, text)
        word.line, word.quoted = line, quoted
        return word

    def part(self, text: str) -> Word:
        return Word(text, self.line, self.quoted)


class Items(list["YamlNode"]):
    def __init__(self, line: int) -> None:
        self.line = line


class Pairs(dict[Word, "YamlNode"]):
    def __init__(self, line: int, pairs: dict[Word, YamlNode] | None = None) -> None:
        super().__init__(pairs or {})
        self.line = line

    def find(self, key: str) -> YamlNode | None:
        """The value at a key, unless it is left blank."""
        value = self.get(Word(key, self.line))
        return None if value is None or blank(value) else value


YamlNode = Word | Items | Pairs

_LOOKALIKES = {
    "\t": "a tab. YAML takes only spaces here",
    "\xa0": "a no-break space. Type an ordinary space",
    "\u3000": "a wide space. Type an ordinary space",
}
_ODD_SPACE = re.compile(r"^[^#\"']*?(?:^ *|[:,-])([\xa0\u3000])")
_CURLY_QUOTED = re.compile(r"[\u2018\u2019\u201c-\u201e][^\u2019\u201c\u201d]*.?")


def blank(node: YamlNode) -> bool:
    return isinstance(node, Word) and not node.quoted and node in ("", "~")


def parse(text: str, faults: Faults) -> YamlNode:
    text = unicodedata.normalize("NFC", text.removeprefix("\ufeff")).replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        # YAML takes an odd space for part of a name, and would then complain about something else.
        for odd in _ODD_SPACE.findall(line):
            _check_spaces(odd, Line(number))
    try:
        return _Builder(YAML(typ="safe", pure=True).parse(text), faults).document()
    except (ValueError, OverflowError, AssertionError) as error:  # the parser's, at a bad escape or %YAML
        raise Fault(
            Line(1), f"the file is not valid YAML ({error}). Check its escapes and `%` lines."
        ) from None
    except ReaderError as error:
        at = Line(text.count("\n", 0, error.position) + 1)
        raise Fault(
            at, f"a control character (U+{error.character:04X}). Remove it, or save the file as UTF-8 text."
        ) from None
    except MarkedYAMLError as error:
        at = Line(min(error.problem_mark.line + 1, len(lines)))
        _check_spaces(lines[at.line - 1], at)
        if lines[at.line - 1].startswith("```"):
            raise Fault(at, "this is a Markdown fence, not YAML. Remove the lines of backticks.") from None
        start = error.context_mark.line + 1 if error.context_mark else at.line
        context = f", {error.context} from line {start}" if start != at.line else ""
        raise Fault(
            at,
            f"this is not valid YAML ({error.problem}{context}). Check the indentation and the brackets, "
            "and put quotes around text that holds `: ` or starts with a sign such as `*`.",
        ) from None


def _check_spaces(text: str, at: Line) -> None:
    for character, fault in _LOOKALIKES.items():
        if character in text:
            raise Fault(at, f"this line has {fault}.")


class _Builder:
    """Builds from the parser's events, so that it can stop at a limit before the work is done."""

    def __init__(self, stream: Iterator[Any], faults: Faults) -> None:
        self.stream = stream
        self.faults = faults
        self.anchors: dict[str, YamlNode] = {}
        self.nodes = 0

    def document(self) -> YamlNode:
        starts = (event for event in self.stream if isinstance(event, events.NodeEvent))
        roots = (self.node(event, 0) for event in starts)
        documents = [root for root in roots if not blank(root)]
        if not documents:
            raise Fault(Line(1), "the study is empty. `nosql-harness init` writes one to start from.")
        if len(documents) > 1:
            raise Fault(documents[1], "a second YAML document starts here. Keep one study in a file.")
        return documents[0]

    def node(self, event: Any, depth: int) -> YamlNode:
        at = Line(event.start_mark.line + 1)
        if isinstance(event, events.AliasEvent):
            if event.anchor not in self.anchors:
                raise Fault(at, f"`*{event.anchor}` has no anchor. Define `&{event.anchor}` fully above it.")
            self.count_again(self.anchors[event.anchor], at, depth)
            return self.anchors[event.anchor]
        self.count(at, depth)
        if event.tag is not None:
            raise Fault(at, "a study takes no YAML tags. Remove the tag, or quote text that starts with `!`.")
        node: YamlNode
        if isinstance(event, events.ScalarEvent):
            node = self.word(Word(event.value, at.line, quoted=bool(event.style)))
        elif isinstance(event, events.SequenceStartEvent):
            node = Items(at.line)
            node.extend(self.children(depth))
        else:
            node = self.pairs(at, self.children(depth))
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def children(self, depth: int) -> Iterator[YamlNode]:
        while not isinstance(event := next(self.stream), events.CollectionEndEvent):
            yield self.node(event, depth + 1)

    def word(self, word: Word) -> Word:
        if not word.quoted and _CURLY_QUOTED.fullmatch(word):
            raise Fault(word, f'{word} is in curly quotes, which YAML does not know. Type straight ones: "')
        # JSON writes a character beyond U+FFFF as two halves.
        try:
            return word.part(word.encode("utf-16", "surrogatepass").decode("utf-16"))
        except UnicodeDecodeError:
            raise Fault(word, "this text escapes half of a character. Type the character itself.") from None

    def pairs(self, at: Line, children: Iterator[YamlNode]) -> Pairs:
        own: dict[Word, YamlNode] = {}
        lines: dict[str, int] = {}
        merged: dict[Word, YamlNode] = {}
        for key, value in zip(children, children, strict=True):
            if not isinstance(key, Word):
                raise Fault(key, "a key must be a name, not a list or a mapping. Check the brackets.")
            if key in lines:
                self.faults.add(Fault(key, f"`{key}` is already given on line {lines[key]}. Keep just one."))
            elif key == "<<" and not key.quoted:
                for source in value if isinstance(value, Items) else [value]:
                    if not isinstance(source, Pairs):
                        raise Fault(key, "`<<` merges mappings only. Give it an alias such as `*base`.")
                    merged |= {name: node for name, node in source.items() if name not in merged}
            else:
                own[key] = value
            lines.setdefault(key, key.line)
        for unset in [key for key in merged if key in own and blank(own[key])]:
            del own[unset], merged[unset]
        # An own key takes the place of a merged one, but keeps its own line.
        keys = {key: key for key in own}
        return Pairs(at.line, {keys.get(key, key): node for key, node in (merged | own).items()})

    def count(self, at: Line, depth: int) -> None:
        self.nodes += 1
        if self.nodes > limits.NODES:
            raise Fault(
                at,
                f"the study has over {limits.NODES:,} keys and values, with its aliases written out. "
                "Split it in two.",
            )
        if depth > limits.DEPTH:
            raise Fault(at, f"lists and mappings nest over {limits.DEPTH} deep. Flatten them.")

    def count_again(self, node: YamlNode, at: Line, depth: int) -> None:
        self.count(at, depth)
        if not isinstance(node, Word):
            for child in [*node, *node.values()] if isinstance(node, Pairs) else node:
                self.count_again(child, at, depth + 1)
