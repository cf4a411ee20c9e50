"""Which phrases are rare in a class, and which passages are no evidence whoever shares them."""

from collections.abc import Iterator

import numpy as np
import regex
from numpy.typing import NDArray

from collusion_edx.analysis.arrays import Bools, Ints
from collusion_edx.analysis.course.writing import Writing

from .words import WORD, Words

# Chosen on trials. Shorter phrases recur by chance in a large class, and few longer ones survive a rewrite.
PHRASE = 4  # Words.
FEW = 4  # Learners. What more of them have is common: it is no evidence against any two.

# Chosen. What is longer is a stray mark, or a whole text put in quotation marks.
_QUOTED = r"[^{0}\n]{{12,1500}}"
_QUOTATION = regex.compile(
    "|".join(
        [
            rf'(?<![\p{{Latin}}\d])"(?!\s){_QUOTED.format(chr(34))}"(?![\p{{Latin}}\d])',
            *(
                f"{left}{_QUOTED.format(left + right)}[{right}]"
                for left, right in [("“", "”"), ("„", "“”"), ("«", "»"), ("「", "」"), ("『", "』")]
            ),
            r"(?<!\w)['\u2018](?=\w)(?:[^'\u2018\u2019\n]|(?<=\w)['\u2019](?=\w)){12,1500}+['\u2019](?!\w)",
        ]
    )
)
_QUOTATION_MARKS = '"“„«「『\u2018'
_YEAR = r"(?:1[5-9]|20)\d\d"
# An entry in a list of references: a short line with an address, or with a year where citation styles put it.
_REFERENCE = regex.compile(
    rf"https?://|\bdoi\b|\bISBN\b|^[^\n]{{3,120}}\({_YEAR}[a-z]?(?:, [^)]{{1,20}})?\)[.:]|, {_YEAR}\.?\s*$"
    rf"|[,.] \(?{_YEAR}\)?[,.;:] ?(?:pp?\.|\d|[\"“])|^\[\d+\] |^\p{{Lu}}\p{{L}}+, \p{{Lu}}[^\n]{{0,80}}\. {_YEAR}\. "
)
_LONGEST_REFERENCE = 400  # Characters.
_MIX = np.uint64(0x9E3779B97F4A7C15)


class Phrases:
    """Every phrase in a course's texts: any PHRASE words on end, known by the position of the first in `words`.

    Prompts, quotations and references follow the learners' texts there, as if the whole class had written them.
    """

    def __init__(self, writing: Writing) -> None:
        texts = len(writing.texts)
        self.words = words = Words.of([*writing.texts, *dict.fromkeys(_given(writing))])
        self.text_of = np.repeat(np.arange(len(words.starts) - 1, dtype=np.int32), np.diff(words.starts))
        self._written = int(words.starts[texts])
        self._row = np.r_[writing.row, np.full(len(words.starts) - 1 - texts, -1)].astype(np.int32)
        self.few = min(FEW, max(2, len(np.unique(writing.row)) // 2))

        self._before = before = _running(words.length)
        self.text_lengths = np.diff(before[words.starts])  # In twelfths of a word.
        self.end = np.searchsorted(before, before[:-1] + PHRASE * WORD).astype(np.int32)
        starts = np.flatnonzero(self.end <= words.starts[1:][self.text_of]).astype(np.int32)
        digests = self._digests()
        start, leads, holders, number = self._held(starts, digests[starts])
        # Each phrase that a few learners have, once for each of them. Equal ones are together, and have one number.
        rare = leads & (holders > 1) & (holders <= self.few)
        self.rare, self.rare_number = start[rare], number[rare]
        self.holders = np.zeros(len(digests), np.int8)  # Of the phrase that starts at each word, counted to FEW + 1.
        self.holders[start] = holders.clip(max=FEW + 1)

        # In a large class most short phrases are common by chance, so a common passage needs two of them on end.
        common = np.r_[self.holders > self.few, False]
        starts = np.flatnonzero(common[:-1])
        starts = starts[common[self.end[starts]]]
        starts = starts[self.text_of[starts] == self.text_of[self.end[starts]]]
        double = (digests[starts] >> np.uint64(7)) * _MIX + digests[self.end[starts]]
        start, _, holders, number = self._held(starts, double)
        self.common = self.covered(start[holders > self.few], self.end[self.end[start[holders > self.few]]])
        # The double phrases that many learners have, though nothing shows that they were given to them.
        many = (holders > self.few) & (holders <= texts)
        self.widespread, self.widespread_number = start[many], number[many]
        self.own_before = _running(np.where(self.common, 0, words.length))  # Twelfths of a word before each position.

    def covered(self, starts: Ints, ends: Ints, least: int = 0) -> Bools:
        """Which words lie in these ranges. Ranges that overlap make a stretch, which needs `least` words."""
        order = np.argsort(starts, kind="stable")
        starts, ends = starts[order], ends[order]
        apart = np.r_[True, starts[1:] >= ends[:-1], True][: len(starts) + 1]
        starts, ends = starts[apart[:-1]], ends[apart[1:]]
        long = self._before[ends] - self._before[starts] >= least * WORD
        change = np.zeros(len(self.end) + 1, np.int8)
        change[starts[long]] += 1
        change[ends[long]] -= 1
        return change[:-1].cumsum(dtype=np.int8).view(bool)

    def by_text(self, marked: Bools) -> NDArray[np.float64]:
        """How many words of each text are marked."""
        return np.asarray(np.diff(_running(self.words.length * marked)[self.words.starts]) / WORD)

    def _digests(self) -> NDArray[np.uint64]:
        code = self.words.code.astype(np.uint64)
        size = self.end - np.arange(len(code), dtype=np.int32)
        digests = code * _MIX
        for step in range(1, min(int(size.max(initial=0)), len(code))):
            head, within = digests[:-step], size[:-step] > step
            np.add(head, code[step:], out=head, where=within)
            np.multiply(head, _MIX, out=head, where=within)
        return digests

    def _held(self, starts: Ints, digests: NDArray[np.uint64]) -> tuple[Ints, Bools, Ints, Ints]:
        """These phrases with equal ones together: each one's start, whether it is its learner's first, how many
        learners have it, and a number for it. What the class was given counts as had by more learners than there are.
        """
        # One sort of plain numbers, with the position in the low bits, is several times faster than an argsort.
        bits = np.uint64(len(self.end).bit_length())
        keys: NDArray[np.uint64] = np.bitwise_or(digests >> bits << bits, starts.astype(np.uint64))
        keys.sort()
        start = (keys & ((np.uint64(1) << bits) - np.uint64(1))).astype(np.int32)
        keys >>= bits
        new, row = np.ones(len(keys), bool), self._row[self.text_of[start]]
        new[1:] = keys[1:] != keys[:-1]
        leads = new | (np.diff(row, prepend=np.int32(0)) != 0)
        number = new.cumsum(dtype=np.int32) - 1
        holders = np.bincount(number[leads]).astype(np.int32)
        holders[number[start >= self._written]] = len(self._row) + FEW
        return start, leads, holders[number], number


def _running(lengths: Ints) -> Ints:
    return np.concatenate([np.zeros(1, np.int32), lengths.cumsum(dtype=np.int32)])


def _given(writing: Writing) -> Iterator[str]:
    """What came from outside the class: the questions, what any learner marks as quoted, and references."""
    for question in writing.questions:
        yield f"{question.title}\n{writing.prompts.get(question.key, '')}"
    for text in writing.texts:
        if any(mark in text for mark in _QUOTATION_MARKS) or " '" in text:
            yield from _QUOTATION.findall(text)
        yield from (line for line in text.split("\n") if len(line) <= _LONGEST_REFERENCE and _REFERENCE.search(line))
