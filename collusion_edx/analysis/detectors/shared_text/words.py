"""Texts as numbered words, in any script. Spellings that a weak writer confuses get one number."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, count, groupby
from zlib import crc32

import numpy as np
import regex

from collusion_edx.analysis.arrays import Ints, positions_between

# Where a script has no spaces, each character is taken by itself and counts as part of a word. Lengths are in twelfths
# of a word: a Chinese word has about 1.7 characters, and one in kana, Thai, Lao, Khmer or Burmese about 3.
WORD = 12
_IDEOGRAPH, _SYLLABLE = 7, 4

_IDEOGRAPHS, _SYLLABLES = r"\p{Han}", r"\p{Hiragana}\p{Katakana}\p{Line_Break=Complex_Context}ー"
_UNSPACED = f"[[{_IDEOGRAPHS}{_SYLLABLES}]&&[\\p{{L}}]]"
_SPACED = f"[[\\p{{L}}\\p{{N}}]--{_UNSPACED}]"
_WORDS = regex.compile(rf"(?V1){_UNSPACED}\p{{M}}*|{_SPACED}(?:{_SPACED}|\p{{M}}|[\p{{Cf}}'\u2019]+(?={_SPACED}))*")
_SCRIPT = regex.compile(f"([{_IDEOGRAPHS}])|[{_SYLLABLES}]")

# Accents, the optional vowel signs of Hebrew and Arabic, apostrophes and invisible characters.
_OPTIONAL = regex.compile(r"[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\p{Cf}'\u2019]")
# Cyrillic and Greek letters that pass for Latin ones, and so could hide a copy.
_LOOK_ALIKES = str.maketrans("\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0455\u0458\u03bf", "aeopcyxisjo")
_VOWELS = frozenset("aeiouy\u0438\u044b\u044d\u044e\u044f\u03b1\u03b5\u03b7\u03b9\u03c5\u03c9")
_LONG_WORD = 5  # Letters. Chosen: in a shorter word, another vowel mostly makes another word.


@dataclass(frozen=True)
class Words:
    """The words of some texts, one text after another. Text `t` has the slice `starts[t] : starts[t + 1]`."""

    starts: Ints
    code: Ints
    length: Ints  # In twelfths of a word.

    @classmethod
    def of(cls, texts: Iterable[str]) -> Words:
        # What stands between spaces repeats, so each distinct piece is cut and spelled only once.
        pieces: defaultdict[str, int] = defaultdict(count().__next__)
        numbers = [np.fromiter(map(pieces.__getitem__, text.split()), np.int32) for text in texts]
        words: defaultdict[str, int] = defaultdict(count().__next__)
        cut = [list(map(words.__getitem__, _WORDS.findall(piece))) for piece in pieces]
        table = np.array(list(map(_coded, words)), np.int32).reshape(-1, 2)[np.fromiter(chain(*cut), np.int32)]
        sizes = np.fromiter(map(len, cut), np.int32, len(cut))
        piece = np.concatenate([np.zeros(0, np.int32), *numbers])
        ends, sizes = sizes.cumsum(dtype=np.int32)[piece], sizes[piece]
        at = positions_between(ends - sizes, ends)[1]
        starts = np.r_[0, sizes.cumsum()][np.cumsum([0, *map(len, numbers)])]
        return cls(starts, table[:, 0][at], table[:, 1].astype(np.int8)[at])

    def span(self, text: int) -> slice:
        return slice(int(self.starts[text]), int(self.starts[text + 1]))


def places_of(text: str) -> list[tuple[int, int]]:
    """Where each word starts and ends."""
    return [word.span() for word in _WORDS.finditer(text)]


def spellings_of(text: str) -> list[str]:
    return [word.casefold() for word in _WORDS.findall(text)]


def word_count(text: str) -> float:
    return sum(map(_length, _WORDS.findall(text))) / WORD


def _coded(word: str) -> tuple[int, int]:
    """A number that does not depend on the other texts, and the word's length."""
    return crc32(_outline(word).encode()) >> 1, _length(word)


def _length(word: str) -> int:
    script = None if word.isascii() else _SCRIPT.match(word)
    return WORD if not script else _IDEOGRAPH if script[1] else _SYLLABLE


def _outline(word: str) -> str:
    """What is left after the usual slips: "Beleive" and "believe" are both "blv", and "untill" is "until"."""
    plain = _OPTIONAL.sub("", unicodedata.normalize("NFKD", word)).casefold().translate(_LOOK_ALIKES)
    if not plain.isalpha():
        return plain
    single = "".join(letter for letter, _ in groupby(plain))
    return single if len(single) < _LONG_WORD else single[0] + "-" + "".join(sorted(set(single[1:]) - _VOWELS))
