"""An account as HCL, for the provider azurerm of Terraform and OpenTofu."""

import re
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

_ACCOUNT = "azurerm_cosmosdb_account.account"


class _HclCode(str):
    """An expression, which is written as it is."""


_WITHIN_ACCOUNT = {
    "resource_group_name": _HclCode("var.resource_group_name"),
    "account_name": _HclCode(f"{_ACCOUNT}.name"),
}


def hcl_string(text: str) -> str:
    r"""
    >>> print(hcl_string('say "${x}" %{if} \\ \n'))
    "say \"$${x}\" %%{if} \\ \U0000000A"
    """
    escaped = re.sub(r"([$%])\{", r"\1\1{", text.replace("\\", "\\\\").replace('"', '\\"'))
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in escaped) + '"'


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, _HclCode):
        return value
    return hcl_string(value) if isinstance(value, str) else str(value).lower()


def _block(head: str, arguments: dict[str, Any], *blocks: str) -> str:
    """As `terraform fmt` lays it out. An argument that is None is left out."""
    given = {name: value for name, value in arguments.items() if value is not None}
    width = max(map(len, given), default=0)
    lines = "\n".join(f"{name:<{width}} = {_value(value)}" for name, value in given.items())
    body = "\n".join(filter(None, [lines + "\n" * bool(lines and blocks), *blocks]))
    return "\n".join([f"{head} {{", *(f"  {line}".rstrip() for line in body.split("\n")), "}"])


def _variable(name: str, type: str, description: str, *blocks: str) -> str:
    return _block(f'variable "{name}"', {"type": _HclCode(type), "description": description}, *blocks)


def _resource(head: str, arguments: dict[str, Any], purchase: Purchase | None, *blocks: str) -> str:
    amount = purchase and (purchase.ru_per_s or _HclCode("var.throughput"))
    if purchase and purchase.first_ru_per_s:
        amount = _HclCode(f"var.containers_exist ? {amount} : {purchase.first_ru_per_s}")
    if purchase and purchase.autoscale:
        return _block(head, arguments, _block("autoscale_settings", {"max_throughput": amount}), *blocks)
    return _block(head, arguments | {"throughput": amount}, *blocks)


def _policies(definition: dict[str, Any]) -> Iterator[str]:
    if policy := definition.get("indexingPolicy"):
        blocks = [_block("included_path", each) for each in policy["includedPaths"]]
        blocks += [_block("excluded_path", each) for each in policy["excludedPaths"]]
        for index in policy.get("compositeIndexes", ()):
            blocks.append(_block("composite_index", {}, *(_block("index", each) for each in index)))
        yield _block("indexing_policy", {"indexing_mode": policy["indexingMode"]}, *blocks)
    for key in definition.get("uniqueKeyPolicy", {}).get("uniqueKeys", ()):
        yield _block("unique_key", key)


def _account(account: PlannedAccount) -> str:
    arguments = {
        "name": _HclCode("var.account_name"),
        "resource_group_name": _HclCode("var.resource_group_name"),
        "location": _HclCode("var.locations[0]"),
        "offer_type": "Standard",
        "kind": "GlobalDocumentDB",
        "free_tier_enabled": account.free_tier or None,
    }
    blocks = [_block("consistency_policy", {"consistency_level": account.consistency})]
    for number in range(account.regions):
        location = _HclCode(f"var.locations[{number}]")
        blocks.append(_block("geo_location", {"location": location, "failover_priority": number}))
    if account.serverless:
        blocks.append(_block("capabilities", {"name": "EnableServerless"}))
    return _block('resource "azurerm_cosmosdb_account" "account"', arguments, *blocks)


def declarations(account: PlannedAccount) -> Iterator[str]:
    provider = _HclCode('{ source = "hashicorp/azurerm", version = "~> 4.0" }')
    yield _block("terraform", {}, _block("required_providers", {"azurerm": provider}))
    yield _block('provider "azurerm"', {}, "features {}")
    yield _variable("resource_group_name", "string", "A resource group that is there already.")
    yield _variable("account_name", "string", ACCOUNT_NAME)
    check = {
        "condition": _HclCode(f"length(var.locations) == {account.regions}"),
        "error_message": f"The throughput is worked out for exactly {account.regions}.",
    }
    yield _variable("locations", "list(string)", LOCATIONS, _block("validation", check))
    if account.asks_for_throughput:
        yield _variable("throughput", "number", UNKNOWN_THROUGHPUT)
    if account.takes_two_deployments:
        yield _variable("containers_exist", "bool", CONTAINERS_EXIST)
    yield _account(account)
    for database in account.databases:
        head = f'resource "azurerm_cosmosdb_sql_database" "{database.symbol}"'
        yield _resource(head, {"name": database.name} | _WITHIN_ACCOUNT, database.purchase)
        for container in database.containers:
            definition, key = container.definition, container.definition["partitionKey"]
            arguments = {
                "name": definition["id"],
                **_WITHIN_ACCOUNT,
                "database_name": _HclCode(f"azurerm_cosmosdb_sql_database.{database.symbol}.name"),
                "partition_key_paths": key["paths"],
                "partition_key_kind": key["kind"],
                "partition_key_version": key["version"],
                "default_ttl": definition.get("defaultTtl"),
            }
            head = f'resource "azurerm_cosmosdb_sql_container" "{container.symbol}"'
            yield _resource(head, arguments, container.purchase, *_policies(definition))
    yield _block('output "endpoint"', {"value": _HclCode(f"{_ACCOUNT}.endpoint")})
