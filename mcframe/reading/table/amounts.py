"""Taking apart a number that is written with a unit, or as a spreadsheet's accounting format writes it."""

import re
import unicodedata
from typing import NamedTuple

_SYMBOL = r"[A-Z]{0,3}[$¢£¤¥֏৳฿\u20a0-\u20c0]"
#: Only these words may stand before a number. Any other makes it a code, such as Q3 or A 12.
_CURRENCY = (
    "AED|ARS|AUD|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KRW|MXN|NOK|NZD|PLN|RON|RUB|SAR|SEK|"
    r"SGD|THB|TRY|TWD|UAH|USD|ZAR|S?Fr\.|[Kk]r\.?|Rs\.?|Rp|RM|S/\.?|R(?= )"
)
_AMOUNT = re.compile(
    rf"(?P<before>[-+(▲△ ]*)(?:{_SYMBOL}|(?P<currency>{_CURRENCY}))?(?P<between>[-+( ]*)"
    r"(?P<digits>\d(?:[\d.,'’]| (?=\d))*|[.,]\d+|-)(?P<after>[-) ]*)"
    rf"(?:{_SYMBOL}|(?P<unit>%|\+|(?:°|[^\W\d_])(?:[^\W_]|[/.])*))?(?P<end>[-) ]*)"
)
#: Indian grouping, as in 12,34,567.
_LAKHS = re.compile(r"\d\d?(,\d\d)+,\d{3}(\.\d*)?")
_LONGEST = 60


class Amount(NamedTuple):
    """The parts of an amount."""

    #: The number without its sign, in the file's own decimal notation.
    digits: str
    factor: float
    #: Empty for none, or for the sign of a currency.
    unit: str


def amount(text: str) -> Amount | None:
    """Take apart ``($4.50)``, ``4,50- €``, ``CHF 1'200`` or ``23.4 kmpl``. Return None for anything else."""
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text).strip().replace("−", "-").replace("–", "-")
    if not (match := _AMOUNT.fullmatch(text)) or (match["currency"] and match["unit"]):
        return None
    signs = "".join(match.group("before", "between", "after", "end")).replace(" ", "")
    digits, unit = match["digits"], match["currency"] or match["unit"] or ""
    if signs not in ("", "+", "-", "()", "▲", "△") or (digits == "-" and (signs or text == "-")):
        return None
    if unit and match["after"].startswith("-") and not match["after"].endswith(" "):
        return None  # The hyphen of 4-door is no sign.
    digits = "0" if digits == "-" else digits.replace(",", "") if _LAKHS.fullmatch(digits) else digits
    factor = (1 if signs in ("", "+") else -1) * (0.01 if unit == "%" else 1)
    return Amount(digits, factor, "" if unit == "%" else unit)


def unit_key(unit: str) -> str:
    """Reduce the spellings of a unit to one: CC and cc, year and years. The case of M and m matters."""
    return unit if len(unit) < 2 else re.sub(r"(?<=...)s$", "", unit.casefold().removesuffix("."))
