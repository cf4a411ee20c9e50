"""Holds a pair's shared words against those of the class's other pairs. The result is a ratio, and no probability.

What is usual is measured in each class. The constants were chosen on trials.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.course.writing import Writing
from collusion_edx.analysis.groups import Teams

from .evidence import FEWEST_WORDS
from .model import FEW, Phrases
from .search import Overlaps, Passage
from .words import WORD, spellings_of

FEWEST_WRITERS = 5  # Of a question. Fewer cannot show what the whole class was given.
SMALL_CLASS = 12  # With so many writers a case needs twice the words: a source may reach just two of them by chance.
# An answer counts if the passages make this much of one of the two texts, apart from what is common.
CASE_SHARE, SLIGHT_SHARE = 0.25, 0.2
SLIGHT = 0.75  # Of the words that a case needs in a large class.
NEARLY_WHOLE = 0.7  # The share that is needed where a quarter of the class is alike, as with a template.

# A passage that two could have taken from a book, each alone, is one coincidence however long it is. Such are the
# passages that are the same word for word, and all those of an answer that is as short as a definition.
QUOTABLE_WORDS = 15  # What one counts for, at most.
WORD_FOR_WORD = 0.95
DEFINITION_WORDS = 70
# Unless they are too much to be quotations: their words, times the share of the two texts that they make.
TOO_MUCH_TO_QUOTE = 100

FEWEST_SHORT_ANSWERS = 5, 8  # A case needs a third of those that both gave, within these limits.
BEYOND_RECITING = 3  # Times the words of a case, where three learners share short answers.
SENTENCE = 12  # Words.


@dataclass(frozen=True)
class Match:
    """Two learners' answers to one question, lined up. `texts` are positions in the course's writing."""

    texts: tuple[int, int]
    passages: list[Passage]  # Without their common words.
    sizes: Floats  # Each passage's words.
    share: float
    short: bool
    counted: float  # Words, after the allowance for quotations.
    rare: float  # Words in rare phrases: the measure by which the whole class is known.

    @property
    def words(self) -> float:
        return float(self.sizes.sum())


@dataclass(frozen=True)
class Weighed:
    rows: tuple[int, int]
    matches: list[Match]
    strength: float  # From 1 up, it is enough for a case.
    likeness: float  # From 1 up, for a slight match.

    @property
    def words(self) -> int:
        return sum(round(match.words) for match in self.matches)


class Scorer:
    """`a` and `b` have each pair of learners with a rare phrase in common, the closest first, but no teammates."""

    def __init__(self, writing: Writing, teams: Teams) -> None:
        self.writing, self.phrases = writing, Phrases(writing)
        self._overlaps = overlaps = Overlaps(writing, self.phrases)
        self._own_words = self.phrases.by_text(~self.phrases.common)
        self.writers, self.learners = np.bincount(writing.question), len(np.unique(writing.row))

        apart = ~teams.together(writing.row[overlaps.a], writing.row[overlaps.b])
        a, b, words = overlaps.a[apart], overlaps.b[apart], overlaps.words[apart]
        question, size = writing.question[a], int(writing.row.max()) + 1
        pairs, pair = np.unique(writing.row[a].astype(np.int64) * size + writing.row[b], return_inverse=True)
        rare = np.bincount(pair, words, len(pairs)).astype(float)
        # Over all questions, and in each: the words that are beyond the class's own pairs, and that a case needs.
        self._bar = _bar(pairs // size, pairs % size, rare, self.learners)
        each = (np.flatnonzero(question == at) for at in range(len(self.writers)))
        self._bars = np.array([_bar(a[at], b[at], words[at], n) for at, n in zip(each, self.writers, strict=True)])
        self.needed = max(self._bar, FEWEST_WORDS * (1 + SMALL_CLASS / self.learners))
        self.needed_in = np.maximum(self._bars, FEWEST_WORDS * (1 + SMALL_CLASS / self.writers))

        # Few pairs need lining up. That finds more words than the rare phrases hold, but hardly twice as many.
        much = 2 * words >= SLIGHT_SHARE * np.minimum(self._own_words[a], self._own_words[b])
        near = np.bincount(pair, words * much, len(pairs)) >= SLIGHT * max(self._bar, FEWEST_WORDS / 2)
        near[pair[much & (words >= SLIGHT * self._bars.clip(FEWEST_WORDS / 2)[question])]] = True
        order = np.argsort(-rare, kind="stable")
        self.a, self.b = np.divmod(pairs[order], size)
        self._near = near[order]

    def alike(self) -> tuple[list[Weighed], list[Weighed]]:
        """The pairs that make a case, and those that are a slight match. The strongest come first."""
        weighed = map(self.weigh, self.a[self._near].tolist(), self.b[self._near].tolist())
        pairs = sorted((one for one in weighed if one.likeness >= 1), key=lambda one: (-one.strength, -one.likeness))
        of_row = defaultdict(list)
        for pair in pairs:
            for row in pair.rows:
                of_row[row].append(pair)
        strong, slight = list[Weighed](), list[Weighed]()
        for pair in pairs:
            near = (one for row in pair.rows for one in of_row[row] if 3 * one.words >= pair.words)
            crowd = len({row for one in near for row in one.rows})
            (strong if pair.strength >= 1 and self._stands_out(pair, crowd) else slight).append(pair)
        return strong, slight

    def _stands_out(self, pair: Weighed, crowd: int) -> bool:
        """`crowd` counts the two and all who are about as like either: each may have other parts of one source."""
        alike = [match for match in pair.matches if match.share >= CASE_SHARE]
        if long := [match.share for match in alike if not match.short]:
            return crowd <= FEW and (crowd <= max(2, self.learners / 4) or max(long) >= NEARLY_WHOLE)
        # Short answers are learnt by heart. If a classmate has several of them too, that is the likelier cause.
        others = Counter(row for match in alike for row in self.also_in(match))
        if crowd > 2 or max(others.values(), default=0) > max(1, len(alike) / 4):
            return crowd < FEW and pair.strength >= BEYOND_RECITING
        return len(alike) >= float(np.clip(len(pair.matches) / 3, *FEWEST_SHORT_ANSWERS))

    def weigh(self, a: int, b: int) -> Weighed:
        theirs = self._texts_of(b)
        matches = {at: self._match(text, theirs[at]) for at, text in self._texts_of(a).items() if at in theirs}

        def ratio(kept: list[int], words: Callable[[Match], float], needed_in: Floats, needed: float) -> float:
            """One answer may be enough, or all of them together."""
            count, rare = np.array([(words(matches[at]), matches[at].rare) for at in kept]).reshape(-1, 2).T
            each = np.minimum(count / needed_in[kept], rare / self._bars[kept])
            return float(each.max(initial=min(count.sum() / needed, rare.sum() / self._bar)))

        judged = [at for at, one in matches.items() if one.share >= CASE_SHARE and self.writers[at] >= FEWEST_WRITERS]
        strength = ratio(judged, lambda one: one.counted, self.needed_in, self.needed)
        likeness = ratio(
            [at for at, one in matches.items() if one.share >= SLIGHT_SHARE],
            lambda one: one.counted if one.short else one.words,
            self._bars.clip(FEWEST_WORDS),
            max(self._bar, FEWEST_WORDS),
        )
        return Weighed((a, b), list(matches.values()), strength, likeness / SLIGHT)

    def also_in(self, match: Match) -> set[int]:
        """The learners who share a sentence's worth with both texts."""
        a, b = (self._overlaps.sharing(text, SENTENCE) for text in match.texts)
        return set(self.writing.row[list(a & b)].tolist())

    def _texts_of(self, row: int) -> dict[int, int]:
        """By question."""
        texts = range(*np.searchsorted(self.writing.row, [row, row + 1]))
        return {int(self.writing.question[text]): text for text in texts}

    def _match(self, a: int, b: int) -> Match:
        phrases, own = self.phrases, self._own_words[[a, b]]
        short = bool(phrases.text_lengths[[a, b]].min() <= DEFINITION_WORDS * WORD)
        common = phrases.common[phrases.words.span(a)], phrases.common[phrases.words.span(b)]
        found = []
        for whole in self._overlaps.passages(a, b):
            if (kept := ~(common[0][whole.a] | common[1][whole.b])).any():
                found.append((whole, Passage(*(np.array(side)[kept].tolist() for side in whole))))
        sizes = np.array([phrases.words.length[phrases.words.span(a)][one.a].sum() / WORD for _, one in found])
        words = counted = float(sizes.sum())
        if 2 * words * words < TOO_MUCH_TO_QUOTE * own.sum():
            long = np.flatnonzero(sizes > QUOTABLE_WORDS).tolist()
            spelt = [spellings_of(self.writing.texts[text]) for text in (a, b) if long]
            for at in long:
                if short or _word_for_word(found[at][0], *spelt):
                    counted -= sizes[at] - QUOTABLE_WORDS
        share, rare = words / max(own.min(), 1), self._overlaps.between(a, b) if found else 0
        return Match((a, b), [one for _, one in found], sizes, share, short, counted, rare)


def _word_for_word(passage: Passage, a: list[str], b: list[str]) -> bool:
    same = sum(a[i] == b[j] for i, j in zip(*passage, strict=True))
    return same >= WORD_FOR_WORD * (1 + max(side[-1] - side[0] for side in passage))


def _bar(a: Ints, b: Ints, words: Floats, writers: int) -> float:
    """The rare words that no honest pair of this class should reach, given those of each pair that has any.

    What is usual is what the median writer shares with their second closest classmate. So it stands if everyone
    copied from one other, or if nearly half of the class are in larger groups. The closest honest pair lies further
    above it in a larger class, as the logarithm does.
    """
    row, words = np.r_[a, b], np.r_[words, words]
    closest, second = np.zeros((2, max(int(row.max(initial=0)) + 1, writers)))
    np.maximum.at(closest, row, words)
    is_closest = words == closest[row]
    np.maximum.at(second, row, np.where(is_closest & (np.bincount(row, is_closest)[row] == 1), 0, words))
    usual = np.sort(second)[-(writers // 2) - 1]
    return float(max(usual, 1) * (2 + math.log(writers) / 2))
