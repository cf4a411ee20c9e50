from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.findings import CaseKind, Strength, Tally
from collusion_edx.analysis.settings import Settings
from collusion_edx.api import AccessKind, Happening, Lapse, MemberState, Status, Unseen
from collusion_edx.errors import InputError
from collusion_edx.report.review_words import steps
from tests import lms
from tests.lms import COURSE, OTHER_COURSE
from tests.storage.cases import (
    DUE,
    case,
    current,
    decide,
    file,
    happenings,
    ids,
    invite,
    learner,
    member,
    names,
    outcome,
    printed,
    raise_case,
    refer,
    rescan,
    states,
)
from tests.storage.helpers import ADA, BEN, click, small_course, submissions, tables_holding

pytestmark = pytest.mark.usefixtures("scan_without_cases")


def test_cases_keep_their_numbers_when_their_order_changes():
    rescan("ab", "cd")
    decide(2, Status.ALLOWED)
    rescan("ef", "dc", "ab")
    assert list(current().items()) == [(3, ("ef", Status.OPEN)), (2, ("dc", Status.ALLOWED)), (1, ("ab", Status.OPEN))]
    assert happenings(1) == [Happening.FOUND]


def test_a_case_stays_unseen_until_it_is_opened():
    rescan("ab")
    rescan("abc")
    assert api.open_case(COURSE, 1, by=ADA).case.unseen == Unseen.NEW
    rescan("abc", weights=(5, 5.1))
    assert case(1).unseen is None
    rescan("abc", once_in=1e7)
    rescan("abc", once_in=1e7)
    assert case(1).unseen == Unseen.CHANGED


def test_one_member_in_common_is_another_case():
    rescan("ab")
    decide(1, Status.REFERRED)
    rescan("ac")
    assert current() == {2: ("ac", Status.OPEN)}


def test_a_referral_does_not_drift_to_people_who_were_not_referred():
    rescan("ab")
    decide(1, Status.REFERRED)
    rescan("abcde")
    rescan("bcde")
    assert current() == {2: ("bcde", Status.OPEN)}


def test_a_merged_case_keeps_its_history_and_comes_back_after_a_split():
    rescan("abc", "de")
    decide(2, Status.ALLOWED, "Lab partners.")
    rescan("abcde")
    assert current() == {1: ("abcde", Status.OPEN)}
    assert (case(2).merged_into, case(2).members) == (1, ())
    assert api.get_case(COURSE, 1).history[-1].other == 2
    rescan("de", "abc")
    assert current() == {1: ("abc", Status.OPEN), 2: ("de", Status.ALLOWED)}
    assert api.get_case(COURSE, 2).history[1].note == "Lab partners."


def test_a_merger_carries_on_the_referred_case():
    rescan("abc", "de")
    decide(2, Status.REFERRED)
    rescan("abcde")
    assert current() == {2: ("abcde", Status.REFERRED)}
    assert (case(2).unseen, names(file(2).evidence.members)) == (Unseen.CHANGED, "de")


def test_two_dismissed_cases_that_merge_come_back():
    rescan("ab", "cd")
    decide(1, Status.DISMISSED)
    decide(2, Status.DISMISSED)
    rescan("abcd")
    assert current() == {1: ("abcd", Status.OPEN)}


@pytest.mark.parametrize("status", Status)
def test_both_parts_of_a_split_keep_the_decision(status):
    rescan("abcde")
    decide(1, status)
    rescan("de", "abc")
    assert current() == {1: ("abc", status), 2: ("de", status)}
    assert happenings(2)[-1] == Happening.SPLIT_FROM
    assert set(states(2).values()) == set(states(1).values())
    assert names(file(2).evidence.members) == ("de" if status == Status.OPEN else "abcde")


def test_a_dismissed_case_comes_back_only_on_new_evidence():
    rescan("abc")
    decide(1, Status.DISMISSED)
    rescan("abc", weights=(50, 50), once_in=1e7)
    rescan("ab", weights=(5, 5, 3))
    rescan()
    rescan("abc", weights=(5, 5, 3))
    assert (case(1).status, case(1).unseen, case(1).returned) == (Status.DISMISSED, None, False)
    rescan("abc", weights=(5, 5, 3, 3))
    assert (case(1).status, case(1).unseen, case(1).returned) == (Status.OPEN, Unseen.CHANGED, True)
    assert happenings(1)[-1] == Happening.RETURNED
    decide(1, Status.DISMISSED)
    rescan("abc", weights=(5, 5, 3, 3))
    assert (case(1).status, case(1).returned) == (Status.DISMISSED, False)


def test_allowed_teamwork_comes_back_only_with_a_new_member():
    rescan("ab")
    decide(1, Status.ALLOWED)
    rescan("ab", weights=(5,) * 20)
    assert case(1).status == Status.ALLOWED
    rescan("abc")
    assert (case(1).status, case(1).returned) == (Status.OPEN, True)


def test_a_case_that_lapses_names_nobody():
    rescan("ab")
    rescan()
    course = api.get_course(COURSE)
    assert (course.cases, course.result.verdict.cases) == ((), ())
    assert [(view.number, view.learners, view.former_members) for view in course.past_cases] == [(1, (), ())]
    with pytest.raises(api.NotFound):
        file(1)
    with pytest.raises(InputError, match="cannot be referred"):
        decide(1, Status.REFERRED)
    assert happenings(1) == [Happening.FOUND, Happening.LAPSED]


def test_a_referral_freezes_the_file_and_tells_when_support_has_gone():
    rescan("abc")
    assert file(1).frozen_at is None
    decide(1, Status.REFERRED, "To the committee 😀")
    frozen = file(1)
    assert (frozen.status, frozen.history[1].note, frozen.supported) == (Status.REFERRED, "To the committee 😀", True)
    rescan("abc", weights=(9, 9, 9))
    api.add_note(COURSE, 1, "A later note.", by=ADA, seen=0)
    assert replace(file(1), addendum=()) == frozen
    assert [line.note for line in file(1).addendum] == ["A later note."]
    rescan("ab")
    assert replace(file(1), addendum=()) == replace(frozen, supported=False)
    rescan()
    assert (case(1).unseen, file(1).evidence) == (Unseen.CHANGED, frozen.evidence)


def test_referring_again_freezes_a_new_file_and_keeps_the_old():
    rescan("ab")
    decide(1, Status.REFERRED)
    rescan("abc")
    assert names(file(1).evidence.members) == "ab"
    decide(1, Status.REFERRED)
    referrals = [line.id for line in api.get_case(COURSE, 1).history if line.has_file]
    assert [names(file(1, referral=line).evidence.members) for line in referrals] == ["ab", "abc"]
    assert names(file(1).evidence.members) == "abc"


def test_a_file_lists_no_account_from_the_settings():
    api.save_settings(COURSE, api.CourseSettings(analysis=Settings(excluded=("x",), teams=(("y", "z"),))))
    api.scan_course(COURSE)
    rescan("ab")
    assert (file(1).scan.excluded_accounts, file(1).scan.allowed_teams) == (1, 1)
    assert "'y'" not in repr(file(1))


def test_a_decision_on_a_group_that_has_changed_is_kept_but_not_applied():
    rescan("ab")
    seen = case(1).revision
    rescan("abc")
    assert not api.decide(COURSE, 1, Status.REFERRED, by=ADA, note="Both admitted it.", seen=seen)
    last = api.get_case(COURSE, 1).history[-1]
    assert (last.happening, last.status, last.note) == (Happening.NOT_APPLIED, Status.REFERRED, "Both admitted it.")
    assert case(1).status == Status.OPEN


def test_two_people_deciding_at_once_lose_nothing(transactional_db):
    rescan("ab")
    together = Barrier(2)

    def act(by, status):
        together.wait()
        try:
            return api.decide(COURSE, 1, status, by=by, note=f"by {by.username}", seen=0)
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        applied = list(pool.map(act, (ADA, BEN), (Status.DISMISSED, Status.REFERRED)))
    assert sorted(applied) == [False, True]
    assert case(1).status == (Status.DISMISSED if applied[0] else Status.REFERRED)
    lines = api.get_case(COURSE, 1).history[1:]
    assert {(line.actor, line.note) for line in lines} == {(ADA, "by teacher_ada"), (BEN, "by teacher_ben")}


def test_an_endless_note_is_refused():
    rescan("ab")
    with pytest.raises(InputError, match="20,000"):
        decide(1, Status.DISMISSED, "x" * 20_001)


def test_opening_and_exporting_are_logged():
    rescan("ab", "cd")
    api.open_case(COURSE, 1, by=BEN)
    api.log_access(COURSE, AccessKind.COPY, by=ADA, number=1, subject=learner("a"))
    api.open_case(COURSE, 2, by=BEN)
    api.log_access(COURSE, AccessKind.DOWNLOADED, by=ADA, detail="pairs.csv")
    assert [(line.kind, line.actor, line.subject) for line in api.get_access_log(COURSE, 1)] == [
        (AccessKind.COPY, ADA, learner("a")),
        (AccessKind.OPENED, BEN, None),
    ]
    assert (len(api.get_access_log(COURSE)), api.get_access_log(OTHER_COURSE)) == (4, ())


@pytest.mark.parametrize(
    ("course_id", "number"), [(OTHER_COURSE, 1), (COURSE.lower(), 1), (COURSE, 3), (COURSE, 9**40)]
)
def test_only_the_courses_own_cases_are_found(course_id, number):
    rescan("ab")
    with pytest.raises(api.NotFound):
        api.open_case(course_id, number, by=ADA)


@pytest.mark.parametrize("offset", [0, 9**40])
def test_another_cases_file_is_not_found(offset):
    rescan("ab", "cd")
    decide(1, Status.REFERRED)
    with pytest.raises(api.NotFound):
        file(2, referral=api.get_case(COURSE, 1).history[1].id + offset)


def test_a_real_case_returns_when_a_later_exam_matches_too():
    lms.add_course_of(small_course().attempts)
    records = submissions()
    api.import_records(records[: len(records) * 2 // 3])
    api.scan_course(COURSE)
    decide(1, Status.DISMISSED)
    members = set(case(1).learners)
    api.import_records([click(learner="98", username="latecomer")])
    api.scan_course(COURSE)
    assert case(1).status == Status.DISMISSED
    api.import_records(records)
    api.scan_course(COURSE)
    assert (case(1).status, case(1).returned, set(case(1).learners)) == (Status.OPEN, True, members)


def test_a_list_has_each_members_figures_and_reads_no_evidence(monkeypatch):
    rescan("ab", "cde", once_in=2e4)
    monkeypatch.setattr("collusion_edx.storage.cases.snapshots._KINDS", {})
    first, second = api.get_course(COURSE).cases
    assert (first.kind, first.strength, first.exam_keys) == (CaseKind.SHARED_ANSWERS, Strength.VERY_STRONG, ("exam",))
    assert [(one.tally, round(one.once_in)) for one in second.members[:2]] == [
        (Tally(1, 20, 18, 7), 20_000),
        (Tally(0, 20, 18, 7), 20_000),
    ]


def test_each_member_has_their_own_outcome():
    rescan("abc")
    outcome(1, "a", MemberState.CLEARED)
    outcome(1, "b", MemberState.UPHELD, sanction="No credit for the exam")
    assert case(1).awaiting
    decide(1, Status.REFERRED)
    assert states(1) == {"a": "cleared", "b": "upheld", "c": "referred"}
    assert not case(1).awaiting
    outcome(1, "c", MemberState.WARNED)
    assert [one.standing.label for one in file(1).members] == ["cleared", "upheld", "warned"]
    assert (member(1, "b").standing.sanction, member(1, "b").decided_by) == ("No credit for the exam", ADA)
    assert [(names(line.about), line.state) for line in file(1).addendum] == [("c", MemberState.WARNED)]


@pytest.mark.parametrize("status", [Status.DISMISSED, Status.ALLOWED, Status.REFERRED])
def test_someone_who_joins_a_decided_case_is_to_review_whatever_is_noted(status):
    rescan("ab")
    decide(1, status)
    before = states(1)
    rescan("abc")
    api.add_note(COURSE, 1, "Seen.", by=ADA)
    assert states(1) == before | {"c": "to_review"}
    assert case(1).awaiting


def test_reopening_undoes_the_dismissal_and_no_members_own_outcome():
    rescan("abc")
    outcome(1, "a", MemberState.CLEARED)
    decide(1, Status.DISMISSED)
    decide(1, Status.OPEN)
    assert states(1) == {"a": "cleared", "b": "to_review", "c": "to_review"}


def test_a_dismissed_case_cannot_hold_an_upheld_member():
    rescan("ab")
    decide(1, Status.DISMISSED)
    outcome(1, "a", MemberState.UPHELD)
    assert case(1).status == Status.OPEN
    with pytest.raises(InputError, match="warned or upheld"):
        decide(1, Status.DISMISSED)
    with pytest.raises(InputError, match="sanction"):
        outcome(1, "b", MemberState.CLEARED, sanction="None")


def test_new_evidence_brings_back_a_cleared_member_and_changes_no_other_outcome():
    rescan("ab")
    outcome(1, "a", MemberState.CLEARED)
    outcome(1, "b", MemberState.WARNED)
    rescan("ab", weights=(5, 5, 5))
    assert (states(1), case(1).returned) == ({"a": "to_review", "b": "warned"}, True)


def test_a_member_of_another_case_cannot_be_chosen():
    rescan("ab", "cd")
    with pytest.raises(InputError, match="this case's members"):
        api.set_outcome(COURSE, 1, ids(1, "a") + ids(2, "c"), MemberState.UPHELD, by=ADA, seen=0)


def test_a_request_that_comes_twice_counts_once():
    rescan("ab")
    for _ in range(2):
        assert api.decide(COURSE, 1, Status.REFERRED, by=ADA, note="Once.", seen=0, once="a token")
        api.add_note(COURSE, 1, "Also once.", by=ADA, once="another")
    assert [line.note for line in api.get_case(COURSE, 1).history if line.note] == ["Once.", "Also once."]


def test_members_who_were_pursued_stay_in_sight_when_the_case_lapses():
    rescan("abc")
    refer(1, "a")
    invite(1, "b")
    api.open_case(COURSE, 1, by=ADA)
    rescan()
    assert (states(1), case(1).unseen) == ({"a": "referred", "b": "invited"}, Unseen.CHANGED)
    assert not api.get_letter(member(1, "b").token).copy.supported
    assert outcome(1, "ab", MemberState.CLEARED)
    assert [line.happening for line in file(1).addendum][:2] == [Happening.INVITED, Happening.LAPSED]


@pytest.mark.parametrize(
    ("scope", "cause"),
    [
        ({"learners": frozenset({learner("a").key})}, Lapse.LEFT_OUT),
        ({"teams": [("a", learner("b").key)]}, Lapse.TEAM),
        ({"exams": frozenset()}, Lapse.EXAMS),
        ({"new_settings": True}, Lapse.SETTINGS),
        ({"new_release": True}, Lapse.RELEASE),
        ({"teams": [("a", "c")]}, Lapse.ANSWERS),
    ],
)
def test_a_case_that_lapses_says_why(scope, cause):
    rescan("ab")
    rescan(**scope)
    assert case(1).lapse is cause


def test_a_letter_stands_from_the_invitation_on():
    rescan("abc")
    (invited,) = invite(1, "b", "Dear b")
    rescan("abcd", weights=(1,))
    letter = api.get_letter(invited.token)
    assert (letter.learner, letter.text, letter.due, letter.copy.reader) == (learner("b"), "Dear b", DUE, 1)
    assert (names(letter.copy.evidence.members), len(letter.copy.evidence.members)) == ("b", 3)
    seen = case(1).revision
    for text in ("We studied together.", "We studied together.", "One more thing."):
        api.reply(invited.token, text, once="a token")
    assert [line.note for line in api.get_letter(invited.token).statements] == [
        "We studied together.",
        "One more thing.",
    ]
    assert not api.set_outcome(COURSE, 1, [invited.id], MemberState.UPHELD, by=ADA, seen=seen)
    assert states(1)["b"] == "replied"
    outcome(1, "b", MemberState.CLEARED)
    api.reply(invited.token, "Just too late.")
    assert (states(1)["b"], case(1).unseen, file(1).history[-1].note) == ("cleared", Unseen.CHANGED, "Just too late.")


def test_a_member_who_splits_off_takes_their_letter_and_statement_along():
    rescan("abcde")
    (invited,) = invite(1, "e")
    api.reply(invited.token, "Not me.")
    rescan("abc", "de")
    assert (states(1).keys(), states(2)) == (set("abc"), {"d": "to_review", "e": "replied"})
    assert [line.note for line in api.get_letter(invited.token).statements] == ["Not me."]


def test_no_scan_touches_a_raised_case():
    assert raise_case("ab", once="1") == raise_case("ba", once="1") == raise_case("ab", "Another tip.") == 1
    rescan("ab")
    rescan("cd")
    assert current() == {3: ("cd", Status.OPEN), 1: ("ab", Status.OPEN)}
    assert (case(1).kind, case(1).strength) == (CaseKind.RAISED, None)
    assert happenings(1) == [Happening.RAISED, Happening.NOTED]


def test_retirement_removes_a_members_letter_statement_and_outcome():
    rescan("abc")
    a, b = invite(1, "a", "A letter for one") + invite(1, "b", "A letter for another")
    api.reply(a.token, "Words of my own")
    api.reply(b.token, "I sat beside a, nothing more")
    decide(1, Status.REFERRED)
    outcome(1, "a", MemberState.UPHELD, sanction="A sanction of theirs")
    api.log_access(COURSE, AccessKind.COPY, by=ADA, number=1, subject=a.learner)
    api.retire(int(a.learner.key), "a")
    for text in ("A letter for one", "Words of my own", "A sanction of theirs", "beside a,"):
        assert not tables_holding(text)
    assert (names(case(1).learners), names(file(1).evidence.members)) == ("bc", "bc")
    assert api.get_access_log(COURSE, 1)[0].subject is None
    assert api.get_letter(b.token).statements[0].note == "I sat beside […], nothing more"


def test_in_a_merger_members_keep_their_outcomes_and_hearings_and_take_them_back():
    rescan("abc", "def")
    outcome(2, "d", MemberState.CLEARED)
    outcome(2, "e", MemberState.UPHELD, sanction="No credit")
    (invited,) = invite(2, "f")
    rescan("abcdef", weights=(5, 5))
    (merged,) = current()
    api.reply(invited.token, "After the merger.")
    assert states(merged) == dict.fromkeys("abc", "to_review") | {"d": "cleared", "e": "upheld", "f": "replied"}
    assert states(3 - merged) == {}
    assert "After the merger." in [line.note for line in file(merged).history]
    for groups in (("abc", "def"), ("abcdef",), ("abc", "def")):
        rescan(*groups)
    assert (states(2), member(2, "e").standing.sanction) == (
        {"d": "cleared", "e": "upheld", "f": "replied"},
        "No credit",
    )
    assert [line.note for line in api.get_letter(invited.token).statements] == ["After the merger."]


def test_a_part_that_also_gains_a_member_takes_its_outcomes_along():
    rescan("abcde")
    decide(1, Status.DISMISSED)
    rescan("abc", "def")
    assert (states(2), case(2).status) == ({"d": "cleared", "e": "cleared", "f": "to_review"}, Status.OPEN)


def test_after_a_split_each_file_goes_on_with_its_own_members():
    rescan("abcde")
    api.enter_statement(COURSE, 1, member(1, "e").id, "Before the referral.", by=ADA)
    decide(1, Status.REFERRED)
    rescan("abc", "de")
    api.reply(invite(2, "e")[0].token, "From the other part.")
    outcome(1, "a", MemberState.CLEARED)
    labels = [[one.standing and one.standing.label for one in file(number).members] for number in (1, 2)]
    assert labels == [["cleared", "referred", "referred", None, None], [None, None, None, "referred", "replied"]]
    assert ["From the other part." in printed(number) for number in (1, 2)] == [False, True]
    assert [printed(number).count("Before the referral.") for number in (1, 2)] == [1, 1]


def test_a_case_goes_on_when_its_cleared_members_drop_out():
    rescan("abcde")
    outcome(1, "de", MemberState.CLEARED)
    rescan("abc")
    assert current() == {1: ("abc", Status.OPEN)}


def test_a_reply_does_not_renew_an_invitation_that_was_taken_back():
    rescan("ab")
    (invited,) = invite(1, "a")
    outcome(1, "a", MemberState.TO_REVIEW)
    api.reply(invited.token, "All the same.")
    assert (states(1)["a"], api.get_letter(invited.token).statements[0].note) == ("to_review", "All the same.")


def test_an_invitation_never_erases_an_outcome():
    rescan("ab")
    outcome(1, "a", MemberState.WARNED)
    with pytest.raises(InputError, match="already has an outcome"):
        invite(1, "ab")
    assert states(1) == {"a": "warned", "b": "to_review"}


def test_an_overtaken_outcome_says_whom_it_was_about():
    rescan("ab")
    assert not api.set_outcome(COURSE, 1, ids(1, "a"), MemberState.UPHELD, by=ADA, seen=7)
    assert steps(api.get_case(COURSE, 1).history)[-1].text.endswith("Upheld (a)")


def test_a_raised_cases_evidence_keeps_its_date():
    raise_case("ab")
    api.scan_course(COURSE)
    assert (file(1).scanned_at, file(1).scan) == (case(1).found_at, None)


def test_a_retired_username_is_struck_from_sanctions_but_not_from_a_cause():
    rescan("abc")
    outcome(1, "b", MemberState.WARNED, sanction=f"As for {Lapse.LEFT_OUT}")
    rescan(learners=frozenset())
    api.record(click(username="left_out"))
    api.retire(7, Lapse.LEFT_OUT.value)
    assert [line.detail for line in file(1).history if line.detail] == ["As for […]", Lapse.LEFT_OUT]
