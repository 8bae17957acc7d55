"""What the services ask, and a user's file that changes it. Each backend has its own list of prices.

>>> prices = Prices.model_validate({"regions": 2, "cosmos": {"gb_month": 0.30}})
>>> own = prices.of(cosmos.tariff.price_list)
>>> own.gb_month, own.manual_100_ru_hour  # the second is the default
(0.3, 0.008)
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
)

from harness.errors import BadInput
from harness.study.model import Study
from harness.study.parsing import amounts
from harness.study.parsing.document import Items, Pairs, Word, YamlNode, parse
from harness.study.parsing.faults import Fault, Faults, advice

HOURS = 730  # in a month
_DAY_HOURS = 24
_EXAMPLES = {
    "profile": "[1, 1, 2, 5, ...]",
    "mode": "autoscale",
    "node_month": 202,
}  # of the keys that have no default
DEFAULT_CURRENCY = "USD"  # of every default price
Price = Annotated[float, Field(ge=0, le=1e12)]


class ServicePrices(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    section: ClassVar[str]  # its key in a file of prices
    shown_beside: ClassVar[str | None] = None  # the section of another way to run the same database
    as_of: date
    gb_month: Price = 0.25

    def left_at_default(self) -> list[str]:
        """The amounts of money."""
        return [name for name in type(self).model_fields if name not in {"as_of", *self.model_fields_set}]


PriceList = TypeVar("PriceList", bound=ServicePrices)


class Prices(BaseModel):
    """Its further keys are the services' sections."""

    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False)

    currency: str = DEFAULT_CURRENCY
    regions: int = Field(default=1, ge=1, le=100)
    peak: float = Field(default=1.0, ge=1, le=1e6)  # the busiest hour's load, as a multiple of the rates
    profile: list[Price] | None = None  # in place of `peak`: the load of each hour of a day, in any unit
    mode: str | None = None  # the way of paying; by default the cheapest
    free_tier: bool = False
    horizon: str = "3y"  # how long a layout must stay within the hard limits
    max_partition: str = "1GB"  # where the database itself sets no limit

    @field_validator("profile")
    @classmethod
    def _has_every_hour(cls, profile: list[float] | None, info: ValidationInfo) -> list[float] | None:
        if profile is not None and (len(profile) != _DAY_HOURS or not any(profile)):
            raise ValueError(f"it has {len(profile)} numbers, and needs 24, of which some are above 0")
        if profile and info.data.get("peak", 1) != 1:
            raise ValueError("it gives the peak by itself, so `peak` must go")
        return profile

    @field_validator("mode")
    @classmethod
    def _fits_regions(cls, mode: str | None, info: ValidationInfo) -> str | None:
        if mode == "serverless" and info.data.get("regions", 1) > 1:
            raise ValueError("a serverless account has one region, so `regions` or the mode must change")
        return mode

    @property
    def hourly(self) -> list[float]:
        """Each hour's highest load, as a multiple of the patterns' rates, which are the day's mean."""
        if self.profile:
            return [load * _DAY_HOURS / sum(self.profile) for load in self.profile]
        rest = max(_DAY_HOURS - self.peak, 0) / (_DAY_HOURS - 1)
        return [self.peak, *[rest] * (_DAY_HOURS - 1)]

    @property
    def busiest(self) -> float:
        return max(self.hourly)

    @field_validator("horizon", "max_partition")
    @classmethod
    def _has_its_unit(cls, text: str, info: ValidationInfo) -> str:
        read = amounts.long_duration if info.field_name == "horizon" else amounts.size
        with suppress(Fault):
            if read(Word(text, 1)) > 0:
                return text
        raise ValueError("it is not an amount above 0 with a unit")

    @property
    def horizon_days(self) -> float:
        return amounts.long_duration(Word(self.horizon, 1))

    @property
    def max_partition_bytes(self) -> float:
        return amounts.size(Word(self.max_partition, 1))

    @field_validator("currency")
    @classmethod
    def _currency_code(cls, code: str) -> str:
        if not (len(code) == 3 and code.isascii() and code.isalpha()):
            raise ValueError("it is not a code of three letters")
        return code.upper()

    def of(self, price_list: type[PriceList]) -> PriceList:
        """One service's prices. The defaults are in dollars, so another currency needs each one given."""
        own = price_list.model_validate((self.model_extra or {}).get(price_list.section, {}))
        missing = own.left_at_default()
        if missing and self.currency_of(price_list) != DEFAULT_CURRENCY:
            raise BadInput(
                f"The deployment's `currency` is {self.currency}, but `{price_list.section}` lacks "
                f"{', '.join(missing)}, whose defaults are in {DEFAULT_CURRENCY}. Give these in "
                f"{self.currency} too, or remove `currency`."
            )
        return own

    def currency_of(self, price_list: type[ServicePrices]) -> str:
        """Prices for one way to run a database leave the other way at its defaults, in their currency."""
        given = self.model_extra or {}
        is_left_out = price_list.section not in given and price_list.shown_beside in given
        return DEFAULT_CURRENCY if is_left_out else self.currency

    def amount(self, money: float) -> str:
        """For a cost that the user is warned of, and so never as nothing."""
        return f"{max(money, 0.01):,.2f} {self.currency}"

    def stated(self, price_lists: Sequence[type[ServicePrices]]) -> "Prices":
        """With those defaults written out, so that a saved result says what it rests on."""
        own = (each for each in price_lists if self.currency_of(each) == self.currency)
        return self.model_copy(update={each.section: self.of(each).model_dump(mode="json") for each in own})


def load_prices(file: Path | None, price_lists: Sequence[type[ServicePrices]]) -> Prices:
    """What a YAML file gives in place of the defaults. Raises BadInput with every fault."""
    if file is None:
        return Prices()
    try:
        text = file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
        raise BadInput(f"{file}: cannot be read ({reason}). Name a YAML file of prices.") from None
    faults = Faults(str(file))
    if not any(line.partition("#")[0].strip(" \t-.") for line in text.splitlines()):
        raise BadInput(f"{file}: the file is empty. Give it a price, such as `cosmos: {{gb_month: 0.30}}`.")
    return _validated(faults.attempt(parse, text, faults), faults, price_lists)


def prices_of(study: Study, price_lists: Sequence[type[ServicePrices]] | None, overrides: Prices) -> Prices:
    """The study's `deployment`, under what a file overrides. With no lists, their sections go unchecked."""
    if not study.deployment:
        return overrides
    file, keys = study.deployment
    merged = _validated(keys, Faults(file), price_lists).model_dump(exclude_unset=True)
    if overrides.model_fields_set & {"peak", "profile"}:  # Either takes the place of both.
        merged = {name: value for name, value in merged.items() if name not in ("peak", "profile")}
    for name, value in overrides.model_dump(exclude_unset=True).items():
        merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
    try:
        return Prices.model_validate(merged)
    except ValidationError as error:
        complaint = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise BadInput(f"{file}: its `deployment` clashes with --prices: {complaint}.") from None


def _validated(
    document: YamlNode | None, faults: Faults, price_lists: Sequence[type[ServicePrices]] | None
) -> Prices:
    form = Prices
    if price_lists is not None:
        sections: dict[str, Any] = {each.section: (each, each.model_validate({})) for each in price_lists}
        form = create_model("PricesFile", __base__=Prices, __cls_kwargs__={"extra": "forbid"}, **sections)
    if document is not None:
        try:
            given = form.model_validate(_plain(document))
        except ValidationError as error:
            for problem in error.errors():
                names = [name for name in problem["loc"] if isinstance(name, str)]
                faults.add(_fault(document, form(), names, problem["msg"].removeprefix("Value error, ")))
    if faults.found:
        raise faults.error()
    return Prices.model_validate(given.model_dump(mode="json", exclude_unset=True))


def _plain(node: YamlNode) -> object:
    if isinstance(node, Pairs):
        return {str(key): _plain(value) for key, value in node.items()}
    return list(node) if isinstance(node, Items) else str(node)


def _fault(node: YamlNode, defaults: Prices, names: list[str], complaint: str) -> Fault:
    expected: object = defaults
    for name in names:
        assert isinstance(node, Pairs) and isinstance(expected, BaseModel)
        key, known = next(key for key in node if key == name), type(expected).model_fields
        if name not in known:
            return Fault(key, f"there is no key `{name}` here. {advice(name, known)}")
        node, expected = node[key], getattr(expected, name)
    place = f"`{'.'.join(names)}`" if names else "the file"
    if isinstance(expected, BaseModel):
        return Fault(node, f"{place} must be a mapping. {advice('', type(expected).model_fields)}")
    example = _EXAMPLES.get(names[-1], expected)
    return Fault(node, f"{place} is wrong ({complaint.lower()}). Write it like `{names[-1]}: {example}`.")
