"""The two marks by which the harness knows what it has created.

One is an excluded index path that names the run. No item has such a property, so it costs nothing. But a
database has no indexing policy, and the Linux emulator ignores that of a container. So the other mark is in
the name, which ends in the run and a checksum. No name that a person picks has that by chance.
"""

import hashlib
import re
from collections.abc import Mapping
from typing import Any

_MARKED_PATH = re.compile(r'/"?_nosql_harness_run_([\w-]+)"?/\?')
_MARKED_NAME = re.compile(r"([\w-]+)--([\w-]+)--[0-9a-f]{12}")


def marked_name(name: str, run: str) -> str:
    checksum = hashlib.sha256(f"nosql-harness {name} {run}".encode()).hexdigest()
    return f"{name}--{run}--{checksum[:12]}"


def marked_policy(policy: Mapping[str, Any], run: str) -> dict[str, Any]:
    mark = f'/"_nosql_harness_run_{run}"/?'
    if not _MARKED_PATH.fullmatch(mark):
        raise ValueError(f"A run's name holds only letters, digits, '_' and '-', not {run!r}.")
    included, excluded = policy.get("includedPaths", []), policy.get("excludedPaths", [])
    if all(entry["path"] != "/*" for entry in (*included, *excluded)):  # once paths are listed, it must be
        included = [*included, {"path": "/*"}]
    return {**policy, "includedPaths": included, "excludedPaths": [*excluded, {"path": mark}]}


def run_of(resource: Mapping[str, Any]) -> str | None:
    """The run that created a database or a container, if one did."""
    parts = _MARKED_NAME.fullmatch(resource["id"])
    if parts and marked_name(parts[1], parts[2]) == resource["id"]:
        return parts[2]
    for excluded in (resource.get("indexingPolicy") or {}).get("excludedPaths") or ():
        mark = _MARKED_PATH.fullmatch(excluded["path"])
        if mark:
            return mark[1]
    return None
