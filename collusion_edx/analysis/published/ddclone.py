"""Peng (2024): ddClone, a Bayesian clustering in which only learners with close right/wrong patterns can be linked.

It is Gibbs sampling of a distance-dependent Chinese restaurant process with a beta-binomial likelihood.

Every learner links to one source, perhaps themselves, and linked learners form a cluster. A link's matches are
binomial, with one chance per cluster under a uniform prior, which is integrated out. Each link's likelihood is taken
relative to that of a link alone in its cluster, so that links over different numbers of questions can be compared.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.linalg import block_diag
from scipy.spatial.distance import squareform
from scipy.special import betaln

from collusion_edx.analysis.arrays import Floats, Ints
from collusion_edx.analysis.course.matrix import GAP
from collusion_edx.analysis.groups import Components, groups_of
from collusion_edx.analysis.inputs import NO_MARK, Stage
from collusion_edx.errors import InputError, gettext_noop

from .distances import AnswerDistance
from .survey import WHOLE_CLASS, Clustering, Survey, untested

# All chosen, and not derived.
LARGEST_PART = 300  # Learners connected by close answers. The time grows fast with this.
CHAINS = 4
FIRST_SWEEPS = 400
MOST_SWEEPS = 1_600
CONVERGED = 1.1  # The customary limit for Gelman and Rubin's R-hat.
MOST_R_HAT = 100.0  # Stands in for infinity, which JSON lacks.


def run(survey: Survey) -> Clustering:
    settings, learners, course_id = survey.settings, len(survey.answers), survey.matrix.course_id
    if learners > WHOLE_CLASS:
        raise InputError(
            gettext_noop("ddclone takes at most %(limit)s learners, and %(course)s has %(count)s."),
            limit=WHOLE_CLASS,
            course=course_id,
            count=learners,
        )
    answers = AnswerDistance(np.where(survey.matrix.right == NO_MARK, GAP, survey.matrix.right), settings.min_shared)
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
        survey.progress(Stage.GROUPING, sum(sizes[:done]) / sum(sizes))
        rows = np.array([part for part in parts if len(part) == size])
        cells = rows[:, :, None], rows[:, None, :]
        posterior = sample(LinkTables(log_prior[cells], matches[cells], misses[cells]), rng)
        r_hat, sweeps = max(r_hat, posterior.r_hat), max(sweeps, posterior.sweeps)
        similarities += list(posterior.similarity())

    statistics = {"r_hat": r_hat, "converged": r_hat < CONVERGED, "sweeps": sweeps, "largest_part": largest}
    if not parts:
        return survey.by_distance([], **statistics)
    together = block_diag(*similarities)
    labels = maximise_pear(together, learners * (learners - 1) // 2)
    linked = np.concatenate(parts)
    place = np.zeros(learners, np.intp)
    place[linked] = np.arange(len(linked))
    groups = survey.tightest_first([linked[members] for members in groups_of(labels)])
    return Clustering(groups, statistics, "posterior_together", untested(lambda a, b: together[place[a], place[b]]))


class LinkTables(NamedTuple):
    """Independent problems of one size. Each array is (problems, learners, sources)."""

    log_prior: Floats  # Minus infinity where the cut-off forbids the link.
    matches: Ints
    misses: Ints


class Posterior(NamedTuple):
    labels: Ints  # (draws, problems, chains, learners): equal within a cluster.
    r_hat: float
    sweeps: int

    def similarity(self) -> Floats:
        """For each problem, the share of draws in which two learners are in one cluster."""
        together = sum((draw[..., None] == draw[..., None, :]).mean(1) for draw in self.labels)
        return np.asarray(together / len(self.labels))


def sample(links: LinkTables, rng: np.random.Generator) -> Posterior:
    """Doubles the run until the chains agree, or MOST_SWEEPS is reached. The first half is burn-in."""
    chains = Chains(links, rng)
    sweeps = FIRST_SWEEPS // 2
    for _ in range(sweeps):
        chains.sweep()
    while True:
        labels, monitored = map(np.array, zip(*(chains.sweep() for _ in range(sweeps)), strict=True))
        sweeps *= 2
        worst = float(r_hat(monitored).max())
        if worst < CONVERGED or sweeps >= MOST_SWEEPS:
            return Posterior(labels, worst, sweeps)


def r_hat(draws: Floats) -> Floats:
    """Gelman and Rubin's ratio over the halves of chains. Draws run along the first axis, chains along the last."""
    halves = np.concatenate(np.split(draws, 2), axis=-1)
    within = halves.var(0, ddof=1).mean(-1)
    pooled = within * (1 - 1 / len(halves)) + halves.mean(0).var(-1, ddof=1)
    # The small term makes chains that all stay in one and the same state agree.
    return np.asarray(np.sqrt((pooled + 1e-9) / (within + 1e-9)).clip(max=MOST_R_HAT))


class Chains:
    """All chains of all problems, stepping together from singletons. The state has one entry per chain and learner."""

    def __init__(self, links: LinkTables, rng: np.random.Generator) -> None:
        problems, self.size, _ = links.matches.shape
        self.shape = problems, CHAINS, self.size
        self.rng = rng
        self.nodes = np.arange(problems * CHAINS * self.size).reshape(-1, self.size)

        log_alone = betaln(links.matches + 1, links.misses + 1)
        terms = np.array([links.log_prior - log_alone, links.matches, links.misses]).repeat(CHAINS, axis=1)
        allowed = [np.flatnonzero(row) for row in np.isfinite(links.log_prior).any(0)]
        self.choices = [(self.nodes[:, sources], terms[:, :, i, sources]) for i, sources in enumerate(allowed)]

        self.source = self.nodes.flatten()
        self.label = self.nodes.flatten()  # Always a learner on the cluster's one cycle of links.
        self.terms = np.diagonal(terms, axis1=2, axis2=3).reshape(3, -1).copy()  # Those of the current links.

    def sweep(self) -> tuple[Ints, Floats]:
        """Redraws every link. Returns the labels, and each chain's log posterior and number of clusters."""
        for learner in range(self.size):
            self._redraw(learner)
        matches, misses = self._cluster_totals()
        log_posterior = self.terms[0] + betaln(matches + 1, misses + 1)
        monitored = np.array([log_posterior, self.label == self.nodes.ravel()])
        return self.label.reshape(self.shape).copy(), monitored.reshape(2, *self.shape).sum(-1)

    def _redraw(self, learner: int) -> None:
        own = self.nodes[:, learner]
        sources, terms = self.choices[learner]

        # Without its link, the learner heads a cluster of those whose links lead to it.
        self.source[own] = own
        self.terms[:, own] = 0
        end = self.source
        for _ in range((self.size - 1).bit_length()):
            end = end[end]
        follows = end.reshape(self.nodes.shape) == own[:, None]
        label = self.label.reshape(self.nodes.shape)
        np.copyto(label, own[:, None], where=follows)

        totals = self._cluster_totals()
        brought = totals[:, own, None]
        totals[:, own] = 0
        joined = totals[:, self.label[sources]] + 1
        log_odds = terms[0] + betaln(*(joined + brought + terms[1:])) - betaln(*joined)
        each, drawn = np.arange(len(own)), (log_odds + self.rng.gumbel(size=log_odds.shape)).argmax(1)

        self.source[own] = sources[each, drawn]
        self.terms[:, own] = terms[:, each, drawn]
        np.copyto(label, self.label[self.source[own], None], where=follows)

    def _cluster_totals(self) -> Floats:
        return np.array([np.bincount(self.label, counts, len(self.label)) for counts in self.terms[1:]], float)


def maximise_pear(together: Floats, pairs: int) -> Ints:
    """Searches for the partition with the highest posterior expected adjusted Rand index (PEAR).

    It takes the best cut of the average-linkage tree, and then moves one learner at a time.
    `together` is the posterior similarity matrix. `pairs` counts all pairs of the class, of which the matrix may
    leave out learners who are always alone.
    """
    size = len(together)
    together = together * (1 - np.eye(size))
    expected = together.sum() / 2
    if not expected:
        return np.arange(size)

    def pear(agreement: Floats, joined: Floats) -> Floats:
        """From the number of pairs that a partition joins, and the sum of their posterior chances."""
        by_chance = joined * expected / pairs
        # The small term settles 0 / 0, where everyone is always together, as full agreement.
        return np.asarray((agreement - by_chance + 1e-12) / ((joined + expected) / 2 - by_chance + 1e-12))

    merges = linkage(squareform(1 - together, checks=False), "average")
    children = merges[:, :2].astype(np.intp)
    added = np.concatenate([np.ones(size), merges[:, 3]])[children].prod(1)
    agreements, joins = (added * (1 - merges[:, 2])).cumsum(), added.cumsum()
    cut = int(pear(agreements, joins).argmax())
    agreement, joined = agreements[cut], joins[cut]
    labels = np.arange(size)
    for step, (a, b) in enumerate(children[: cut + 1]):
        labels[(labels == a) | (labels == b)] = size + step

    moved = True
    while moved:
        moved = False
        for learner, chances in enumerate(together):
            # Some of the labels below 2 * size are unused, and stand for being alone.
            gained, others = np.bincount(labels, chances, 2 * size), np.bincount(labels, minlength=2 * size)
            own = labels[learner]
            others[own] -= 1
            agreements, joins = agreement - gained[own] + gained, joined - others[own] + others
            scores = pear(agreements, joins)
            best = scores.argmax()
            if scores[best] > scores[own] + 1e-9:
                labels[learner], agreement, joined, moved = best, agreements[best], joins[best], True
    return labels
