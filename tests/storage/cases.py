"""Cases made to order, and short ways to act on them. Members have one-letter names."""

import math
from datetime import date

from django.utils import timezone

from collusion_edx import api
from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.raised import Occasion
from collusion_edx.analysis.detectors.shared_answers.evidence import (
    ExamEvidence,
    Given,
    Likeness,
    Link,
    MatchCounts,
    PairInExam,
    QuestionEvidence,
    SharedAnswers,
    Sign,
)
from collusion_edx.analysis.inputs import Exam, Learner
from collusion_edx.models import Course
from collusion_edx.report.case_file import case_file_html
from collusion_edx.storage.cases.following import Scope, follow
from tests.dashboard.courses import parsed
from tests.lms import COURSE
from tests.storage.helpers import ADA

DUE = date(2031, 5, 4)


def finding(members, weights, once_in, question="q{}"):
    """The first member and each of the others share an error on every question, with these weights."""
    wrong = Given(0, "An error", False, True, 1, None)
    questions = tuple(
        QuestionEvidence(question.format(n), f"Question {n}", (wrong,) * len(members), 30) for n in range(len(weights))
    )
    exam = ExamEvidence(Exam("exam", "The exam"), questions, True, (None,) * len(members), ())
    counts, score = MatchCounts(20, 18, 7), math.log(once_in)
    parts = (PairInExam(0, counts, Sign.CLEAR, tuple(map(float, weights))),)
    links = tuple(Link(0, other, Likeness.LINKED, score, counts, parts) for other in range(1, len(members)))
    return SharedAnswers(tuple(members), (score,) * len(members), links, (exam,))


def learner(letter):
    return Learner(str(ord(letter)), letter)


def rescan(*groups, weights=(5, 5), once_in=1e3, question="q{}", key=lambda letter: learner(letter).key, **scope):
    """Stores a scan that found these groups."""
    cases = [
        Case.of([finding([Learner(key(one), one) for one in group], weights, once_in, question)]) for group in groups
    ]
    covered = {"learners": frozenset(map(key, "abcdef")), "exams": frozenset({"exam"})}
    follow(Course.objects.get(key=COURSE), cases, Scope(**covered | scope), timezone.now())


def case(number):
    return api.get_case(COURSE, number).case


def member(number, letter):
    view = case(number)
    return next(one for one in view.members + view.former_members if one.learner.username == letter)


def ids(number, letters):
    return [member(number, letter).id for letter in letters]


def decide(number, status, note="", by=ADA):
    return api.decide(COURSE, number, status, by=by, note=note, seen=case(number).revision)


def refer(number, letters):
    return api.refer(COURSE, number, ids(number, letters), by=ADA, seen=case(number).revision)


def outcome(number, letters, state, **options):
    return api.set_outcome(COURSE, number, ids(number, letters), state, by=ADA, seen=case(number).revision, **options)


def invite(number, letters, text="Please tell us."):
    letters = dict.fromkeys(ids(number, letters), text)
    return api.invite(COURSE, number, letters, DUE, by=ADA, seen=case(number).revision)


def raise_case(letters, note="A tip.", once=""):
    return api.raise_case(
        COURSE, [learner(letter) for letter in letters], Occasion.COMPARISON, by=ADA, note=note, once=once
    )


def names(members):
    return "".join(member.username for member in members)


def current():
    return {view.number: (names(view.learners), view.status) for view in api.get_course(COURSE).cases}


def states(number):
    view = case(number)
    return {one.learner.username: one.standing.label for one in view.members + view.former_members}


def happenings(number):
    return [line.happening for line in api.get_case(COURSE, number).history]


def file(number, **options):
    return api.get_case_file(COURSE, number, **options)


def printed(number, **options):
    """The words of the committee's file."""
    return " ".join(parsed(case_file_html(file(number, **options), "Science")).body.get_text(" ").split())
