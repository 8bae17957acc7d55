"""A container's indexing policy: which paths are indexed, and which orders it can serve."""

import re
from functools import lru_cache
from typing import Any

from harness.backends.cosmos.request_units import Indexed, JsonPath
from harness.local.cosmos.protocol import Json, Refused, expect
from harness.local.cosmos.values import ELEMENT, SortValue

DEFAULT_POLICY = {
    "indexingMode": "consistent",
    "automatic": True,
    "includedPaths": [{"path": "/*"}],
    "excludedPaths": [{"path": '/"_etag"/?'}],
}
_SEGMENT = re.compile(r'/(?:"((?:[^"\\]|\\.)*)"|([^/"]+))')


def parse_path(text: Any) -> JsonPath:
    """Reads a path of a policy or a partition key, such as /orders/[]/"unit price"."""
    if not expect(text, str, "A path") or _SEGMENT.sub("", text):
        raise Refused(400, f"{text!r} is not a valid path.")
    return tuple(
        ELEMENT if plain == "[]" else plain or re.sub(r"\\(.)", r"\1", quoted)
        for quoted, plain in _SEGMENT.findall(text)
    )


class Policy:
    def __init__(self, policy: Json) -> None:
        self._off = str(policy.get("indexingMode", "consistent")).lower() == "none"
        rules = [
            (parse_path(entry.get("path")), included)
            for name, included in (("includedPaths", True), ("excludedPaths", False))
            for entry in _entries(policy.get(name, []))
        ] or [(("*",), True)]
        if any(path[-1] not in ("?", "*") for path, _ in rules):
            raise Refused(400, "Each path of an indexing policy must end in /? or /*.")
        if not self._off and all(path != ("*",) for path, _ in rules):
            raise Refused(400, "An indexing policy must include or exclude the root path, /*.")
        # The most precise rule wins.
        self._rules = sorted(rules, key=lambda rule: (len(rule[0]), rule[0][-1] == "?"), reverse=True)
        self._composites = [
            tuple(
                (parse_path(part.get("path")), part.get("order") == "descending") for part in _entries(index)
            )
            for index in expect(policy.get("compositeIndexes", []), list, "compositeIndexes")
        ]
        if any(not 2 <= len(index) <= 8 for index in self._composites):
            raise Refused(400, "A composite index takes 2 to 8 paths.")
        self.composites = len(self._composites)
        self.covers = lru_cache(maxsize=4096)(self._covers)
        everything = not self._off and all(included or path[0] == "_etag" for path, included in rules)
        self.indexed: Indexed | None = None if everything else self.covers

    def _covers(self, path: JsonPath) -> bool:
        if self._off:
            return False
        if path in (("id",), ("_ts",)):
            return True
        path = tuple(ELEMENT if isinstance(step, int) else step for step in path)
        return next(
            included
            for rule, included in self._rules
            if rule[:-1] == (path if rule[-1] == "?" else path[: len(rule) - 1])
        )

    def check_order(self, order: SortValue) -> None:
        if len(order) == 1 and not self.covers(order[0][0]):
            raise Refused(400, "The index path corresponding to the specified order-by item is excluded.")
        reverse = tuple((path, not descending) for path, descending in order)
        if len(order) > 1 and order not in self._composites and reverse not in self._composites:
            raise Refused(400, "The order by query does not have a corresponding composite index.")


def unique_keys(policy: Any) -> list[list[JsonPath]]:
    keys = _entries(expect(policy, dict, "uniqueKeyPolicy").get("uniqueKeys", []))
    return [list(map(parse_path, expect(key.get("paths"), list, "A unique key's paths"))) for key in keys]


def _entries(entries: Any) -> list[Json]:
    return [expect(entry, dict, "An index path") for entry in expect(entries, list, "A list of index paths")]
