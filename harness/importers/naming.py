"""What a name says: its words, the thing that it is the id of, and how a study may spell it.

>>> words("billingAddressID"), subject_of("billingAddressID"), subject_of("userid"), subject_of("paid")
(['billing', 'address', 'id'], 'billingAddress', 'user', None)
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache

import inflection

_LONGEST = 120
_SPELT_LIKE_AN_ID = re.compile(r"(pa|val|gr|b|l|k|vo|flu|liqu|sol|rap|hum|hybr|andro|ac|sa|u|gu|uu)id$")


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", inflection.underscore(name))


@cache
def singular(name: str) -> str:
    """In a form that is the same however the name is spelt: `Order_Lines` and `orderLine` agree."""
    *first, last = words(name) or [""]
    return "".join([*first, inflection.singularize(last)])


def plural(name: str) -> str:
    return inflection.pluralize(name)


def subject_of(column: str) -> str | None:
    """What a column is the id of, if its name says so."""
    if marked := re.fullmatch(
        r"(.+?)(?:[_ -]+(?i:id|uuid|guid|fk)|(?<=[a-z\d])(?:Id|ID|Uuid|Guid))s?", column
    ):
        return marked[1]
    glued = len(column) > 4 and column.lower().endswith("id") and len(words(column)) == 1
    return (
        column[:-2] if glued and not _SPELT_LIKE_AN_ID.fullmatch(column.lower().removeprefix("in")) else None
    )


def new_name(wanted: str, taken: Iterable[str]) -> str:
    """The nearest name that a study takes, and that differs from all those by more than case."""
    printable = "".join(
        c if c.isprintable() and c != "." else "_" for c in unicodedata.normalize("NFC", wanted)
    )
    stem = name = printable.lstrip("$-*_ ").rstrip()[:_LONGEST] or "unnamed"
    folded, number = {other.casefold() for other in taken}, 1
    while name.casefold() in folded:
        number += 1
        name = f"{stem}_{number}"
    return name
