"""Honest learners whose numbers look copied. Each course is scanned at ten times the usual false-alarm rate."""

import numpy as np
import pytest

from .courses import Numbers


def close_keys(seed):
    """Variants come in fours whose keys are equal or 1.5% apart, and many learners are a little out."""
    course = Numbers(seed, keys=lambda rng, usual: usual[:, ::4].repeat(4, 1) * np.tile([1, 1, 1.015, 1.03], 5))
    course.value = np.where(
        course.erred, course.key * course.rng.choice([1.015, 1.03, 1 / 1.015], course.shape), course.value
    )
    return course


def small_keys(seed, variants=20):
    """Nearly every wrong answer is the key of another variant, and the weakest are always out by one."""
    course = Numbers(
        seed, questions=60, variants=variants, keys=lambda rng, usual: rng.integers(4, 16, usual.shape) * 1.0
    )
    course.value = course.key + course.erred * course.rng.choice([-3, -2, -1, 1, 2, 3], course.shape)
    course.value[:3] = course.key[:3] + course.erred[:3]
    return course


def round_guesses(seed):
    """Six who do not know type round numbers, which are some variants' keys."""
    course = Numbers(seed, keys=lambda rng, usual: rng.integers(1, 21, usual.shape) * 50.0)
    course.value[:3] = np.where(course.rng.random((3, 40)) < 0.8, 100, course.value[:3])
    course.value[3:6] = course.rng.choice([50, 100, 500, 1000], (3, 40))
    return course


def coarse_rounding(seed, variants=20):
    """Two strangers round to two digits, which the grader often refuses."""
    course = Numbers(seed, questions=80, variants=variants, ease=2)
    course.digits[:2] = 2
    return course


def classic_slip(seed):
    """Half of the keys are twice another. Three learners always forget the half."""
    course = Numbers(seed, keys=lambda rng, usual: np.hstack([usual[:, :10], 2 * usual[:, :10]]))
    course.value[:3] = 2 * course.key[:3]
    return course


def misread_figure(seed, declared=True):
    """An error is a misread figure, which gives the key of another variant in all five parts."""
    course = Numbers(seed, parts=5)
    misread = course.erred[:, ::5].repeat(5, 1)
    worked = np.where(misread, course.rng.integers(20, size=(100, 8)).repeat(5, 1), course.variant)
    course.value = course.keys[np.arange(40), worked]
    if not declared:
        course.parts = 1
        course.variant = (course.variant + np.arange(40)) % 20
        course.keys = np.array([np.roll(keys, shift) for shift, keys in enumerate(course.keys)])
    return course


def wrong_student_number(seed):
    """Each learner's own number sets all their figures, and one mistypes theirs as a classmate's."""
    course = Numbers(seed, variants=100).deal(np.arange(100)[:, None])
    course.value[0] = course.keys[:, 7] * course.factor[0]
    return course


def printed_forms(seed):
    """Five forms. Most errors are a slip whose factor depends on the form, and one learner has the wrong form."""
    course = Numbers(seed, questions=60, variants=5).deal(np.arange(100)[:, None] % 5)
    slips = course.rng.uniform(1.2, 9, course.keys.shape)[np.arange(60), course.variant]
    course.value = np.where(course.erred & (course.rng.random(course.shape) < 0.8), course.key * slips, course.value)
    course.value[0] = course.keys[:, 1]
    return course


def nobody_right(seed):
    """In a hard exam of a small class, most variants' keys stay unknown."""
    return Numbers(seed, learners=30, ease=-1.5)


def resets(seed, variants=1000):
    """Whoever errs presses Reset, and at times types the old answer again. One learner does so thirty times."""
    course = Numbers(
        seed, variants=variants, keys=lambda rng, usual: usual[:, rng.integers(40, size=variants) % variants]
    )
    for row, j in zip(*np.nonzero(course.erred | (np.arange(100) == 9)[:, None]), strict=True):
        for variant in course.rng.integers(variants, size=30 if row == 9 else 2):
            stale = course.rng.random() < 0.4
            course.later.append((row, j, variant, course.key[row, j] if stale else course.keys[j, variant]))
    return course


def worked_example(seed):
    """Eight who are stuck type the answer of the textbook's example, which has other figures."""
    course = Numbers(seed)
    course.value[:8] = np.where(course.rng.random((8, 40)) < 0.6, course.rng.uniform(5, 900, 40), course.value[:8])
    return course


def with_own_digits(seed, **shape):
    """One right answer in eight has further digits, which depend on how the learner rounded on the way."""
    course = Numbers(seed, variants=1, **{"questions": 60, "ease": 2} | shape)
    own = course.rng.random(course.shape) < 1 / 8
    course.value *= 1 + own * course.rng.uniform(-0.004, 0.004, course.shape)
    course.digits[own] = 7
    return course


def calculators(seed, often=1.0, exam=None, who=2):
    """Strangers type all that their calculators show: always, at times, or in one exam."""
    course = with_own_digits(seed)
    for row in range(who):
        exact = (course.some(often) if exam is None else course.exam == exam) & ~course.erred[row]
        course.value[row], course.digits[row] = course.key[row] * course.factor[row], np.where(exact, 7, 4)
    return course


def only_long_ones(seed):
    """Nobody else types more than four digits, and two do so on the same eight questions."""
    course = Numbers(seed, questions=60, variants=1, ease=2)
    course.digits[:2, ::8] = 9
    return course


def taught_g_is_ten(seed, variants=1):
    course = Numbers(seed, questions=60, variants=variants, ease=2)
    course.value[:2] *= (10 / 9.81) ** course.rng.choice([0, 0, 1, -1, 2], 60)
    return course


def wrong_unit(seed):
    course = Numbers(seed, questions=60, ease=2)
    course.value[:2] *= 60.0 ** course.rng.choice([0, 0, 1, -1], 60)
    return course


def carried_slip(seed):
    """Two strangers make the same rare slip in the first part of two problems."""
    course = Numbers(seed, variants=1, parts=5, ease=2.5)
    course.factor[:2, [0, 20]] = 1.37, 0.61
    course.factor[:, np.arange(40) % 5 > 0] = 1
    course.value = course.key * course.factor[:, ::5].repeat(5, 1) ** np.tile([1, 2, 3, 5, 4], 8)
    return course


LOOK_ALIKES = {
    **{
        course.__name__: course
        for course in (
            close_keys,
            small_keys,
            round_guesses,
            coarse_rounding,
            classic_slip,
            misread_figure,
            wrong_student_number,
            printed_forms,
            nobody_right,
            resets,
            worked_example,
            calculators,
            only_long_ones,
            taught_g_is_ten,
            wrong_unit,
            carried_slip,
        )
    },
    "plain": Numbers,
    "a_thousand_variants": lambda seed: Numbers(seed, variants=1000),
    "two_variants": lambda seed: small_keys(seed, variants=2),
    "coarse_rounding_of_one_key": lambda seed: coarse_rounding(seed, variants=1),
    "parts_not_declared": lambda seed: misread_figure(seed, declared=False),
    "resets_among_few": lambda seed: resets(seed, variants=40),
    "calculators_at_times": lambda seed: calculators(seed, often=0.2),
    "calculators_in_one_exam": lambda seed: calculators(seed, exam=1),
    "a_dozen_calculators": lambda seed: calculators(seed, who=12),
    "g_is_ten_on_own_figures": lambda seed: taught_g_is_ten(seed, variants=20),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_nobody_is_named(name):
    assert [LOOK_ALIKES[name](seed).named(false_alarm_rate=0.1) for seed in range(2)] == [set(), set()]
