"""What a cell's text stands for: a gap, a number, a time, or text that a spreadsheet would run as a formula."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.errors import InputError

GAPS = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "\\n"])  # In lower case.

_LMS_KEY = re.compile(r"(?:[\w-]*block-v1:|i4x://)[^#]")
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_SPELLED_NUMBER = re.compile(r"([+-]?(?:\d{1,30}(?:[.,]\d*)?|[.,]\d+)(?:[eE][+-]?\d+)?)\s?(%?)")
_AS_ASCII = str.maketrans("\uff0e\uff0c\uff05\uff0d\u2212", ".,%--")  # Full-width signs, and the typeset minus.
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(?:\.[0-9]+)?")

TIME_WIDTH = 64

Times = tuple[Floats, list[str], Ints]

_ISO = re.compile(rb"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)(?:Z|([+-])([01]\d):?([0-5]\d))?")
_LAYOUTS = 24  # A file has few: fractions of several lengths, in summer and winter time.
_ZERO = np.uint8(ord("0"))
_MONTH_STARTS = np.arange("1970-01", "2201-01", dtype="datetime64[M]").astype("datetime64[D]").view(np.int64)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b\.?,?(.*)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_SHORT_YEAR = re.compile(r"^(\d\d?)[ -]([A-Za-z]{3,9})[ -](\d\d)(?![\d:])")  # As Excel writes 13-Mar-26.
_DATE_FIX = "Write the dates as YYYY-MM-DD."
_EARLIEST, _LATEST = 631152000, 7258118400  # 1990 and 2200.
_EXCEL_1970 = 25569


def guarded(text: str) -> str:
    """Puts an apostrophe before a cell that a spreadsheet would run."""
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def number_in(text: str) -> float | None:
    """The number that a cell such as "0,5", "50%" or "5E-01" stands for."""
    found = _SPELLED_NUMBER.fullmatch(text if text.isascii() else text.translate(_AS_ASCII))
    return float(found[1].replace(",", ".")) / (100 if found[2] else 1) if found else None


def is_lms_key(text: str) -> bool:
    """Of a block, or of one of its inputs."""
    return bool(_LMS_KEY.match(text))


def is_lms_item(text: str) -> bool:
    """The LMS's names for items mean the same in every file. A table's own, such as "q1", do not."""
    return "#" in text and is_lms_key(text)


def utc_seconds(cells: NDArray[np.bytes_]) -> Times:
    """The fast path: seconds for the cells that are ISO times, NaN for others.

    Those others come back as distinct texts and each row's position among them; the rest as empty text.
    """
    seconds = np.full(len(cells), np.nan)
    letters = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1)
    filled = left = np.flatnonzero(letters[:, 0])
    for _ in range(_LAYOUTS):
        if not len(left):
            break
        model = cells[left[0]]
        iso = _ISO.fullmatch(model)
        # Find the cells laid out like this one: digits where its date and time have digits, and all else the same.
        places = np.ascontiguousarray(letters.take(left, axis=0)[:, : len(model) + 1].T)
        alike = np.ones(len(left), bool)
        for number, place in enumerate(places):
            is_digit = number < (iso.end(1) if iso else len(model)) and model[number : number + 1].isdigit()
            alike &= place - _ZERO <= 9 if is_digit else place == place[0]
        if iso:
            ahead = int(iso[2] + b"1") * (3600 * int(iso[3]) + 60 * int(iso[4])) if iso[2] else 0
            seconds[left[alike]] = _iso_seconds(places[: iso.end(1)] - _ZERO, ahead)[alike]
        left = left[~alike]
    unread = filled[np.isnan(seconds[filled])]
    distinct, position = np.unique(cells[unread], return_inverse=True)
    positions = np.zeros(len(cells), np.int32)
    positions[unread] = position + 1
    return seconds, ["", *(cell.decode(errors="replace") for cell in distinct.tolist())], positions


def _iso_seconds(digits: NDArray[np.uint8], ahead_of_utc: int) -> Floats:
    """By arithmetic: numpy's own cast from bytes to times can crash the process on a thirteenth month."""

    def number(start: int, end: int) -> Ints:
        value = np.zeros(digits.shape[1], np.int32)
        for place in range(start, end):
            value = value * 10 + (digits[place] if place < len(digits) else 0)
        return value

    month, day, hour, minute, second = (number(start, start + 2) for start in (5, 8, 11, 14, 17))
    months = ((number(0, 4) - 1970) * 12 + month - 1).clip(0, len(_MONTH_STARTS) - 2)
    days = _MONTH_STARTS[months] + day - 1
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (days < _MONTH_STARTS[months + 1])
    valid &= (hour < 24) & (minute < 60) & (second < 60)
    micros = (days * 86400 + (hour * 3600 + minute * 60 + second - ahead_of_utc)) * 1_000_000 + number(20, 26)
    return _plausible(np.where(valid, micros / 1e6, np.nan))


def spelled_seconds(texts: Sequence[str], source: str) -> Floats:
    """Seconds for any spelling, or NaN. Raises InputError if the texts leave open whether day or month comes first."""
    seconds = np.array([_number(text) if _NUMBER.fullmatch(text) else np.nan for text in texts])
    texts = _year_first(texts, source)
    # Without a year the parser would fill in today's, as for a bare time of day.
    dated = np.isnan(seconds) & np.array([bool(re.search(r"(?<![\d.,:])\d{4}", t)) for t in texts], bool)
    if not dated.any():
        return seconds
    import pandas as pd

    spelled = np.array([_conventional(text) for text in texts], object)
    for layout in ("ISO8601", None, "mixed"):  # From fast to slow. None takes the first text's layout for all.
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(spelled[dated], format=layout, utc=True, errors="coerce", yearfirst=True)
        micros = times.tz_localize(None).to_numpy("datetime64[us]").view(np.int64)
        seconds[dated] = _plausible(micros / 1e6)
        dated &= np.isnan(seconds)
    return seconds


def _conventional(text: str) -> str:
    """Without a decimal comma, and without the "GMT" in "GMT+1", which the parser takes for an hour behind."""
    return re.sub(r"(?:GMT|UTC)(?=[+-])", "", re.sub(r"(:\d\d),(\d)", r"\1.\2", text))


def _plausible(seconds: Floats) -> Floats:
    return np.where((seconds >= _EARLIEST) & (seconds < _LATEST), seconds, np.nan)


def _number(text: str) -> float:
    """Seconds, milliseconds or microseconds since 1970, or a spreadsheet's days: their ranges do not overlap."""
    number = float(text.replace(",", "."))
    readings = (number, number / 1e3, number / 1e6, round((number - _EXCEL_1970) * 86400, 3))
    return next((seconds for seconds in readings if _EARLIEST <= seconds < _LATEST), np.nan)


def _year_first(texts: Sequence[str], source: str) -> list[str]:
    texts = [_SHORT_YEAR.sub(r"\1 \2 20\3", text) for text in texts]
    dates = [_DAY_AND_MONTH.fullmatch(text) for text in texts]
    found = [date for date in dates if date]
    if _begin_with_the_year(found, source):
        return [f"20{d[1]}-{d[3]:0>2}-{d[4]}{d[5]}" if d else text for d, text in zip(dates, texts, strict=True)]
    day_first = next((date[0] for date in found if int(date[1]) > 12 >= int(date[3])), None)
    month_first = next((date[0] for date in found if int(date[3]) > 12 >= int(date[1])), None)
    if day_first and month_first:
        raise InputError(
            f'{source} has dates with the day first ("{day_first}") and the month first ("{month_first}"). {_DATE_FIX}'
        )
    # Nobody puts the month first with dots.
    unclear = next((date[0] for date in found if int(date[1]) != int(date[3]) and date[2] != "."), None)
    if unclear and not day_first and not month_first:
        raise InputError(f'{source} does not show whether the day or the month comes first in "{unclear}". {_DATE_FIX}')

    def reordered(date: re.Match[str]) -> str:
        day, month = (date[3], date[1]) if month_first else (date[1], date[3])
        return f"{date[4] if len(date[4]) == 4 else '20' + date[4]}-{month:0>2}-{day:0>2}{date[5]}"

    return [reordered(date) if date else text for date, text in zip(dates, texts, strict=True)]


def _begin_with_the_year(dates: list[re.Match[str]], source: str) -> bool:
    """Of dates such as 26-03-13. The right reading keeps them within a year. Raises InputError if both do."""
    if not dates or any(len(date[1]) != 2 or len(date[4]) != 2 for date in dates):
        return False
    first, middle, last = np.array([[int(date[part]) for part in (1, 3, 4)] for date in dates]).T
    if middle.max() > 12 or last.max() > 31 or last.min() < 1:
        return False
    if first.max() > 31 or (first == last).all():
        return True
    days_if_first, days_if_last = (
        np.ptp(372 * year + 31 * middle + day) for year, day in ((first, last), (last, first))
    )
    # With slashes or dots the year usually comes last, so only a year that would be far earlier is doubted.
    is_usual = dates[0][2] != "-" and last.min() >= first.max() - 5
    if days_if_first > max(days_if_last, 300) or (is_usual and last.min() > first.max() + 5):
        return False
    if days_if_last > max(days_if_first, 300):
        return True
    if not is_usual:
        raise InputError(f'{source} does not show whether the year comes first or last in "{dates[0][0]}". {_DATE_FIX}')
    return False
