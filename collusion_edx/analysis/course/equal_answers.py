"""The one definition of equal answers, for keys, marks, counts and pages alike."""

import re
import unicodedata
from decimal import Decimal

TICKS = "|"  # Joins the boxes of a checkbox question.

# No comma and no leading zero: "1,000" is a thousand or one, and "007" may be a code.
_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # As East Asian keyboards type ASCII.


def canonical(answer: str) -> str:
    """Two answers are equal if this gives one text for both.

    It ignores only what cannot change the meaning: the order of ticks, the amount of white space other than
    indentation, Unicode's two ways to write an accent, full-width letters, and the spelling of a plain number. Where
    in doubt, answers differ, since taking two for one could make a shared error of them.
    """
    text = unicodedata.normalize("NFC", answer).translate(_FULL_WIDTH).strip()
    if "\n" in text:
        return "\n".join(line.rstrip() for line in text.split("\n") if line.strip())
    parts = text.split(TICKS)
    if len(parts) > 1 and all(map(_could_be_a_tick, parts)):
        return TICKS.join(sorted(map(_plain, parts)))
    return _plain(text)


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _could_be_a_tick(part: str) -> bool:
    """The bars in "|x|" and "P(A|B|C)" join no ticks."""
    return bool(part.strip()) and all(part.count(left) == part.count(right) for left, right in ("()", "[]", "{}"))


def _plain(text: str) -> str:
    text = " ".join(text.split())
    if not (number := _NUMBER.fullmatch(text.replace("\N{MINUS SIGN}", "-"))):
        return text
    sign, digits, exponent = Decimal(number[0]).as_tuple()
    significant = "".join(map(str, digits)).rstrip("0")
    return f"{'-' * sign}{significant}e{int(exponent) + len(digits) - len(significant)}" if significant else "0"
