"""Finds shared text in one course, and writes down the passages."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

import numpy as np

from collusion_edx.analysis.arrays import Bools, Ints
from collusion_edx.analysis.course.matrix import LONGEST_ANSWER, AnswerMatrix
from collusion_edx.analysis.detectors.patterns.evidence import (
    MOST_SLIGHT_MATCHES,
    Basis,
    Excerpt,
    FoundPattern,
    SharedPassage,
    SlightMatch,
)
from collusion_edx.analysis.findings import unmeasured_score
from collusion_edx.analysis.groups import Teams, connected_links
from collusion_edx.analysis.settings import Settings

from .evidence import SharedAnswer, SharedText, Span, TextLink, TextOverlap, WrittenQuestion, WrittenText, name_parts
from .reach import reach_of
from .score import SLIGHT_SHARE, Match, Scorer, Weighed
from .search import widespread_passages
from .words import WORD, places_of, spellings_of

CLOSEST_SHOWN, CLOSEST_LINED_UP = 5, 20


class Detector:
    """The course must have written answers."""

    def __init__(self, matrix: AnswerMatrix, settings: Settings) -> None:
        self._learners, self._writing = matrix.learners, matrix.writing
        self._teams = Teams(matrix.learners, settings.teams)
        self._scorer = scorer = Scorer(matrix.writing, self._teams)
        strong, slight = scorer.alike()
        self._overlaps = {one.rows: TextOverlap.CASE for one in strong} | {
            one.rows: TextOverlap.SLIGHT for one in slight
        }
        cases = _connected(strong)
        self._case_of = np.arange(len(self._learners))
        for pairs in cases:
            self._case_of[[row for pair in pairs for row in pair.rows]] = pairs[0].rows[0]
        self.findings = tuple(self._finding(_rows(pairs), pairs, SLIGHT_SHARE) for pairs in cases)
        slight = [pair for pair in slight if not self._in_one_case(*pair.rows)]
        self.slight_matches = [
            *(self._shared_passage(*found) for found in widespread_passages(matrix.writing, scorer.phrases)),
            # Some will lie within a case or a larger pattern.
            *map(self._slight_match, _connected(slight)[: 2 * MOST_SLIGHT_MATCHES]),
        ]
        self.reach = reach_of(scorer)

    def compare(self, rows: Sequence[int], *, only_alike: bool = False) -> SharedText | None:
        """The answers to the questions that any two of these learners both answered, if there are any."""
        pairs = [pair for a, b in combinations(sorted(rows), 2) if (pair := self._scorer.weigh(a, b)).matches]
        pairs = [pair for pair in pairs if pair.rows in self._overlaps or not only_alike]
        pairs.sort(key=lambda pair: -pair.words)
        return self._finding(list(rows), pairs, SLIGHT_SHARE if only_alike else 0) if pairs else None

    def _in_one_case(self, a: Ints | int, b: Ints | int) -> Bools:
        return np.asarray(self._case_of[a] == self._case_of[b])

    @cached_property
    def _closest(self) -> list[Weighed]:
        scorer = self._scorer
        others = np.flatnonzero(~self._in_one_case(scorer.a, scorer.b))[:CLOSEST_LINED_UP]
        return sorted(map(scorer.weigh, scorer.a[others].tolist(), scorer.b[others].tolist()), key=lambda p: -p.words)

    def _finding(self, rows: list[int], pairs: list[Weighed], least_share: float) -> SharedText:
        writing = self._writing
        kept = [[match for match in pair.matches if match.share >= least_share] for pair in pairs]
        texts = sorted({text for matches in kept for match in matches for text in match.texts})
        questions = np.unique(writing.question[texts]).tolist()
        places = {text: np.array(places_of(writing.texts[text]), np.intp).reshape(-1, 2) for text in texts}

        def answer(match: Match) -> SharedAnswer:
            in_a, in_b = (tuple(self._shared_spans(match, side, places[match.texts[side]])) for side in (0, 1))
            question, words = questions.index(writing.question[match.texts[0]]), round(match.words)
            longest, others = round(match.sizes.max(initial=0)), len(self._scorer.also_in(match) - set(rows))
            return SharedAnswer(question, words, len(match.sizes), longest, in_a, in_b, others)

        def text(number: int) -> WrittenText:
            phrases, time = self._scorer.phrases, float(writing.time[number])
            return WrittenText(
                member=rows.index(writing.row[number]),
                question=questions.index(writing.question[number]),
                text=writing.texts[number],
                words=round(phrases.text_lengths[number] / WORD),
                time=None if math.isnan(time) else time,
                common=tuple(_spans(np.flatnonzero(phrases.common[phrases.words.span(number)]), places[number])),
            )

        links = tuple(
            TextLink(
                a=rows.index(pair.rows[0]),
                b=rows.index(pair.rows[1]),
                score=unmeasured_score(pair.strength),
                overlap=self._overlap(*pair.rows),
                questions=len(pair.matches),
                words=pair.words,
                answers=tuple(map(answer, matches)),
            )
            for pair, matches in zip(pairs, kept, strict=True)
        )
        others = [pair.words for pair in self._closest if not set(pair.rows) <= set(rows)]
        return SharedText(
            members=tuple(self._learners[row] for row in rows),
            scores=tuple(
                max((one.score for one in links if at in (one.a, one.b)), default=0) for at in range(len(rows))
            ),
            questions=tuple(map(self._question, questions)),
            texts=tuple(map(text, texts)),
            links=links,
            writers=self._scorer.learners,
            closest=tuple(others[:CLOSEST_SHOWN]),
        )

    def _overlap(self, a: int, b: int) -> TextOverlap:
        in_a_team = self._teams.together(np.array([a]), np.array([b]))[0]
        return TextOverlap.TEAM if in_a_team else self._overlaps.get((a, b), TextOverlap.USUAL)

    def _question(self, number: int) -> WrittenQuestion:
        writing, item = self._writing, self._writing.questions[number]
        writers, known = int(self._scorer.writers[number]), bool(writing.prompts.get(item.key))
        return WrittenQuestion(item.key, item.title, writing.exams[item.exam], writers, known)

    def _shared_spans(self, match: Match, side: int, places: Ints) -> list[Span]:
        spans = (span for n, one in enumerate(match.passages, 1) for span in _spans(np.array(one[side]), places, n))
        return sorted(spans, key=lambda span: span.start)

    def _slight_match(self, pairs: list[Weighed]) -> FoundPattern:
        """It shows the longest passage in each question."""
        longest: dict[int, Match] = {}
        for match in (match for pair in pairs for match in pair.matches if match.share >= SLIGHT_SHARE):
            question = int(self._writing.question[match.texts[0]])
            longest[question] = max(match, longest.get(question, match), key=lambda one: one.words)
        rows, exams = np.sort(_rows(pairs)), self._writing.exams_of(np.array(list(longest)))
        passages = tuple(
            self._excerpt(rows, match.texts[0], np.array(match.passages[int(match.sizes.argmax())].a), match.words)
            for _, match in sorted(longest.items())
        )
        return FoundPattern(rows, SlightMatch(len(rows), exams, None, None, Basis.SHARED_TEXT, (), passages=passages))

    def _shared_passage(self, rows: Ints, text: int, positions: Ints) -> FoundPattern:
        words, exams = self._scorer.phrases.words, self._writing.exams_of(self._writing.question[[text]])
        excerpt = self._excerpt(rows, text, positions, words.length[words.span(text)][positions].sum() / WORD)
        return FoundPattern(rows, SharedPassage(len(rows), exams, None, None, (excerpt,)))

    def _excerpt(self, rows: Ints, text: int, positions: Ints, words: float) -> Excerpt:
        """Only the words at these positions, without a signature: a pattern names nobody."""
        whole, question = self._writing.texts[text], self._question(int(self._writing.question[text]))
        names = {part for row in rows.tolist() for part in name_parts(self._learners[row].username)}
        positions = positions[[word not in names for word in np.array(spellings_of(whole))[positions]]]
        pieces = (whole[span.start : span.end] for span in _spans(positions, np.array(places_of(whole))))
        shown = " ".join(" \N{HORIZONTAL ELLIPSIS} ".join(pieces).split())
        shown = shown if len(shown) <= LONGEST_ANSWER else shown[: LONGEST_ANSWER - 1] + "\N{HORIZONTAL ELLIPSIS}"
        exam = question.exam.title or question.exam.key
        return Excerpt(question.key, question.title, exam, shown, round(words), question.writers)


def _connected(pairs: list[Weighed]) -> list[list[Weighed]]:
    parts = connected_links(np.array([pair.rows for pair in pairs], np.intp).reshape(-1, 2))
    return [[pairs[at] for at in part.tolist()] for part in parts]


def _rows(pairs: list[Weighed]) -> list[int]:
    return list(dict.fromkeys(row for pair in pairs for row in pair.rows))


def _spans(positions: Ints, places: Ints, passage: int = 0) -> Iterator[Span]:
    """One for each stretch of neighbouring words. `places` has the start and end of every word of the text."""
    breaks = np.diff(positions, prepend=-2, append=-2) != 1
    starts, ends = places[positions[breaks[:-1]], 0], places[positions[breaks[1:]], 1]
    return (Span(start, end, passage) for start, end in zip(starts.tolist(), ends.tolist(), strict=True))
