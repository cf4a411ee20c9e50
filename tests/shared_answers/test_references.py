"""The fast paths and the arithmetic, against plain references."""

import itertools
import math

import numpy as np
import pytest
from scipy.sparse import csr_array

from collusion_edx.analysis import resources
from collusion_edx.analysis.course.ability import fit_irt, logistic
from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.detectors.shared_answers import screen, search
from collusion_edx.analysis.detectors.shared_answers.model import Honest
from collusion_edx.analysis.detectors.shared_answers.pace import TIME_SHARE, Timing
from collusion_edx.analysis.detectors.shared_answers.responses import over_exams
from collusion_edx.analysis.detectors.shared_answers.score import CAUSE_CHOICES, CAUSE_RATES, RATES
from collusion_edx.analysis.settings import Settings

from .courses import SHAPES, plain, plant


def matrix_of(course):
    return build_matrix(course.attempts(), Settings())


def linker_of(course, **options):
    matrix = matrix_of(course)
    return search.Linker(matrix, Settings(**options), np.arange(len(matrix.learners)))


def compare(linker, pairing, a, b):
    return linker.test.compared(pairing, linker.honest.responses.overlap(np.asarray(a), np.asarray(b)))


def test_overlap_is_the_questions_that_both_answered():
    matrix = matrix_of(SHAPES["dropouts"](np.random.default_rng(0)))
    a, b = np.random.default_rng(0).integers(80, size=(2, 200))
    overlap = Honest(matrix).responses.overlap(a, b)
    pair, column = np.nonzero((matrix.first[a] >= 0) & (matrix.first[b] >= 0))
    assert np.array_equal(overlap.pair, pair)
    assert np.array_equal(matrix.firsts.row[overlap.cells], [a[pair], b[pair]])
    assert np.array_equal(matrix.firsts.column[overlap.cells], [column, column])


def test_ratios_are_the_stated_mixtures():
    linker = linker_of(SHAPES["item banks"](np.random.default_rng(0)))
    responses, first = linker.honest.responses, linker.honest.first
    subsets = [subset for size in range(1, 5) for subset in itertools.combinations(range(4), size)]
    prior = {subset: 1 / 3 / len(subsets) + 2 / 3 * (len(subset) == 4) for subset in subsets}

    def ratio(copier, source, rate, choice, exams):
        product = 1
        for column in np.flatnonzero(np.isin(responses.exam_of, exams)):
            mine, theirs = cells = responses.cell(np.array([copier, source]), column)
            if min(cells) < 0 or not linker.honest.counted[cells].all():
                continue
            same, chance = first.option[mine] == first.option[theirs], float(first.chance[mine])
            if not (same and first.set_aside[cells].any()):
                alone = chance
                if first.wrong[cells].all():
                    alone = (1 - choice) * chance + choice * same * max(float(first.any_wrong[mine]), chance)
                product *= (rate * same + (1 - rate) * alone) / chance
        return product

    def mixed(pair, rates, choices):
        kinds = list(itertools.product(rates, choices))
        total = sum(share * ratio(*pair, *kind, exams) for exams, share in prior.items() for kind in kinds)
        return math.log(total / len(kinds))

    for a, b in [(3, 70), (78, 40)]:
        compared = compare(linker, linker.test.pairings[0], [a], [b])
        copying = [mixed(pair, RATES.tolist(), [0]) for pair in [(a, b), (b, a)]]
        assert compared.for_copying[:, 0] == pytest.approx(copying, abs=1e-3)
        cause = mixed((a, b), CAUSE_RATES.tolist(), CAUSE_CHOICES.tolist())
        assert compared.for_a_cause[0, 0] == pytest.approx(cause, abs=1e-3)


def near_copies(shape):
    """Rare gaps take a path of their own, and copies at every rate put many pairs close to the bar."""
    rng = np.random.default_rng(0)
    course = SHAPES[shape](rng)
    course.text[rng.random(course.text.shape) < 0.01] = ""
    for pair, rate in enumerate(np.linspace(0.3, 1, 40)):
        exams = rng.choice(course.exam, 2) if pair % 4 == 0 else None
        plant(course, rng, [2 * pair, 2 * pair + 1], rate, exams, beside=pair % 2 == 0, last=pair % 3 == 0)
    return course


@pytest.mark.parametrize(
    "shape", ["plain", "item banks", "typed answers", "checkboxes", "thirty exams", "one exam", "dropouts", "retries"]
)
def test_either_screen_keeps_every_pair_that_passes(shape, monkeypatch):
    monkeypatch.setattr(resources, "BLOCK", 48)
    monkeypatch.setattr(screen, "ROWS_IN_CACHE", 20)
    linker = linker_of(near_copies(shape), false_alarm_rate=0.3)
    a, b = np.triu_indices(80, 1)
    best = np.max([linker.test.against_chance(one, compare(linker, one, a, b)) for one in linker.test.pairings], axis=0)
    expected = np.array([a, b])[:, best > linker.test.slight_bar]
    assert expected.shape[1] > 5
    for kind in (screen.ErrorScreen, screen.ProductScreen):
        monkeypatch.setattr(search, "choose_screen", kind)
        assert np.array_equal(linker.candidates(lambda done: None), expected)


@pytest.mark.parametrize("shape", ["plain", "item banks", "typed answers", "thirty exams", "late joiners", "retries"])
@pytest.mark.parametrize("level", [1, 4])
def test_products_bound_the_evidence_from_above(shape, level):
    linker = linker_of(near_copies(shape))
    pairing, (a, b) = linker.test.pairings[:2][-1], np.triu_indices(80, 1)
    compared = compare(linker, pairing, a, b)
    reaching = (pairing.binding(compared.for_copying) > level) & pairing.answers[1].sources[b]
    levels = screen.Levels(level, level, 0, np.zeros(80))
    screened = screen.ProductScreen(linker.honest, pairing.answers, np.arange(80), levels)
    passed = set(map(frozenset, zip(*screened.pairs(slice(0, 80), [slice(0, 80)]), strict=True)))
    assert set(map(frozenset, zip(a[reaching], b[reaching], strict=True))) <= passed
    assert 0 < reaching.sum() <= len(passed) < len(a)


@pytest.mark.parametrize("dtype", [np.int16, np.int32])
@pytest.mark.parametrize("factor", [1, 2 / 3, 0.002])
def test_the_quick_exponential_is_never_too_low(dtype, factor):
    evidence = np.arange(-(2**15), 2**15).astype(dtype)
    exact, quick = factor * np.exp(evidence / screen.EXPONENTIAL_STEPS), screen.exponential(evidence.copy(), factor)
    assert (quick >= exact * (1 - 1e-12)).all()
    within_single_precision = (exact > 1e-37) & (exact < 1e38)
    assert (quick <= 1.07 * exact)[within_single_precision].all()


@pytest.mark.parametrize("shape", ["plain", "friends side by side", "one Submit", "no times", "late joiners"])
def test_time_weights_spend_the_budget_exactly(shape):
    responses = Honest(matrix_of(SHAPES[shape](np.random.default_rng(0)))).responses
    timing = Timing(responses, np.arange(80), seed=0)
    weights = timing.weight(over_exams(timing.pace(responses.overlap(*np.triu_indices(80, 1))).ratios))
    assert timing.even + weights.mean() == pytest.approx(1, abs=0.01)
    assert weights.mean() <= TIME_SHARE + 0.01


def test_nearness_is_the_share_of_pairs_as_close():
    matrix = matrix_of(plain(np.random.default_rng(0), learners=30))
    responses, (a, b) = Honest(matrix).responses, np.triu_indices(30, 1)
    times = matrix.dense(matrix.firsts, matrix.firsts.time, np.nan, float)
    gaps = np.log1p(np.abs(times[a] - times[b]))[:, matrix.exam_of == 2].mean(1)
    nearness = Timing(responses, np.arange(30), seed=0).pace(responses.overlap(a, b)).nearness[:, 2]
    assert nearness == pytest.approx((gaps <= gaps[:, None]).mean(1), abs=0.01)


def test_chances_are_calibrated():
    """Summed over what a learner might have answered, chances make 1: so 1 / chance averages the number of options."""
    honest = Honest(matrix_of(plain(np.random.default_rng(0), learners=1000, ease=-0.5)))
    assert (1 / honest.first.chance).mean() == pytest.approx(4, rel=0.1)


def test_fit_that_starts_from_a_sample_gives_the_chances_of_the_whole(monkeypatch):
    matrix = matrix_of(plain(np.random.default_rng(0), learners=2000))
    whole = Honest(matrix).first.chance
    monkeypatch.setattr("collusion_edx.analysis.detectors.shared_answers.model.SAMPLED_ANSWERS", 20_000)
    assert np.abs(np.log(Honest(matrix).first.chance / whole)).mean() < 0.02


@pytest.mark.parametrize("missing", [0.2, 0.6])
def test_irt_recovers_a_class(missing):
    rng = np.random.default_rng(0)
    learners, questions = 4000, round(32 / (1 - missing))
    ability, slope, intercept = rng.normal(size=learners), rng.uniform(0.5, 1.5, questions), rng.normal(size=questions)
    right = (rng.random((learners, questions)) < logistic(np.outer(ability, slope) + intercept)).astype(np.int8)
    right[rng.random(right.shape) < missing] = -1
    fit = fit_irt(*(csr_array(table.astype(np.float32)) for table in (right == 1, right >= 0)))
    assert np.corrcoef(fit.ability, ability)[0, 1] > 0.88
    assert np.abs(fit.intercept - intercept).mean() < 0.1
    assert np.abs(fit.slope - slope).mean() < 0.15
