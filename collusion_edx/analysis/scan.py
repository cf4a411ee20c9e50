"""One course's analysis, for the tab, the command and Python. Each piece is computed when first needed, and once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from collusion_edx.errors import InputError, gettext_noop

from .arrays import Ints
from .cases import Case, Verdict, cases_of
from .course.graded import GradedFirsts
from .course.layout import build_matrix
from .detectors import Detector
from .detectors.passed_on import detector as passed_on
from .detectors.patterns.detector import find_patterns, unexplained
from .detectors.patterns.evidence import Basis, FoundPattern, basis_of
from .detectors.patterns.reasons import as_raised
from .detectors.raised import Raised
from .detectors.shared_answers import detector as shared_answers
from .detectors.shared_text.evidence import SharedText
from .findings import CaseKind
from .groups import Teams
from .inputs import Attempts, Learner, Stage
from .published import DEFAULT, PATTERNS, check_method
from .published.distances import Matrices
from .published.figures import method_heatmap, overview, rule_counts
from .published.survey import WHOLE_CLASS, Clustering, Survey
from .questions.review import review_questions
from .resources import spare_threads
from .results import (
    Closeness,
    CourseResult,
    Distances,
    Group,
    LeftOut,
    MeasuredPairs,
    MethodResult,
    Overview,
    exam_summaries,
)
from .settings import Settings

if TYPE_CHECKING:
    from .detectors.shared_text import detector as shared_text

Progress = Callable[[Stage, float], None]  # A stage, and the share of it that is done.

MOST_PAIRS = 2_000_000
MOST_COMPARED = 6  # Learners whose texts are all lined up with one another.


class Scan:
    """Raises InputError for a course past the limits."""

    def __init__(self, attempts: Attempts, settings: Settings, progress: Progress | None = None) -> None:
        self.settings = settings
        self.progress: Progress = progress or (lambda stage, done: None)
        self.progress(Stage.FITTING, 0)
        self.matrix = build_matrix(attempts, settings)
        self._left_out = LeftOut.of(attempts, settings)
        self._clusterings: dict[str, Clustering] = {}

    @property
    def learners(self) -> tuple[Learner, ...]:
        return self.matrix.learners

    @spare_threads()
    def result(self, *, distances: bool = True, figures: bool = True) -> CourseResult:
        """The distances and the figures share a second pass over all pairs."""
        if distances or figures:
            _ = self.survey.rule  # It runs while the verdict's model is fitted, which takes only one thread.
        if figures:
            _ = self.survey.sampling
        return CourseResult(
            course_id=self.matrix.course_id,
            settings=self.settings,
            learners=len(self.learners),
            questions=len(self.matrix.questions) + len(self.matrix.writing.questions),
            attempts=self.matrix.attempts,
            lost_firsts=self.matrix.lost_firsts,
            exams=exam_summaries(self.matrix),
            verdict=self.verdict,
            left_out=self._left_out,
            distances=self.distances if distances or figures else None,
            overview=self.overview() if figures else None,
            patterns=tuple(found.pattern for found in self.patterns),
            review=review_questions(self._graded, self.patterns),
        )

    def matrices(self) -> Matrices | None:
        if len(self.learners) > WHOLE_CLASS:
            return None
        return Matrices.of(self.learners, self.survey.answers, self.survey.times)

    def method(self, name: str, *, figures: bool = True) -> MethodResult:
        groups, statistics, *_ = self._clustering(name)
        heatmap = method_heatmap(self.survey, groups) if figures else None
        return MethodResult(name, tuple(map(self.survey.describe, groups)), dict(statistics), heatmap)

    def method_pairs(self, name: str) -> MeasuredPairs:
        groups, _, statistic_name, measure = self._clustering(name)
        sizes = [len(members) * (len(members) - 1) // 2 for members in groups]
        if sum(sizes) > MOST_PAIRS:
            raise InputError(f"The groups of {name} hold {sum(sizes):,} pairs. At most {MOST_PAIRS:,} can be listed.")
        within = (members[np.array(np.triu_indices(len(members), 1))] for members in groups)
        a, b = np.concatenate([np.empty((2, 0), np.intp), *within], axis=1)
        return MeasuredPairs(np.repeat(np.arange(len(groups)), sizes), a, b, statistic_name, *measure(a, b))

    def compare(self, *names: str) -> Case:
        """A few learners in this order, each given by key or by username."""
        rows = {learner.username: row for row, learner in enumerate(self.learners)} | self._row_of_key
        for name in names:
            if name not in rows:
                raise InputError(gettext_noop("%(name)s has no answers in the exams that this scan covers."), name=name)
        if not 1 < len({rows[name] for name in names}) == len(names):
            raise InputError(gettext_noop("A comparison needs two or more learners, each named once."))
        chosen = [rows[name] for name in names]
        texts = self._shared_text.compare(chosen) if self._shared_text else None
        if texts and not len(self.matrix.firsts.of(np.array(chosen))):
            return Case.of([texts])
        return Case.of([self._shared_answers.compare(*chosen), *([texts] if texts else [])])

    def patterns_as_raised(self) -> list[Raised]:
        return [as_raised(self.matrix, found) for found in self.patterns]

    def patterns_texts(self) -> dict[int, SharedText]:
        """By position among the patterns, the texts behind each slight match of written answers."""
        found = (
            (at, self._shared_text.compare(one.rows.tolist(), only_alike=True))
            for at, one in enumerate(self.patterns)
            if self._shared_text and basis_of(one.pattern) is Basis.SHARED_TEXT and len(one.rows) <= MOST_COMPARED
        )
        return {at: texts for at, texts in found if texts}

    def describe(self, learners: Iterable[Learner]) -> Group:
        return self.survey.describe(self.rows(learners))

    def rows(self, learners: Iterable[Learner]) -> Ints:
        return np.array(sorted(self._row_of_key[learner.key] for learner in learners), np.intp)

    @cached_property
    def verdict(self) -> Verdict:
        shared, detectors = self._shared_answers, self._detectors
        return Verdict(
            cases=cases_of(finding for detector in detectors.values() for finding in detector.findings),
            reaches={kind: detector.reach for kind, detector in detectors.items()},
            judged=shared.judged,
            unjudged=shared.unjudged,
        )

    @cached_property
    def patterns(self) -> list[FoundPattern]:
        """Sheets and habits, the largest first, and then each detector's slight matches."""
        known = [*(self.rows(case.members) for case in self.verdict.cases), *self._teams]
        found = find_patterns(self._graded, known)
        for detector in self._detectors.values():
            found += unexplained(detector.slight_matches, known, found)
        return found

    @cached_property
    def _detectors(self) -> dict[CaseKind, Detector]:
        sharing = [self.rows(finding.members) for finding in self._shared_answers.findings]
        detectors: dict[CaseKind, Detector] = {
            CaseKind.SHARED_ANSWERS: self._shared_answers,
            CaseKind.PASSED_ON: passed_on.Detector(self.matrix, self.settings, sharing),
        }
        return detectors | ({CaseKind.SHARED_TEXT: self._shared_text} if self._shared_text else {})

    @cached_property
    def _shared_text(self) -> shared_text.Detector | None:
        if not self.matrix.writing.texts:
            return None
        from .detectors.shared_text import detector  # Other courses need not compile its patterns.

        return detector.Detector(self.matrix, self.settings)

    @cached_property
    def _graded(self) -> GradedFirsts:
        return GradedFirsts(self.matrix)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.matrix, self.settings, self.progress)

    @cached_property
    def distances(self) -> Distances:
        cases = [self.rows(case.members) for case in self.verdict.cases]
        means = (Closeness(group.similarity, group.seconds_apart) for group in map(self.survey.describe, cases))
        return Distances(rule_counts(self.survey, cases, self._teams), tuple(means))

    @cached_property
    def _teams(self) -> list[Ints]:
        return Teams(self.learners, self.settings.teams).rows

    @cached_property
    @spare_threads()
    def _shared_answers(self) -> shared_answers.Detector:
        return shared_answers.Detector(
            self.matrix, self.settings, lambda done: self.progress(Stage.COMPARING, 0.8 * done)
        )

    @cached_property
    def _row_of_key(self) -> dict[str, int]:
        return {learner.key: row for row, learner in enumerate(self.learners)}

    def overview(self) -> Overview:
        # Both passes over all pairs come first, so that progress never moves back.
        cases, _ = self.verdict.cases, self.survey.matched
        self.progress(Stage.GROUPING, 0)
        pairs = np.array([self._strongest_pair(case) for case in cases], np.intp).reshape(-1, 2)
        figures = overview(self.survey, [self.rows(case.members) for case in cases], pairs)
        self.progress(Stage.GROUPING, 1)
        return figures

    def _strongest_pair(self, case: Case) -> Ints:
        member = case.scores.index(case.score)
        counted = case.tally(member)
        return self.rows([case.members[member], case.members[counted[1].partner if counted else member - 1]])

    def _clustering(self, name: str) -> Clustering:
        """Without the groups that lie within an allowed team."""
        check_method(name)
        if name == PATTERNS:
            return self.survey.by_distance([found.rows for found in self.patterns])
        if name not in self._clusterings:
            from .published.methods import RUNNERS  # The default scan needs none of their libraries.

            if name == DEFAULT:
                cases = [self.rows(case.members) for case in self.verdict.cases]
                found = self.survey.by_distance(cases, judged=self.verdict.judged)
            else:
                found = RUNNERS[name](self.survey)
            teams = [set(team.tolist()) for team in self._teams]
            groups = [group for group in found.groups if not any(team.issuperset(group.tolist()) for team in teams)]
            self._clusterings[name] = found._replace(groups=groups)
        return self._clusterings[name]
