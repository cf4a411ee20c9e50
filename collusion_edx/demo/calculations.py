"""The sample course's exam with randomised numbers, in which one learner types a neighbour's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from opaque_keys.edx.keys import CourseKey

from collusion_edx.analysis.inputs import Attempts, Exam, Item, Learner, Moments

VARIANTS = 20  # As many as the LMS deals to each problem.

# A question as events have it, unfilled; and the constant and the powers of its figures a and b that give the answer.
_PROBLEMS = {
    "How many metres does a cyclist cover in $a s at $b m/s?": (1, 1, 1),
    "What is the kinetic energy, in J, of $a kg at $b m/s?": (0.5, 1, 2),
    "What is the density, in g/mL, of $a g that fill $b mL?": (1, 1, -1),
    "How many joules lift $a kg through $b m?": (9.81, 1, 1),
    "What current, in A, do $a V drive through $b Ω?": (1, 1, -1),
    "What power, in W, do $a V deliver to $b Ω?": (1, 2, -1),
    "How many joules warm $a g of water by $b °C?": (4.18, 1, 1),
    "What pressure, in Pa, do $a kg exert on $b m²?": (9.81, 1, -1),
    "What is the volume, in mL, of a can $a cm tall and $b cm in radius?": (np.pi, 1, 2),
    "What is the period, in s, of $a kg on a spring of $b N/m?": (2 * np.pi, 0.5, -0.5),
    "How many joules does a spring of $a N/m store when stretched by $b m?": (0.5, 1, 2),
    "What is the acceleration, in m/s², at $a m/s round a bend of radius $b m?": (1, 2, -1),
}


def calculations(course: Attempts, learners: Sequence[Learner], start: float) -> Attempts:
    """The attempts of a further exam, which these learners sit at about `start`. The last copies the one before."""
    rng, block = np.random.default_rng(0), CourseKey.from_string(course.course_id).make_usage_key
    shape = len(learners), len(_PROBLEMS)
    source, copier = -2, -1
    constant, *powers = np.transpose([*_PROBLEMS.values()])
    figures = rng.uniform(2, 30, (2, VARIANTS, shape[1])).round(1)
    keys = constant * figures[0] ** powers[0] * figures[1] ** powers[1]
    variant = rng.integers(VARIANTS, size=shape)
    key = np.take_along_axis(keys, variant, 0)

    erred = rng.logistic(size=shape) > rng.normal(1.2, 1, (shape[0], 1))
    erred[source] = np.arange(shape[1]) % 6 == 4
    slip = np.where(rng.random(shape) < 0.5, rng.choice([2, 0.5, 10, 0.1], shape), rng.lognormal(0, 0.8, shape))
    value = key * np.where(erred, slip, 1)
    time = start + rng.exponential(420, (shape[0], 1)) + rng.lognormal(4.8, 0.4, shape).cumsum(1)
    value[copier], time[copier] = value[source], time[source] + rng.uniform(10, 30, shape[1])

    answers, answer = np.unique([f"{float(f'{one:.4g}'):g}" for one in value.flat], return_inverse=True)
    learner, item = np.indices(shape, np.int32).reshape(2, -1)
    return replace(
        course,
        learners=tuple(learners),
        exams=(Exam(str(block("sequential", "calculations")), f"Exam {len(course.exams) + 1}: Calculations"),),
        items=tuple(Item(f"{block('problem', f'c{n}')}#c{n}_2_1", title, 0) for n, title in enumerate(_PROBLEMS)),
        answers=tuple(answers.tolist()),
        labels={},
        learner=learner,
        item=item,
        answer=answer,
        correct=(np.abs(value / key - 1) < 0.01).ravel().astype(np.int8),
        time=time.ravel().round(3),
        variant=variant.ravel(),
        deleted=np.zeros(len(item), bool),
        first_lost=np.zeros(len(item), bool),
        show_answer=Moments(),
    )
