"""Peng (2024): ddClone, a Bayesian clustering in which only learners with close right/wrong patterns can be linked."""

from __future__ import annotations

import numpy as np
from scipy.linalg import block_diag

from collusion_edx.analysis.course.matrix import GAP
from collusion_edx.analysis.distances import AnswerDistance
from collusion_edx.analysis.groups import Components, groups_of
from collusion_edx.analysis.inputs import NO_VERDICT, Stage
from collusion_edx.analysis.survey import WHOLE_CLASS
from collusion_edx.errors import InputError, gettext_noop

from . import Clustering, PairStatistic, Scanned
from .ddcrp import CONVERGED, Links, sample
from .pear import maximise_pear

LARGEST_PART = 300


def run(scan: Scanned) -> Clustering:
    settings, learners, course_id = scan.settings, len(scan.learners), scan.matrix.course_id
    if learners > WHOLE_CLASS:
        raise InputError(
            gettext_noop("ddclone takes at most %(limit)s learners, and %(course)s has %(count)s."),
            limit=WHOLE_CLASS,
            course=course_id,
            count=learners,
        )
    answers = AnswerDistance(np.where(scan.matrix.right == NO_VERDICT, GAP, scan.matrix.right), settings.min_shared)
    matches, shared = answers.counts(slice(None), slice(None))
    misses = shared - matches
    log_prior = -misses / shared.clip(1) / settings.ddclone_decay
    log_prior[(log_prior < np.log(settings.ddclone_cutoff)) | (shared < settings.min_shared)] = -np.inf
    np.fill_diagonal(log_prior, np.log(settings.ddclone_alpha))
    np.fill_diagonal(matches, 0)  # Matching oneself says nothing about a cluster.

    # No link crosses between connected parts, so the posterior is a product over them.
    components = Components(learners)
    components.link(*np.nonzero(np.isfinite(log_prior)))
    parts = sorted(groups_of(components.root), key=len)
    largest = max(map(len, parts), default=0)
    if largest > LARGEST_PART:
        raise InputError(
            gettext_noop(
                "ddclone takes at most %(limit)s learners who are connected by close answers, "
                "and %(course)s has %(count)s."
            ),
            limit=LARGEST_PART,
            course=course_id,
            count=largest,
        )

    rng = np.random.default_rng(settings.seed)
    sizes = sorted({len(part) for part in parts})
    r_hat, sweeps, similarities = 1.0, 0, []
    for done, size in enumerate(sizes):
        scan.progress(Stage.GROUPING, sum(sizes[:done]) / sum(sizes))
        rows = np.array([part for part in parts if len(part) == size])
        cells = rows[:, :, None], rows[:, None, :]
        posterior = sample(Links(log_prior[cells], matches[cells], misses[cells]), rng)
        r_hat, sweeps = max(r_hat, posterior.r_hat), max(sweeps, posterior.sweeps)
        similarities += list(posterior.similarity())

    facts = {"r_hat": r_hat, "converged": r_hat < CONVERGED, "sweeps": sweeps, "largest_part": largest}
    if not parts:
        return Clustering([], facts)
    together = block_diag(*similarities)
    labels = maximise_pear(together, learners * (learners - 1) // 2)
    linked = np.concatenate(parts)
    place = np.zeros(learners, np.intp)
    place[linked] = np.arange(len(linked))
    statistic = PairStatistic.untested("posterior_together", lambda a, b: together[place[a], place[b]])
    return Clustering(scan.survey.tightest_first([linked[members] for members in groups_of(labels)]), facts, statistic)
