from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from collusion_edx.analysis.detectors.passed_on import search
from collusion_edx.analysis.detectors.patterns.evidence import Basis
from collusion_edx.analysis.findings import Remedy
from collusion_edx.analysis.inputs import BLANK, Learner, Moments
from collusion_edx.demo.simulator import Plant, simulate

from .courses import Term, detect, named, slight


@pytest.mark.parametrize(("self_paced", "ahead"), [(True, 20), (False, 20), (True, 150), (True, 1200)])
def test_a_second_account_is_found(self_paced, ahead):
    term = Term(self_paced=self_paced)
    pair = term.second_account(ahead=ahead)
    assert named(term.attempts()) == {term.names(*pair)}


def test_an_account_that_is_asked_only_when_stuck_is_found():
    term = Term()
    pair = term.second_account(where=term.choices[term.middling[-1]] != term.key)
    assert named(term.attempts()) == {term.names(*pair)}


def test_an_account_that_only_presses_show_answer_is_found():
    term = Term()
    learner, account = term.second_account()
    term.choices[account] = BLANK
    attempts, questions = term.attempts(show_answer="always"), np.arange(75, dtype=np.int32)
    presses = attempts.show_answer
    more = np.r_[presses.learner, [account] * 75], np.r_[presses.subject, questions]
    attempts = replace(attempts, show_answer=Moments(*more, np.r_[presses.time, term.times[account]]))
    assert named(attempts) == {term.names(learner, account)}


def test_retries_alone_pass_on_the_key():
    """The LMS's history has no Show Answer."""
    term = Term()
    learner, account = term.second_account()
    term.retrying[account], term.second[account] = True, term.key
    assert named(replace(term.attempts(), show_answer=Moments())) == {term.names(learner, account)}


def test_friends_who_take_turns_are_found_in_both_directions():
    term = Term(self_paced=False)
    pair = term.taking_turns()
    (finding,) = detect(term.attempts()).findings
    assert {one.username for one in finding.members} == term.names(*pair)
    exams = {finding.members[one.follower].username: [place.exam for place in one.places] for one in finding.handovers}
    assert exams == {term.name(pair[0]): [1, 3], term.name(pair[1]): [0, 2, 4]}


def test_one_account_that_serves_several_is_one_finding():
    term = Term()
    learner, account = term.second_account()
    others = term.middling[:2]
    for other in others:
        term.trails(other, learner)
        term.is_right(other)
    assert named(term.attempts()) == {term.names(learner, account, *others)}


def test_a_clock_in_minutes_still_shows_a_second_account():
    term = Term()
    pair = term.second_account(ahead=30)
    assert named(term.attempts(tick=60)) == {term.names(*pair)}


def test_a_class_too_large_to_search_whole(monkeypatch):
    monkeypatch.setattr(search, "WORKING_ANSWERS", 75 * 60)
    term = Term(400)
    planted = {term.names(*term.second_account()), term.names(*term.taking_turns())}
    assert named(term.attempts()) == planted
    assert 0.1 < detect(term.attempts()).reach.searched < 0.16


def test_the_reach_allows_for_a_search_that_reads_little(monkeypatch):
    attempts = Term(self_paced=False).attempts()
    assert detect(attempts).reach.sharing_all >= 0.9
    monkeypatch.setattr(search, "LEAST_BUDGET", 1)
    monkeypatch.setattr(search, "MOST_BUDGET", 500)
    assert detect(attempts).reach.sharing_all < 0.7


@pytest.mark.parametrize("seed", range(4))
def test_a_schedule_that_repeats_is_one_coincidence(seed):
    term = Term(seed=seed)
    experts, clicker = term.ranked[-2:], term.ranked[0]
    term.weekly([*experts, clicker])
    for expert in experts:
        term.is_right(expert)
    term.guesses(clicker, term.times[clicker, ::5].repeat(5) + 8 * (np.arange(75) % 5))
    assert named(term.attempts()) == set()


def test_a_second_account_is_found_although_its_learner_starts_at_each_release():
    term = Term()
    term.weekly([term.middling[-1]])
    pair = term.second_account()
    assert named(term.attempts()) == {term.names(*pair)}


def test_a_second_account_in_one_exam_is_a_slight_match():
    term = Term(exams=1)
    pair = term.second_account()
    assert (named(term.attempts()), slight(term.attempts())) == (set(), {term.names(*pair): Basis.PASSED_ON})


def test_errors_made_on_purpose_leave_a_slight_match():
    term = Term()
    learner, account = term.second_account()
    term.choices[learner, ::7] = (term.key[::7] + 1) % 4
    assert slight(term.attempts()) == {term.names(learner, account): Basis.PASSED_ON}


def test_accounts_that_sit_one_after_another_are_a_slight_match():
    term = Term()
    clients = term.middling[:3]
    for before, client in pairwise(clients):
        term.times[client] = term.times[before, 14::15].repeat(15) + 60 + 12 * (np.arange(75) % 15)
        term.is_right(client)
    assert (named(term.attempts()), slight(term.attempts())) == (set(), {term.names(*clients): Basis.IN_TURN})


@pytest.mark.parametrize("self_paced", [True, False])
def test_friends_and_guessers_are_no_slight_match(self_paced):
    term = Term(self_paced=self_paced)
    friends_who_take_turns_to_lead(term)
    key_from_elsewhere_among_guessers(term)
    assert slight(term.attempts()) == {}


@pytest.mark.parametrize("friend_leads", [True, False])
def test_the_honest_friend_of_a_learner_who_is_told_is_left_out(friend_leads):
    term = Term()
    learner, account = term.second_account()
    friend = term.ranked[-8]
    term.times[friend] = term.times[learner] + (-15 if friend_leads else 5)
    assert slight(term.attempts()) == {}
    assert named(term.attempts()) == {term.names(learner, account)}


def flawless_learner_behind_the_weakest(term):
    term.trails(term.ranked[-1], term.ranked[2])
    term.is_right(term.ranked[-1])


def improves_beside_a_friend(term):
    term.trails(term.middling[0], term.middling[1], term.exam >= 2)
    term.is_right(term.middling[0], term.exam >= 2)


def friends_who_take_turns_to_lead(term):
    for _ in range(8):
        term.taking_turns(told=False)


def lingers_where_unsure_behind_a_friend(term):
    term.trails(term.middling[0], term.middling[1])
    term.times[term.middling[0]] += 100 * (term.choices[term.middling[0]] != term.key)


def good_learner_beside_a_guesser(term):
    term.guesses(term.ranked[0], term.times[term.ranked[-10]] - 20)


def key_from_elsewhere_among_guessers(term):
    for row in term.middling[:12]:
        term.is_right(row, term.exam >= term.rng.integers(4))
    for row in term.ranked[:6]:
        term.guesses(row, term.times[row].copy())


def flawless_learners_paced_by_a_teacher(term, section_size=80):
    for row in term.ranked[-4:]:
        term.is_right(row)
    term.paced_by_teacher(section_size)


def flawless_learners_in_small_sections(term):
    flawless_learners_paced_by_a_teacher(term, 5)


def one_submit_for_a_page(term):
    term.times = term.times[:, 14::15].repeat(15, axis=1)
    key_from_elsewhere_among_guessers(term)


@pytest.mark.parametrize("self_paced", [True, False])
@pytest.mark.parametrize(
    "bend",
    [
        flawless_learner_behind_the_weakest,
        improves_beside_a_friend,
        friends_who_take_turns_to_lead,
        lingers_where_unsure_behind_a_friend,
        good_learner_beside_a_guesser,
        key_from_elsewhere_among_guessers,
        flawless_learners_paced_by_a_teacher,
        flawless_learners_in_small_sections,
        one_submit_for_a_page,
    ],
)
def test_look_alikes_stay_unnamed(bend, self_paced):
    term = Term(self_paced=self_paced, seed=1)
    bend(term)
    assert named(term.attempts()) == set()


def test_timing_alone_opens_nothing_at_any_rate():
    term = Term()
    term.guesses(term.ranked[0], term.times[term.middling[0]] - 20)
    assert named(term.attempts(), false_alarm_rate=0.5) == set()


def test_plain_copying_is_left_to_the_other_kind():
    course = simulate(groups=[Plant(share=1)] * 3, retries=True)
    assert named(course.attempts) == set()


def test_teammates_are_no_evidence_against_each_other():
    term = Term()
    allowed, other = term.taking_turns(), term.second_account()
    assert named(term.attempts()) == {term.names(*allowed), term.names(*other)}
    assert named(term.attempts(), teams=(tuple(term.names(*allowed)),)) == {term.names(*other)}


def test_neither_names_nor_the_order_of_rows_matter():
    term = Term(self_paced=False)
    term.second_account(), term.taking_turns()
    attempts = term.attempts()
    rows, seats = term.rng.permutation(len(attempts.item)), term.rng.permutation(80).astype(np.int32)
    columns = {name: getattr(attempts, name)[rows] for name in ("item", "answer", "correct", "time")}
    presses = attempts.show_answer
    shuffled = replace(
        attempts,
        learners=tuple(Learner(str(seat), f"renamed{seat}") for seat in range(80)),
        learner=seats[attempts.learner[rows]],
        show_answer=Moments(seats[presses.learner][::-1], presses.subject[::-1], presses.time[::-1]),
        **columns,
    )
    one, other = detect(attempts), detect(shuffled)
    assert len(one.findings) == 2
    assert [(f.scores, f.handovers) for f in one.findings] == [(f.scores, f.handovers) for f in other.findings]
    assert one.reach == other.reach


@pytest.mark.filterwarnings("error")
def test_a_course_can_be_scanned_at_any_moment():
    term = Term(30, self_paced=False)
    pair = term.second_account()
    looks = np.quantile(term.times, [0, 0.001, 0.02, 0.1, 0.19, 0.21, 0.5, 0.9, 1])
    found = [named(term.attempts(until=look)) for look in looks]
    assert found[0] == set()
    assert set().union(*found) == {term.names(*pair)}


@pytest.mark.filterwarnings("error")
def test_some_answers_may_lack_a_time_or_a_mark():
    term = Term()
    pair = term.second_account()
    attempts = term.attempts()
    attempts.time[(attempts.item == 3) | (attempts.learner == term.ranked[0])] = np.nan
    attempts.correct[attempts.item == 20] = -1
    attempts.show_answer.time[::20] = np.nan
    assert named(attempts) == {term.names(*pair)}


def test_the_reach_tells_courses_apart():
    assert detect(Term().attempts()).reach.sharing_all >= 0.9
    paced = Term()
    paced.paced_by_teacher(80)
    for term in (paced, Term(exams=1), Term(ease=6)):
        assert not detect(term.attempts()).reach.can_tell
    assert Remedy.HARDER_QUESTIONS in detect(Term(ease=6).attempts()).reach.remedies


def test_without_times_or_feedback_nothing_is_checked():
    attempts = Term().attempts()
    assert detect(replace(attempts, time=attempts.time * np.nan)).reach.remedies == (Remedy.TIMES,)
    assert detect(Term().attempts(tick=86400)).reach.remedies == (Remedy.TIMES,)
    assert detect(simulate().attempts).reach.remedies == (Remedy.FEEDBACK,)
    assert detect(Term().attempts(show_correctness="never")).reach.remedies == (Remedy.FEEDBACK,)
    assert detect(Term(5).attempts()).reach.remedies == (Remedy.MORE_LEARNERS,)
