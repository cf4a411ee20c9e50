"""Finds the pairs of texts that share rare phrases, without a pass over all pairs, and lines two texts up."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.course.writing import Writing

from .model import FEW, Phrases
from .words import WORD

# Chosen on trials. A passage goes on past this many changed words, and a shorter one than that is a turn of phrase.
LONGEST_GAP = 3
SHORTEST_PASSAGE = 6
# Chosen: a restated question is shorter than a pattern's passage, and stock phrases than each stretch of it.
WIDESPREAD_WORDS, LONG_STRETCH = 60, 12
MOST_WIDESPREAD = 20

_STEPS = sorted(((a, b) for a in range(1, LONGEST_GAP + 2) for b in range(1, LONGEST_GAP + 2)), key=sum)


class Overlaps:
    """Every two answers to one question that share a rare phrase. `a` and `b` are texts, and `a` is the lower.

    A rare phrase joins at most six pairs, so there are never many more pairs than words.
    """

    def __init__(self, writing: Writing, phrases: Phrases) -> None:
        self._phrases = phrases
        group = phrases.rare_number
        firsts = [np.flatnonzero(group[step:] == group[:-step]) for step in range(1, FEW)]
        one = phrases.rare[np.concatenate(firsts)]
        other = phrases.rare[np.concatenate([first + step for step, first in enumerate(firsts, 1)])]
        same = writing.question[phrases.text_of[one]] == writing.question[phrases.text_of[other]]
        self._one, self._other = one[same], other[same]

        own, theirs = self._covered(self._one, self._other), self._covered(self._other, self._one)
        both = own.tocsr().minimum(theirs.T.tocsr())
        self._both_ways, both = (both + both.T).tocsr(), both.tocoo()
        self.a: Ints = both.row
        self.b: Ints = both.col
        self.words: Floats = both.data / WORD  # In rare phrases, and in no common passage.

        self._pair = self._key(phrases.text_of[self._one], phrases.text_of[self._other])
        self._by_pair = np.argsort(self._pair)
        self._pair = self._pair[self._by_pair]

    def between(self, a: int, b: int) -> float:
        return float(self._both_ways[a, b]) / WORD

    def sharing(self, text: int, words: float) -> set[int]:
        """The texts that share so many words with this one."""
        own = slice(*self._both_ways.indptr[text : text + 2])
        return set(self._both_ways.indices[own][self._both_ways.data[own] >= words * WORD].tolist())

    def passages(self, a: int, b: int) -> list[Passage]:
        """Those that two texts share, in the order of the first."""
        if a > b:
            return sorted(Passage(one.b, one.a) for one in self.passages(b, a))
        key, words = self._key(np.array(a), np.array(b)), self._phrases.words
        at = self._by_pair[np.searchsorted(self._pair, key) : np.searchsorted(self._pair, key, "right")]
        first, second = words.span(a), words.span(b)
        seeds = zip((self._one[at] - first.start).tolist(), (self._other[at] - second.start).tolist(), strict=True)
        found = _grown(words.code[first].tolist(), words.code[second].tolist(), sorted(seeds))
        length = words.length[first]
        shortest = min(SHORTEST_PASSAGE * WORD, length.sum() / 2)
        return sorted(one for one in found if length[one.a].sum() >= shortest)

    def _key(self, a: Ints, b: Ints) -> Ints:
        return np.asarray(a.astype(np.int64) << 32 | b)

    def _covered(self, starts: Ints, partners: Ints) -> coo_array:
        """For two texts, how much of the first lies in the phrases that it shares with the second."""
        phrases = self._phrases
        keys = np.sort(self._key(phrases.text_of[partners], starts))
        partner, start = (keys >> 32).astype(np.int32), keys.astype(np.int32)
        end = phrases.end[start]
        overlapping = np.flatnonzero(partner[1:] == partner[:-1])
        end[overlapping] = np.minimum(end[overlapping], start[overlapping + 1])
        texts = len(phrases.words.starts) - 1
        return coo_array(
            (phrases.own_before[end] - phrases.own_before[start], (phrases.text_of[start], partner)), (texts,) * 2
        )


class Passage(NamedTuple):
    """The positions of its equal words in each of two texts. Words between them were changed, added or left out."""

    a: list[int]
    b: list[int]


def _grown(a: list[int], b: list[int], seeds: list[tuple[int, int]]) -> list[Passage]:
    """Grows each seed, the place of a rare phrase in both texts, into a passage. No word is in two passages.

    Seeds at the commonest offset go first, so that a stray phrase cannot cut a long passage in two.
    """

    def follow(i: int, j: int, way: int) -> list[tuple[int, int]]:
        def equal(i: int, j: int) -> bool:
            return 0 <= i < len(a) and 0 <= j < len(b) and a[i] == b[j]

        found: list[tuple[int, int]] = []
        while True:
            for di, dj in _STEPS:
                x, y = i + way * di, j + way * dj
                # After a single changed word, one equal word will do. After more, it could be any "the".
                if equal(x, y) and (di == dj <= 2 or equal(x + way, y + way)):
                    break
            else:
                return found
            found.append((x, y))
            i, j, a[x], b[y] = x, y, -1, -2  # Taken words equal nothing.

    offsets, passages = Counter(i - j for i, j in seeds), []
    for i, j in sorted(seeds, key=lambda seed: -offsets[seed[0] - seed[1]]):
        if a[i : i + 2] == b[j : j + 2]:
            a[i], b[j] = -1, -2
            matched = [*reversed(follow(i, j, -1)), (i, j), *follow(i, j, 1)]
            passages.append(Passage([x for x, _ in matched], [y for _, y in matched]))
    return passages


def widespread_passages(writing: Writing, phrases: Phrases) -> Iterator[tuple[Ints, int, Ints]]:
    """Long passages that many learners have, such as a handout or a leaked essay.

    Each comes as its learners' rows, the text that has most of it, and the positions of its words there.
    """
    start, number = phrases.widespread, phrases.widespread_number
    words = phrases.by_text(phrases.covered(start, phrases.end[phrases.end[start]], LONG_STRETCH))[: len(writing.texts)]
    text = phrases.text_of[start]
    kept = words[text] >= WIDESPREAD_WORDS
    start, number, text = start[kept], number[kept], text[kept]
    for _ in range(MOST_WIDESPREAD):
        model = int(words.argmax())
        if words[model] < WIDESPREAD_WORDS:
            return
        own = start[text == model]
        span = phrases.words.span(model)
        inside = phrases.covered(own, phrases.end[phrases.end[own]], LONG_STRETCH)
        wanted = np.unique(number[(text == model) & inside[start]])
        held = np.isin(number, wanted)
        holders = np.flatnonzero(np.bincount(text[held], minlength=len(words)) >= len(wanted) / 3)
        words[holders] = words[model] = 0
        if len(rows := np.unique(writing.row[holders])) > phrases.few:
            yield rows, model, np.flatnonzero(inside[span])
