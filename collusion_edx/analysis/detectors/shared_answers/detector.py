"""Runs the detector's steps in order."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from collusion_edx.analysis.course.matrix import AnswerMatrix
from collusion_edx.analysis.detectors.patterns.evidence import MOST_SLIGHT_MATCHES, Basis, FoundPattern
from collusion_edx.analysis.detectors.patterns.reasons import slight_match
from collusion_edx.analysis.findings import Reach, Remedy, Unjudged
from collusion_edx.analysis.groups import Teams
from collusion_edx.analysis.resources import Batch
from collusion_edx.analysis.settings import Settings

from .evidence import Likeness, SharedAnswers, spanning
from .reasons import AllPairs, Reasons
from .search import LinkedGroup, Linker, Links, Weighing, linked_groups
from .traces import TRACES_SHARE, Tracer, may_hold_traces

# Chosen on trials: the least to which the model can be fitted.
LEAST_ANSWERS, LEAST_LEARNERS = 5, 8


class Detector:
    """Finds learners who share errors that neither chance nor a common outside cause explains.

    It fits a model of learners who work alone (model.py), bounds every pair's evidence (screen.py), tests the pairs
    that remain (score.py, pace.py, company.py), gathers the links into groups (search.py) and writes out their
    evidence (reasons.py). Typed numbers and variants get a second test (traces.py).
    docs/method/shared-answers.md gives the argument.

    Parameters
    ----------
    matrix : AnswerMatrix
        The course. Only `firsts` and `retries` are weighed.
    settings : Settings
        For `false_alarm_rate`, `teams` and `seed`.
    progress : callable
        Is told the share of the pairs that is done.

    Attributes
    ----------
    groups : list of LinkedGroup
        Strongest first.
    findings : list of SharedAnswers
        The evidence of each group.
    slight_matches : list of FoundPattern
        Learners whose shared errors lie beyond chance, but short of a case. Strongest first.
    reach : Reach
        The share of planted pairs that would be found with no help from time.
    judged : int
        The learners whom an identical sheet would have exposed. `unjudged` counts the others, by reason.

    References
    ----------
    .. [1] R. Wang and A. Ramdas (2022), "False discovery rate control with e-values", arXiv:2009.02824.
    """

    def __init__(
        self, matrix: AnswerMatrix, settings: Settings, progress: Callable[[float], None] = lambda done: None
    ) -> None:
        self._matrix = matrix
        self._judged = np.flatnonzero(np.diff(matrix.firsts.starts) >= LEAST_ANSWERS)
        self._teams, self._linker, tracer = Teams(matrix.learners, settings.teams), None, None
        if len(self._judged) >= LEAST_LEARNERS:
            typed = [matrix.typed] if matrix.typed and may_hold_traces(matrix.typed) else []
            tracing = Batch(partial(Tracer, matrix, one, self._judged, self._teams, settings) for one in typed)
            self._linker = Linker(matrix, settings, self._judged, 1 - TRACES_SHARE if typed else 1)
            tracer = next(iter(tracing.results()), None)
        # The statistics of any two rows. As a method it would make a cycle, which keeps the model's memory.
        self.weigh = partial(_weigh, self._linker, tracer)
        unjudged = {Unjudged.TOO_FEW_ANSWERS: len(matrix.learners) - len(self._judged)}
        self.slight_matches: list[FoundPattern] = []
        self.groups: list[LinkedGroup] = []
        if self._linker is None:
            unjudged[Unjudged.CLASS_TOO_SMALL] = len(self._judged)
            remedy = Remedy.MORE_QUESTIONS if len(matrix.learners) >= LEAST_LEARNERS else Remedy.MORE_LEARNERS
            self.reach = Reach(0.0, 0.0, False, (remedy,))
        else:
            links, slight = self._linker.links(progress)
            links = links.joined(*tracer.links()) if tracer else links
            self.groups = linked_groups(links, self._linker.alike)
            self.reach = self._linker.planting.reach(self._linker.test, tracer.reach() if tracer else (0, 0))
            parts = slight.connected()[: 2 * MOST_SLIGHT_MATCHES]  # Some will lie within a case or a larger pattern.
            self.slight_matches = [_slight_match(matrix, self._linker, part) for part in parts]
            unnamed = np.setdiff1d(self._judged, links.pairs)
            unjudged[Unjudged.TOO_FEW_ERRORS] = int(self._linker.undetectable()[unnamed].sum())
        self.judged = len(matrix.learners) - sum(unjudged.values())
        self.unjudged = {reason: count for reason, count in unjudged.items() if count}
        self.findings = [self._reasons.case(group) for group in self.groups]

    def compare(self, *rows: int) -> SharedAnswers:
        """Every two of these rows, held to the same bar as any pair, since staff may have picked the closest of all."""
        return self._reasons.compare(rows)

    @cached_property
    def _reasons(self) -> Reasons:
        all_pairs = AllPairs(self._linker.honest, self._judged) if self._linker else None
        return Reasons(self._matrix, self._teams, self.weigh, len(self._judged), all_pairs)


def _slight_match(matrix: AnswerMatrix, linker: Linker, links: Links) -> FoundPattern:
    errors, kept_step = linker.shared_errors(links.only(np.array(spanning(links.pairs.tolist()))))
    return slight_match(matrix, np.unique(links.pairs), Basis.SHARED_ANSWERS, errors, kept_step=kept_step)


def _weigh(linker: Linker | None, tracer: Tracer | None, a: int, b: int) -> Weighing:
    if linker is None:
        return Weighing((a, b), Likeness.CLASS_TOO_SMALL)
    errors = linker.weigh(a, b)
    if not (tracer and (traced := tracer.weigh(a, b))):
        return errors
    if errors.likeness is Likeness.LINKED:
        weights = {**errors.weights, **{column: traced.weights[column] for column in traced.traces}}
        return errors._replace(score=max(errors.score, traced.score), weights=weights, traced=traced)
    return Weighing(
        rows=(a, b),
        likeness=Likeness.LINKED,
        score=traced.score,
        weights=traced.weights,
        kept_step=errors.kept_step,
        steps=errors.steps,
        closer_pairs=errors.closer_pairs,
        traced=traced,
        only_traced=True,
    )
