"""Honest courses of many shapes. Their learners are richer than the verdict's model, as real ones are."""

from dataclasses import dataclass, replace

import numpy as np

from collusion_edx.analysis.cases import Verdict, cases_of
from collusion_edx.analysis.course.layout import build_matrix
from collusion_edx.analysis.detectors.shared_answers.detector import Detector
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.inputs import NO_VARIANT, Attempts, Exam, Item, Learner
from collusion_edx.analysis.settings import Settings

WEEK = 7 * 86400
OPTIONS = np.array(["choice_0", "choice_1", "choice_2", "choice_3"], object)


@dataclass
class Course:
    """Learners by questions. An empty text is a question that was not answered."""

    text: np.ndarray
    correct: np.ndarray
    time: np.ndarray
    variant: np.ndarray
    exam: np.ndarray
    key: np.ndarray
    retry: np.ndarray | None = None  # Second attempts, nine seconds later.

    def attempts(self, names=None):
        retry = np.full(self.text.shape, "") if self.retry is None else self.retry
        texts = np.array([self.text, np.where(self.text != "", retry, "")])
        again, who, item = np.nonzero(texts != "")
        answers, answer = np.unique(texts[again, who, item].astype(str), return_inverse=True)
        correct = np.where(again, answers[answer] == self.key[item], self.correct[who, item])
        names = names or [f"u{row}" for row in range(len(self.text))]
        return Attempts(
            course_id="course",
            learners=tuple(Learner(name, name) for name in names),
            exams=tuple(Exam(f"e{exam}", f"Exam {exam}") for exam in range(self.exam.max() + 1)),
            items=tuple(Item(f"q{j}", f"Question {j}", int(exam)) for j, exam in enumerate(self.exam)),
            answers=tuple(answers.tolist()),
            labels={},
            learner=who,
            item=item,
            answer=answer,
            correct=correct.astype(np.int8),
            time=self.time[who, item] + 9 * again,
            variant=self.variant[who, item],
            deleted=np.zeros(len(who), bool),
            first_lost=np.zeros(len(who), bool),
        )

    def put(self, cells, text):
        self.text[cells] = text
        self.correct[cells] = (self.text == self.key)[cells]

    def until(self, time):
        return replace(self, text=np.where(self.time <= time, self.text, ""))


def judge(attempts, **options):
    settings = Settings(**options)
    matrix = build_matrix(attempts, settings)
    return matrix, Detector(matrix, settings)


def verdict(attempts, **options):
    _, judged = judge(attempts, **options)
    return Verdict(cases_of(judged.findings), {CaseKind.SHARED_ANSWERS: judged.reach}, judged.judged, judged.unjudged)


def named(result):
    return {frozenset(member.username for member in case.members) for case in result.cases}


def rows_of(matrix, *learners):
    keys = [learner.key for learner in matrix.learners]
    return [keys.index(f"u{learner}") for learner in learners]


def pick(rng, weights):
    """One index along the last axis, in proportion to the weights."""
    return (np.log(weights) + rng.gumbel(size=weights.shape)).argmax(-1)


def plain(rng, learners=80, questions=60, exams=4, ease=0.9, topics=6, topic_spread=0.3):
    """Ability varies by exam and by topic, and the able are drawn to the best distractors."""
    exam = np.arange(questions) * exams // questions
    ability = rng.normal(size=(learners, 1))
    level = ability + rng.normal(0, 0.4, (learners, exams))[:, exam]
    level += rng.normal(0, topic_spread, (learners, topics))[:, rng.integers(topics, size=questions)]
    logits = rng.lognormal(-0.3, 0.3, questions) * level + rng.normal(ease, 0.8, questions)
    correct = rng.random(logits.shape) < 1 / (1 + np.exp(-logits))
    key = rng.integers(4, size=questions)
    distractor = pick(rng, rng.dirichlet([1.5] * 3, questions) ** np.exp(0.25 * ability)[:, :, None])
    seconds = rng.lognormal(4, 0.5, logits.shape) * rng.lognormal(0, 0.2, (learners, 1))
    time = np.hstack([seconds[:, exam == e].cumsum(1) + rng.exponential(300, (learners, 1)) for e in range(exams)])
    text = OPTIONS[np.where(correct, key, (key + 1 + distractor) % 4)]
    return Course(text, correct, 1.8e9 + WEEK * exam + time, np.full(text.shape, NO_VARIANT), exam, OPTIONS[key])


def sit_together(course, rng, first, second):
    course.time[second] = course.time[first] + rng.exponential(10) + rng.exponential(3, len(course.exam))


def plant(course, rng, members, rate=0.95, exams=None, beside=True, last=False):
    """The others take the first member's answers, with `last` also their retries, where both had the question."""
    source, *copiers = members
    for copier in copiers:
        taken = (rng.random(len(course.exam)) < rate) & np.isin(course.exam, course.exam if exams is None else exams)
        taken &= (course.text[source] != "") & (course.text[copier] != "")
        taken &= (course.variant[source] == course.variant[copier]) | (course.text[source] == course.key)
        course.text[copier, taken] = course.text[source, taken]
        course.correct[copier, taken] = course.correct[source, taken]
        if course.retry is not None:
            if last:
                retried = taken & (course.retry[source] != "")
                course.put(np.s_[copier, retried], course.retry[source, retried])
            course.retry[copier, taken] = ""
        if beside:
            sit_together(course, rng, source, copier)
    return frozenset(f"u{member}" for member in members)


def middling(course, count):
    """Learners of about the median score, whose errors can show. Shapes give their habits to the first half."""
    answered = (course.text != "").sum(1)
    score = (course.correct & (course.text != "")).sum(1) / answered.clip(1)
    busy = np.flatnonzero((answered >= np.median(answered)) & (np.arange(len(score)) >= len(score) // 2))
    return busy[np.argsort(np.abs(score[busy] - np.median(score[busy])), kind="stable")[:count]].tolist()


def no_times(rng):
    course = plain(rng)
    course.time[:] = np.nan
    return course


def one_submit(rng):
    course = plain(rng)
    course.time = 1.8e9 + WEEK * course.exam - rng.exponential(60, (len(course.text), 4)).round()[:, course.exam]
    return course


def friends(rng):
    course = plain(rng)
    for first, second in np.argsort(course.correct.sum(1)).reshape(-1, 2)[::4]:
        sit_together(course, rng, first, second)
    return course


def banks(rng):
    course = plain(rng, questions=140)
    course.text[rng.random(course.text.shape) > 0.6] = ""
    return course


def late_joiners(rng):
    course = plain(rng)
    course.text[course.exam < rng.choice(4, (len(course.text), 1), p=[0.6, 0.1, 0.1, 0.2])] = ""
    return course


def dropouts(rng):
    course = plain(rng, questions=160, exams=16)
    course.text[:30][np.arange(160) > rng.geometric(1 / 30, (30, 1))] = ""
    return course


def retries(rng):
    """A wrong answer is tried once more, and eight learners look nearly everything up."""
    course = plain(rng, questions=100)
    course.put(np.s_[:8], np.where(rng.random((8, 100)) < 0.9, course.key, course.text[:8]))
    other = OPTIONS[(np.searchsorted(OPTIONS, course.text) + rng.integers(1, 4, course.text.shape)) % 4]
    course.retry = np.where(course.correct, "", np.where(rng.random(other.shape) < 0.4, course.key, other))
    return course


def blind_guessers(rng):
    course = plain(rng)
    course.put(np.s_[:16], rng.choice(OPTIONS, (16, len(course.exam))))
    return course


def one_option(rng):
    """Some tick the same option throughout, some when time runs out, and some whenever they do not know."""
    course = plain(rng)
    course.put(np.s_[:3], OPTIONS[2])
    course.put(np.s_[3:9, np.arange(60) % 15 > 7], OPTIONS[0])
    unsure = ~course.correct
    unsure[:9] = unsure[17:] = False
    course.put(unsure, OPTIONS[1])
    return course


def cycles(rng):
    """Six learners give up and tick ABCDABCD, ABCABC or ABAB, from the start or from half-way."""
    course = plain(rng)
    for row, period in enumerate([4, 4, 3, 3, 2, 2]):
        start = rng.choice([0, 30])
        course.put(np.s_[row, start:], OPTIONS[np.arange(start, 60) % period])
    return course


def key_first(rng):
    """Authors often write the right option first and let the platform shuffle, so right answers look like a run."""
    course = plain(rng)
    position = np.searchsorted(OPTIONS, course.text) - np.searchsorted(OPTIONS, course.key)
    return replace(course, text=OPTIONS[position % 4], key=np.full(60, OPTIONS[0], object))


def perfect_scorers(rng):
    course = plain(rng, ease=1.5)
    looked_up = rng.random(course.text.shape) < 0.98
    looked_up[25:] = False
    course.put(looked_up, np.broadcast_to(course.key, looked_up.shape)[looked_up])
    return course


def checkboxes(rng):
    """Half of the questions have boxes. Eight learners tick one box only, and four tick them all."""
    course = plain(rng)
    boxes = np.array(["a", "b", "c", "d"])
    for question in range(0, 60, 2):
        wanted = rng.permutation(4) < rng.integers(1, 4)
        slip = np.eye(4, dtype=bool)[pick(rng, np.tile(rng.dirichlet([2] * 4), (80, 1)))] | (rng.random((80, 4)) < 0.15)
        ticked = wanted ^ (slip & ~course.correct[:, [question]])
        ticked[:8] = np.eye(4, dtype=bool)[pick(rng, (ticked[:8] + 0.01) * rng.dirichlet([1] * 4))]
        ticked[8:12] = True
        course.key[question] = "|".join(boxes[wanted])
        course.put(np.s_[:, question], ["|".join(boxes[row]) for row in ticked])
    return course


def typed(rng):
    """Errors are a common slip, rarer ones or unique. Some learners give up with "idk" or "0", or pad numbers."""
    course = plain(rng)
    shape = course.text.shape
    course.key = np.array([str(number) for number in rng.choice(np.arange(100, 999), shape[1], replace=False)], object)
    slip = rng.choice(6, shape, p=[0.35, 0.12, 0.06, 0.04, 0.03, 0.4])
    number = 1000 * (np.arange(shape[1]) + 1) + np.where(slip < 5, slip, rng.integers(5, 999, shape))
    course.text = np.where(course.correct, course.key, number.astype(str).astype(object))
    course.text[12:20] += ".00"
    for rows, stock in ((np.s_[:6], "idk"), (np.s_[6:12], "0")):
        gave_up = ~course.correct[rows] & (rng.random((6, shape[1])) < rng.uniform(0.1, 0.9, (6, 1)))
        course.text[rows][gave_up] = stock
    return course


def calculations(rng):
    """Problems of four parts, in which a slip in one part gives the same wrong numbers in the later ones."""
    course = plain(rng, questions=96, ease=1.8)
    slip = np.where(course.correct, 0, rng.zipf(1.6, course.text.shape).clip(max=99))
    trail = np.zeros(len(slip), int)
    for question in range(96):
        trail = (trail * 100 if question % 4 else 0) + slip[:, question]
        course.key[question] = f"{question}.0"
        course.put(np.s_[:, question], [f"{question}.{own}7" if own else course.key[question] for own in trail])
    return course


def variants(rng):
    """A third of the questions have five versions with different keys; another third are only shuffled."""
    course = plain(rng, questions=75)
    course.variant[:, ::3] = rng.integers(5, size=(80, 25))
    course.variant[:, 1::3] = rng.integers(20, size=(80, 25))
    course.text[:, ::3] += course.variant[:, ::3].astype(str).astype(object)
    return course


def wrong_keys(rng, corrected_for=0):
    """Six questions reward a distractor. The first `corrected_for` learners were graded by the mended key."""
    course = plain(rng)
    for question in rng.choice(60, 6, replace=False):
        mistaken = rng.choice(OPTIONS[course.key[question] != OPTIONS])
        course.correct[corrected_for:, question] = course.text[corrected_for:, question] == mistaken
    return course


def mistaught(rng, **size):
    """A section of 25 sits together, and was taught five questions wrongly."""
    course = plain(rng, **size)
    for question in rng.choice(len(course.exam), 5, replace=False):
        misled = np.flatnonzero(rng.random(25) < 0.85)
        course.put(np.s_[misled, question], rng.choice(OPTIONS[course.key[question] != OPTIONS]))
    course.time[:25] += 86400
    return course


SHAPES = {
    "plain": plain,
    "class of ten": lambda rng: plain(rng, learners=10),
    "one exam": lambda rng: plain(rng, exams=1),
    "thirty exams": lambda rng: plain(rng, questions=150, exams=30),
    "two unrelated topics": lambda rng: plain(rng, learners=200, questions=150, topics=2, topic_spread=1.5),
    "two topics, small class": lambda rng: plain(rng, learners=40, topics=2, topic_spread=1.5),
    "no times": no_times,
    "one Submit": one_submit,
    "friends side by side": friends,
    "item banks": banks,
    "late joiners": late_joiners,
    "dropouts": dropouts,
    "retries": retries,
    "blind guessers": blind_guessers,
    "one favourite option": one_option,
    "cycles of options": cycles,
    "right option always first": key_first,
    "perfect scorers": perfect_scorers,
    "checkboxes": checkboxes,
    "typed answers": typed,
    "calculations in parts": calculations,
    "randomised variants": variants,
    "wrong keys": wrong_keys,
    "wrong keys, half rescored": lambda rng: wrong_keys(rng, corrected_for=40),
    "mistaught section": mistaught,
    "mistaught, short easy exams": lambda rng: mistaught(rng, questions=32, ease=1.6),
    "mistaught, class of 600": lambda rng: mistaught(rng, learners=600),
}
