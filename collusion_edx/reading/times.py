"""Times as tables spell them, to seconds since 1970. A time without a zone is taken as UTC."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.errors import InputError

TIME_WIDTH = 64

_ISO_UTC = re.compile(rb"(0000-00-00[T ]00:00(?::00(?:\.0{1,6})?)?)(Z|\+00:00|)")
_ZEROED = np.array([ord("0") if chr(byte) in "0123456789" else byte for byte in range(256)], np.uint8)
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)\b\.?,?(.*)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_EARLIEST, _LATEST = 631152000, 7258118400  # 1990 and 2200.
_EXCEL_1970 = 25569


def utc_seconds(cells: NDArray[np.bytes_]) -> tuple[Floats, list[str], Ints]:
    """The fast path: seconds for the cells that are ISO times in UTC, NaN for others.

    Those others come back as distinct texts and each row's position among them; the rest as empty text.
    """
    seconds = np.full(len(cells), np.nan)
    letters = np.ascontiguousarray(cells).view(np.uint8).reshape(len(cells), -1)
    left = np.flatnonzero(letters[:, 0])
    others = []
    for _ in range(8):  # A file has few layouts: with and without a fraction, mostly.
        if not len(left):
            break
        model = cells[left[0]]
        rows = letters[left, : len(model) + 1]
        layout = _ISO_UTC.fullmatch(_ZEROED[np.frombuffer(model, np.uint8)].tobytes())
        end = layout.end(1) if layout and model[layout.end(1) :] == layout[2] else 0
        # Up to the zone any digit may stand for another; from there on the bytes must be the same.
        free = (np.arange(rows.shape[1]) < (end or len(model))) & (_ZEROED[rows[0]] == ord("0"))
        differs = (rows - np.where(free, ord("0"), rows[0]).astype(np.uint8)) > np.where(free, 9, 0).astype(np.uint8)
        alike = ~differs.any(axis=1)
        if end:
            seconds[left[alike]] = _iso_seconds(rows[alike, :end].view(f"S{end}").ravel())
        others.append(left[alike])
        left = left[~alike]
    unread = np.concatenate([left, *(rows[np.isnan(seconds[rows])] for rows in others)])
    distinct, position = np.unique(cells[unread], return_inverse=True)
    positions = np.zeros(len(cells), np.int32)
    positions[unread] = position + 1
    return seconds, ["", *(cell.decode(errors="replace") for cell in distinct.tolist())], positions


def _iso_seconds(cells: NDArray[Any]) -> Floats:
    try:
        seconds = cells.astype("datetime64[us]").view(np.int64) / 1e6
    except ValueError:  # One has a thirteenth month or the like. The slow path finds it.
        return np.full(len(cells), np.nan)
    return _plausible(seconds)


def spelled_seconds(texts: Sequence[str], source: str) -> Floats:
    """Seconds for any spelling, or NaN. Raises InputError if the texts leave open whether day or month comes first."""
    seconds = np.array([_number(text) if _NUMBER.fullmatch(text) else np.nan for text in texts])
    texts = _year_first(texts, source)
    # Without a year the parser would fill in today's, as for a bare time of day.
    dated = np.isnan(seconds) & np.array([bool(re.search(r"(?<![\d.,:])\d{4}|\d-\w{3}-\d\d", t)) for t in texts], bool)
    if not dated.any():
        return seconds
    import pandas as pd

    spelled = np.array([re.sub(r"(:\d\d),(\d)", r"\1.\2", text) for text in texts], object)
    for layout in ("ISO8601", None, "mixed"):  # From fast to slow. None takes the first text's layout for all.
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(spelled[dated], format=layout, utc=True, errors="coerce", yearfirst=True)
        micros = times.tz_localize(None).to_numpy("datetime64[us]").view(np.int64)
        seconds[dated] = _plausible(micros / 1e6)
        dated &= np.isnan(seconds)
    return seconds


def _plausible(seconds: Floats) -> Floats:
    return np.where((seconds >= _EARLIEST) & (seconds < _LATEST), seconds, np.nan)


def _number(text: str) -> float:
    """Seconds, milliseconds or microseconds since 1970, or a spreadsheet's days: their ranges do not overlap."""
    number = float(text.replace(",", "."))
    readings = (number, number / 1e3, number / 1e6, round((number - _EXCEL_1970) * 86400, 3))
    return next((seconds for seconds in readings if _EARLIEST <= seconds < _LATEST), np.nan)


def _year_first(texts: Sequence[str], source: str) -> list[str]:
    dates = [_DAY_AND_MONTH.fullmatch(text) for text in texts]
    found = [date for date in dates if date]
    day_first = next((date[0] for date in found if int(date[1]) > 12 >= int(date[3])), None)
    month_first = next((date[0] for date in found if int(date[3]) > 12 >= int(date[1])), None)
    fix = "Write the dates as YYYY-MM-DD."
    if day_first and month_first:
        raise InputError(
            f'{source} has dates with the day first ("{day_first}") and the month first ("{month_first}"). {fix}'
        )
    # Nobody puts the month first with dots.
    unclear = next((date[0] for date in found if int(date[1]) != int(date[3]) and date[2] != "."), None)
    if unclear and not day_first and not month_first:
        raise InputError(f'{source} does not show whether the day or the month comes first in "{unclear}". {fix}')

    def reordered(date: re.Match[str]) -> str:
        day, month = (date[3], date[1]) if month_first else (date[1], date[3])
        return f"{date[4] if len(date[4]) == 4 else '20' + date[4]}-{month:0>2}-{day:0>2}{date[5]}"

    return [reordered(date) if date else text for date, text in zip(dates, texts, strict=True)]
