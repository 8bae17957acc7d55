"""Picks a Faker provider for a column of text, by its name and its table's.

>>> provider_for("BillingPostalCode", "Invoice"), provider_for("name", "customers"), provider_for("x", "y")
(TextProvider(name='postcode', size=5), TextProvider(name='name', size=13), None)
"""

from typing import NamedTuple

from harness.importers.naming import singular, words


class TextProvider(NamedTuple):
    name: str
    size: int  # about, in bytes


# Each provider with its size, and the last words of the names that call for it.
_PROVIDERS = {
    ending: TextProvider(name, size)
    for name, size, endings in [
        ("email", 22, "email emailaddress mail"),
        ("first_name", 6, "firstname givenname forename middlename"),
        ("last_name", 6, "lastname surname familyname"),
        ("name", 13, "fullname displayname contactname author composer"),
        ("user_name", 10, "username login nickname handle"),
        ("phone_number", 16, "phone phonenumber telephone mobile fax"),
        ("ipv4", 13, "ip ipaddress"),
        ("street_address", 22, "address street address1 address2 addressline1 addressline2 line1 line2"),
        ("city", 12, "city town"),
        ("postcode", 5, "zip zipcode postcode postalcode"),
        ("state", 8, "province county"),
        ("country_code", 2, "countrycode"),
        ("country", 11, "country"),
        ("currency_code", 3, "currency currencycode"),
        ("language_code", 2, "language lang"),
        ("locale", 5, "locale"),
        ("timezone", 15, "timezone"),
        ("company", 16, "company companyname organization organisation brand manufacturer"),
        ("job", 20, "job jobtitle occupation"),
        ("url", 22, "url uri website homepage link"),
        ("domain_name", 12, "domain host hostname"),
        ("file_path", 20, "path"),
        ("file_name", 10, "filename"),
        ("mime_type", 15, "mimetype"),
        ("user_agent", 100, "useragent"),
        ("slug", 16, "slug"),
        ("ean13", 13, "sku ean barcode"),
        ("isbn13", 17, "isbn"),
        ("iban", 22, "iban"),
        ("credit_card_number", 15, "cardnumber"),
        ("color_name", 9, "color colour"),
        ("sha256", 64, "password passwordhash hash digest token"),
        ("catch_phrase", 33, "title subject headline"),
    ]
    for ending in endings.split()
}
_PEOPLE = (
    "user customer employee person author guest member patient student contact staff actor artist driver"
)
_FIRMS = "company tenant organization organisation supplier vendor hotel store shop publisher brand"
_FEW_VALUED = (
    "status state type kind category role tier level priority gender severity mode authority scope region"
)
_LONG = "description body content comment note notes message summary bio details text json info configuration"


def provider_for(column: str, table: str) -> TextProvider | None:
    parts, noun = words(column), singular((words(table.partition("_by_")[0]) or [""])[-1])
    for start in range(len(parts)):
        ending = "".join(parts[start:])
        if found := _PROVIDERS.get(ending) or _PROVIDERS.get(singular(ending)):
            return found
    if parts[-1:] != ["name"]:
        return None
    noun = parts[-2] if len(parts) > 1 else noun
    for nouns, ending in (
        (_PEOPLE, "fullname"),
        (_FIRMS, "company"),
        ("city", "city"),
        ("country", "country"),
    ):
        if noun in nouns.split():
            return _PROVIDERS[ending]
    return None


def has_few_values(name: str) -> bool:
    """Whether a column of that name, or a table, usually has a handful of values."""
    return any(singular(word) in map(singular, _FEW_VALUED.split()) for word in words(name)[-1:])


def is_prose(name: str) -> bool:
    return any(word in _LONG.split() for word in words(name)[-1:])
