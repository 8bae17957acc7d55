"""What the services ask, and a user's file that changes it. docs/cost.md gives the sources."""

from datetime import date
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.errors import BadInput
from harness.study.parsing.document import Items, Pairs, YamlNode, parse
from harness.study.parsing.faults import Fault, Faults, advice

HOURS = 730  # in a month
Price = Annotated[float, Field(ge=0, le=1e12)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ServicePrices(_Section):
    as_of: date
    gb_month: Price = 0.25


class CosmosPrices(ServicePrices):
    as_of: date = date(2024, 7, 26)
    manual_100_ru_hour: Price = 0.008
    autoscale_100_ru_hour: Price = 0.012
    serverless_million_ru: Price = 0.25


class KeyspacesPrices(ServicePrices):
    as_of: date = date(2025, 11, 5)
    million_reads: Price = 0.125
    million_writes: Price = 0.625
    read_unit_hour: Price = 0.00013
    write_unit_hour: Price = 0.00065


class Prices(_Section):
    currency: str = Field(default="USD", pattern=r"^[A-Z]{3}$")
    regions: int = Field(default=1, ge=1, le=100)
    peak: float = Field(default=1.0, ge=1, le=1e6)  # the busiest hour's load, as a multiple of the rates
    cosmos: CosmosPrices = CosmosPrices()
    keyspaces: KeyspacesPrices = KeyspacesPrices()


def load_prices(file: Path | None) -> Prices:
    """The defaults, with what a YAML file gives in their place. Raises BadInput with every fault."""
    if file is None:
        return Prices()
    try:
        text = file.read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise BadInput(f"{file}: cannot be read ({reason}). Name a YAML file of prices.") from None
    faults = Faults(str(file))
    if not any(line.partition("#")[0].strip(" \t-.") for line in text.splitlines()):
        raise BadInput(f"{file}: the file is empty. Give it a price, such as `cosmos: {{gb_month: 0.30}}`.")
    document = faults.attempt(parse, text, faults)
    if document is not None:
        try:
            prices = Prices.model_validate(_plain(document))
        except ValidationError as error:
            for problem in error.errors():
                faults.add(_fault(document, [str(name) for name in problem["loc"]], problem["msg"]))
    if faults.found:
        raise faults.error()
    return prices


def _plain(node: YamlNode) -> object:
    if isinstance(node, Pairs):
        return {str(key): _plain(value) for key, value in node.items()}
    return list(node) if isinstance(node, Items) else str(node)


def _fault(node: YamlNode, names: list[str], complaint: str) -> Fault:
    expected: object = Prices()
    for name in names:
        assert isinstance(node, Pairs) and isinstance(expected, BaseModel)
        key, known = next(key for key in node if key == name), type(expected).model_fields
        if name not in known:
            return Fault(key, f"prices have no key `{name}` here. {advice(name, known)}")
        node, expected = node[key], getattr(expected, name)
    place = f"`{'.'.join(names)}`" if names else "the file"
    if isinstance(expected, BaseModel):
        return Fault(node, f"{place} must be a mapping. {advice('', type(expected).model_fields)}")
    return Fault(node, f"{place} is wrong ({complaint.lower()}). Write it like `{names[-1]}: {expected}`.")
