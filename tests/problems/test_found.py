"""Copying that shows only in a problem's structure, and what the evidence then holds."""

from dataclasses import replace

import numpy as np
import pytest

from collusion_edx.analysis.detectors.shared_answers.evidence import Likeness, TraceKind
from collusion_edx.analysis.findings import CaseKind, Remedy
from collusion_edx.analysis.inputs import NO_VARIANT
from collusion_edx.analysis.questions.results import NoBanks
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings

from .courses import Numbers
from .test_honest import with_own_digits


def only_link(course):
    (case,) = course.scan().verdict.cases
    ((link,),) = [finding.links for finding in case.findings]
    assert [member.key for member in case.members] == ["u0", "u1"]
    return link


@pytest.mark.parametrize("variants", [10, 20, 1000])
def test_numbers_that_fit_the_others_figures_say_who_took_them(variants):
    link = only_link(Numbers(1, learners=120, questions=14, variants=variants, ease=2).types_over(0, 1, share=1))
    assert link.only_traces
    assert {trace.typed_by for trace in link.traces if trace.kind is TraceKind.OTHER_FIGURES} == {1}


def test_a_number_that_was_rounded_on_the_way_still_fits():
    course = Numbers(2, ease=2).types_over(0, 1, share=0.5)
    course.digits[1] = 3
    assert len(only_link(course).traces) > 12


def test_a_number_tried_after_ones_own_fits_too():
    course = Numbers(3, ease=0)
    course.later = [(1, j, course.variant[1, j], course.key[0, j]) for j in np.flatnonzero(course.erred[1])]
    assert all(trace.retried for trace in only_link(course).traces)


def test_a_typed_formula_can_fit_the_others_figures():
    attempts = Numbers(4).types_over(0, 1).attempts()
    attempts = replace(attempts, answers=tuple(f"{text}*x" for text in attempts.answers))
    (case,) = Scan(attempts, Settings()).verdict.cases
    assert [member.key for member in case.members] == ["u0", "u1"]


def test_two_who_type_an_outsiders_numbers_match_without_a_direction():
    course = Numbers(5)
    course.value[:2] = course.rng.uniform(5, 900, 40)
    assert {trace.kind for trace in only_link(course).traces} == {TraceKind.SAME_NUMBER}


def test_all_who_type_one_learners_numbers_are_one_case():
    course = Numbers(6)
    for copier in range(1, 12):
        course.types_over(0, copier, share=0.7)
    assert course.named() == {tuple(range(12))}


def test_teammates_may_share_numbers():
    course = Numbers(7).types_over(0, 1)
    assert not course.named(teams=(("u0", "u1"),))
    assert course.scan(teams=(("u0", "u1"),)).compare("u0", "u1").findings[0].links[0].likeness is Likeness.TEAMMATES


def test_a_comparison_gives_the_cases_score():
    scan = Numbers(8).types_over(0, 1).scan()
    assert scan.compare("u1", "u0").score == scan.verdict.cases[0].score


def test_one_worksheet_shows_in_the_factors():
    assert Numbers(9).one_worksheet(0, 1, 2, 3).named() == {(0, 1, 2, 3)}


def test_the_same_rare_digits_in_right_answers():
    course = with_own_digits(10, ease=9).types_over(0, 1, share=1)
    assert {trace.kind for trace in only_link(course).traces} == {TraceKind.SAME_DIGITS}


@pytest.mark.parametrize("shared", ["fixed", "randomised"])
def test_sharing_one_kind_of_question_is_not_hidden_by_working_alone_on_the_other(shared):
    course, alone = Numbers(11, questions=72, ease=0), np.arange(72) % 3 > 0
    fixed = ~alone if shared == "fixed" else alone
    own = course.deal(course.variant * ~fixed).value[1, alone]
    course.one_worksheet(0, 1).value[1, alone] = own
    attempts = course.attempts()
    attempts.variant[fixed[attempts.item]] = NO_VARIANT
    (case,) = Scan(attempts, Settings()).verdict.cases
    assert [member.key for member in case.members] == ["u0", "u1"]


def test_a_quiz_in_one_problem_keeps_its_evidence():
    assert Numbers(12, variants=1, parts=20, exams=2).types_over(0, 1).named() == {(0, 1)}


def test_the_estimate_is_what_planted_copiers_show():
    promised, found = [], []
    for seed in range(3):
        course = Numbers(seed, questions=6, exams=1)
        promised.append(course.scan().verdict.reach.sharing_all)
        for source in range(10, 50, 2):
            course.types_over(source, source + 1, share=1)
        found.append(len(course.named()) / 20)
    assert 0.2 < np.mean(promised) < 0.9
    assert np.mean(found) == pytest.approx(np.mean(promised), abs=0.2)


def test_a_randomised_course_is_told_neither_to_add_questions_nor_to_use_a_bank():
    course = Numbers(13, questions=16, exams=1)
    course.time += 86400 * (np.arange(100)[:, None] % 2)
    result = course.scan().result()
    assert (result.questions, len(result.review.questions)) == (16, 16)
    assert (result.verdict.reach.can_tell, result.verdict.reach.remedies) == (True, ())
    assert not any(isinstance(advice, NoBanks) for advice in result.review.advice)
    assert Remedy.SAME_FIGURES in result.verdict.reaches[CaseKind.PASSED_ON].remedies
