"""Streams the objects of a JSON file: an array of them, one to a line, or one after another."""

import json
import re
from collections.abc import Iterator
from typing import Any

from harness.importers.catalog import Omissions
from harness.importers.files import SourceFile

Json = dict[str, Any]

_CHUNK = 1 << 22  # twice the largest item
_LARGEST = 1 << 27
_BETWEEN = re.compile(r"(?:[\s,\[\]]+|//[^\n]*)*")
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+")|//[^\n]*|/\*.*?\*/|,(?=\s*[\]}])', re.DOTALL)
_DECODER = json.JSONDecoder(strict=False)


def documents(file: SourceFile, omissions: Omissions) -> Iterator[Json]:
    """A query's answer, as the REST API gives it, stands for its items."""
    for value in _objects(file, omissions):
        listed = value.get("Documents")
        if isinstance(listed, list) and "id" not in value:
            yield from (each for each in listed if isinstance(each, dict))
        else:
            yield value


def template_in(file: SourceFile) -> Any:
    """The whole of a small file, which may have comments as an ARM template may. None if it is no JSON."""
    try:
        return _DECODER.decode(_STRING_OR_COMMENT.sub(lambda match: match[1] or " ", file.text(_CHUNK)))
    except (ValueError, RecursionError):
        return None


def _objects(file: SourceFile, omissions: Omissions) -> Iterator[Json]:
    with file.open() as stream:
        text, at, line, ended, wanted = "", 0, 1, False, _CHUNK
        while not ended or at < len(text):
            if not ended and len(text) - at < wanted:
                more = stream.read(2 * wanted)
                text, at, line, ended = text[at:] + more, 0, line + text.count("\n", 0, at), not more
            at = between.end() if (between := _BETWEEN.match(text, at)) else at
            if at == len(text):
                continue
            try:
                value, at = _DECODER.raw_decode(text, at)
            except (ValueError, RecursionError) as error:
                position, cause = getattr(error, "pos", at), getattr(error, "msg", "Too deep or too long")
                is_cut_short = cause.startswith("Unterminated") or position > len(text) - 10
                if is_cut_short and not ended and wanted < _LARGEST:
                    wanted *= 2
                    continue
                start = text.rfind("\n", 0, at) + 1
                line_of_fault = line + text.count("\n", 0, position if text[at:].startswith("{\n") else at)
                omissions.add(
                    f"{file.label}:{line_of_fault}", f"an item is no JSON ({cause}), and is skipped."
                )
                # The next item starts its line as this one does.
                indent = text[start:at] if not text[start:at].strip() else ""
                following = text.find(f"\n{indent}{{", at)
                at = len(text) if following < 0 else following
                continue
            if isinstance(value, dict):
                yield value
            else:
                omissions.add(file.label, "a value that is not an object is no item, and is skipped.")
