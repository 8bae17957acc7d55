"""Numbers and lists in words. Unknown is never shown as zero."""

import math
from collections.abc import Iterable

from harness.units import KB, YEAR_DAYS

UNKNOWN = "-"


def number(value: float | None) -> str:
    """Three significant digits, or all the whole ones."""
    if value is None:
        return UNKNOWN
    if not value:
        return "0"
    rounded = abs(float(f"{value:.3g}"))
    return f"{value:,.{max(0, 2 - math.floor(math.log10(rounded)))}f}"


def brief(value: float | None) -> str:
    """The same without trailing zeros, for a sentence or a count."""
    text = number(value)
    return text.rstrip("0").rstrip(".") if "." in text else text


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    if 0.995 <= share < 1:
        return "over 99%"
    return f"{share:,.0%}" if abs(share) >= 0.1 else f"{brief(float(f'{share * 100:.2g}'))}%"


def change(share: float) -> str:
    """A rise or a fall. Unlike a share of a whole, it is not held short of 100%."""
    return f"{share:+,.0%}" if abs(share) >= 0.1 else f"{float(f'{share * 100:.2g}'):+g}%"


def size(count: float | None) -> str:
    if count is None:
        return UNKNOWN
    power = min(int(math.log(max(count, 1) * 1.0005, KB)), 5)  # 1,023.9 KB is shown as 1 MB
    return f"{brief(count / KB**power if power else round(count))} {'B KB MB GB TB PB'.split()[power]}"


def roughly(count: float) -> str:
    """A whole number, to three significant digits."""
    return f"{float(f'{count:.3g}'):,.0f}"


def duration(days: float) -> str:
    """In the largest unit that it has a few of."""
    units = [("year", YEAR_DAYS, 3), ("month", YEAR_DAYS / 12, 2), ("day", 1, 1), ("hour", 1 / 24, 2)]
    name, length = next(((n, each) for n, each, few in units if days >= few * each), ("minute", 1 / 1440))
    return counted(max(round(days / length), 1), name)


def money(amount: float | None, currency: str) -> str:
    if amount is None:
        return UNKNOWN
    digits = f"{amount:,.0f}" if amount >= 100 else f"{amount:,.2f}"
    return f"${digits}" if currency == "USD" else f"{digits} {currency}"


def times(ratio: float) -> str:
    return f"{ratio:,.2f}x" if ratio < 10 else f"{brief(ratio)}x"


def counted(count: float, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{brief(count)} {noun}s"


def listed(names: Iterable[str]) -> str:
    *first, last = [*names] or [""]
    return f"{', '.join(first)} and {last}" if first else last
