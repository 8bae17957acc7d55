"""An account as Bicep."""

from collections.abc import Iterator
from typing import Any

from harness.backends.cosmos.export.account import (
    ACCOUNT_NAME,
    CONTAINERS_EXIST,
    LOCATIONS,
    UNKNOWN_THROUGHPUT,
    PlannedAccount,
    Purchase,
)

_ACCOUNTS = "Microsoft.DocumentDB/databaseAccounts"
_VERSION = "2024-05-15"


class _BicepCode(str):
    """An expression, which is written as it is."""


def bicep_string(text: str) -> str:
    r"""
    >>> print(bicep_string("it's ${x} \\ \n"))
    'it\'s \${x} \\ \u{A}'
    """
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\${")
    return "'" + "".join(c if c.isprintable() else f"\\u{{{ord(c):X}}}" for c in escaped) + "'"


def _indented(text: str) -> str:
    return "\n".join(f"  {line}" for line in text.split("\n"))


def _value(value: Any, inline: bool = False) -> str:
    """Objects of plain values within an array, such as the paths of an index, take one line each."""
    if isinstance(value, dict):
        members = [f"{name}: {_value(each)}" for name, each in value.items()]
        if inline and not any(isinstance(each, dict | list) for each in value.values()):
            return f"{{ {', '.join(members)} }}"
        return "\n".join(["{", *map(_indented, members), "}"])
    if isinstance(value, list):
        if not any(isinstance(each, dict | list) for each in value):
            return f"[{', '.join(map(_value, value))}]"
        return "\n".join(["[", *(_indented(_value(each, inline=True)) for each in value), "]"])
    if isinstance(value, _BicepCode):
        return value
    return bicep_string(value) if isinstance(value, str) else str(value).lower()


def _parameter(description: str, declaration: str, *decorators: str) -> str:
    return "\n".join([f"@description({bicep_string(description)})", *decorators, f"param {declaration}"])


def _resource(symbol: str, type: str, body: dict[str, Any]) -> str:
    return f"resource {symbol} '{type}@{_VERSION}' = {_value(body)}"


def _child(parent: str, resource: dict[str, Any], purchase: Purchase | None) -> dict[str, Any]:
    properties = {"resource": resource}
    if purchase:
        amount = purchase.ru_per_s or _BicepCode("throughput")
        if purchase.first_ru_per_s:
            amount = _BicepCode(f"containersExist ? {amount} : {purchase.first_ru_per_s}")
        autoscale = {"autoscaleSettings": {"maxThroughput": amount}}
        properties["options"] = autoscale if purchase.autoscale else {"throughput": amount}
    return {"parent": _BicepCode(parent), "name": resource["id"], "properties": properties}


def _account(account: PlannedAccount) -> dict[str, Any]:
    region = {"locationName": _BicepCode("location"), "failoverPriority": _BicepCode("priority")}
    properties: dict[str, Any] = {
        "databaseAccountOfferType": "Standard",
        "consistencyPolicy": {"defaultConsistencyLevel": account.consistency},
        "locations": _BicepCode(f"[for (location, priority) in locations: {_value(region, inline=True)}]"),
    }
    if account.serverless:
        properties["capabilities"] = [{"name": "EnableServerless"}]
    if account.free_tier:
        properties["enableFreeTier"] = True
    return {
        "name": _BicepCode("accountName"),
        "location": _BicepCode("locations[0]"),
        "kind": "GlobalDocumentDB",
        "properties": properties,
    }


def declarations(account: PlannedAccount) -> Iterator[str]:
    yield _parameter(ACCOUNT_NAME, "accountName string = 'cosmos-${uniqueString(resourceGroup().id)}'")
    default = " = [resourceGroup().location]" if account.regions == 1 else ""
    lengths = f"@minLength({account.regions})", f"@maxLength({account.regions})"
    yield _parameter(LOCATIONS, f"locations array{default}", *lengths)
    if account.asks_for_throughput:
        yield _parameter(UNKNOWN_THROUGHPUT, "throughput int")
    if account.takes_two_deployments:
        yield _parameter(CONTAINERS_EXIST, "containersExist bool")
    yield _resource("account", _ACCOUNTS, _account(account))
    for database in account.databases:
        body = _child("account", {"id": database.name}, database.purchase)
        yield _resource(database.symbol, f"{_ACCOUNTS}/sqlDatabases", body)
        for container in database.containers:
            body = _child(database.symbol, container.definition, container.purchase)
            yield _resource(container.symbol, f"{_ACCOUNTS}/sqlDatabases/containers", body)
    yield "output endpoint string = account.properties.documentEndpoint"
