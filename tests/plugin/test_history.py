"""The states here come from the real ProblemBlock, saved after each request as the LMS saves them."""

from copy import deepcopy
from datetime import timedelta

import pytest
from django.utils import timezone
from lms.djangoapps.courseware.models import StudentModuleHistory
from xblock.fields import Scope

from collusion_edx import api, edxapp
from collusion_edx.analysis.inputs import NO_MARK
from collusion_edx.edxapp import states
from collusion_edx.errors import InputError
from collusion_edx.models import Entry
from collusion_edx.reading.files import read_files
from collusion_edx.records.facts import Answered, Rescored, Source
from tests import lms, xblocks
from tests.lms import COURSE, OTHER_COURSE, Subsection, usage_key
from tests.reading.logs import saved
from tests.storage.helpers import stored_attempts

PROBLEM = usage_key("problem", "quiz")


def publish(**fields):
    lms.add_course(exams=[Subsection(usage_key("sequential", "final"), "Final", {PROBLEM: "Quiz"}, **fields)])


class Sitting:
    def __init__(self, user, **fields):
        self.user = user
        self.fields, self.earlier = fields, []
        self.block = xblocks.problem_block(user, PROBLEM, xblocks.multiple_choice([1]), **fields)
        self.block.set_state_from_lcp()
        self.save()

    def state(self):
        fields = [field for field in self.block.fields.values() if field.scope == Scope.user_state]
        return {field.name: field.read_json(self.block) for field in fields}

    def save(self, after=timedelta()):
        lms.save_state(self.user, COURSE, PROBLEM, self.state(), timezone.now() + after)

    def log(self):
        return [*self.earlier, *self.block.runtime.published]

    def rescore(self, key):
        """By a task, which loads the problem afresh."""
        self.earlier, fields = self.log(), self.fields | deepcopy(self.state())
        self.block = xblocks.problem_block(self.user, PROBLEM, xblocks.multiple_choice([key]), **fields)
        self.block.rescore()
        self.save(after=timedelta(minutes=5))

    def submit(self, choice, **timing):
        self.block.submit_problem(xblocks.form(self.block, [choice]))
        self.save(**timing)

    def draft(self, choice):
        self.block.save_problem(xblocks.form(self.block, [choice]))
        self.save()


@pytest.fixture
def sitting(learner):
    publish()
    return Sitting(learner)


def read():
    return [(type(fact), fact.answer, fact.correct) for record in edxapp.history(COURSE) for fact in record.facts]


def test_every_attempt_is_rebuilt_and_views_drafts_and_resets_are_not(sitting):
    sitting.draft(3)
    sitting.submit(0)
    sitting.block.reset_problem(None)
    sitting.save()
    sitting.submit(1)
    sitting.draft(2)
    assert read() == [(Answered, "choice_0", False), (Answered, "choice_1", True)]
    first, _ = edxapp.history(COURSE)
    assert (first.course, first.learner, first.username) == (COURSE, str(sitting.user.id), sitting.user.username)
    assert first.facts == (Answered(f"{PROBLEM}#quiz_2_1", "choice_0", 0, -1, Source.LMS_HISTORY, "Quiz", attempt=1),)


def test_an_attempt_after_staff_zeroed_the_count_is_kept(sitting):
    sitting.submit(0)
    sitting.block.attempts = 0
    sitting.save()
    sitting.submit(2)
    assert read() == [(Answered, "choice_0", False), (Answered, "choice_2", False)]


def test_a_changed_mark_is_a_rescore(sitting):
    sitting.submit(0)
    sitting.block.correct_map["quiz_2_1"]["correctness"] = "correct"
    sitting.save()
    assert read() == [(Answered, "choice_0", False), (Rescored, "choice_0", True)]


def test_a_click_is_one_submission_from_live_events_and_history_together(sitting):
    sitting.submit(0, after=timedelta(milliseconds=40))
    assert api.scan_course(COURSE).attempts == 1
    api.backfill_course(COURSE)
    assert api.scan_course(COURSE).attempts == 1


def test_a_backfill_mends_what_live_recording_missed(sitting, settings):
    settings.COLLUSION_EDX_ENABLED = False
    sitting.submit(0)
    settings.COLLUSION_EDX_ENABLED = True
    sitting.submit(1)
    result = api.scan_course(COURSE)
    assert (result.questions, result.lost_firsts) == (0, 1)
    api.backfill_course(COURSE)
    mended = api.scan_course(COURSE)
    assert (mended.attempts, mended.exams[0].share_right) == (2, 0)


def test_without_history_rows_a_first_attempt_keeps_its_own_time(sitting):
    sitting.submit(0)
    sitting.save(after=timedelta(days=3))
    StudentModuleHistory.objects.all().delete()
    [submission] = edxapp.history(COURSE)
    assert submission.time == sitting.block.last_submission_time.replace(microsecond=0).timestamp()


def test_without_history_rows_a_retry_does_not_pass_for_a_first_attempt(sitting):
    sitting.submit(0)
    sitting.submit(1)
    StudentModuleHistory.objects.all().delete()
    Entry.objects.all().delete()
    assert api.backfill_course(COURSE) == 1
    result = api.scan_course(COURSE)
    assert (result.questions, result.lost_firsts) == (0, 1)


@pytest.mark.parametrize("seed", [0, 1, 7])
def test_every_seed_of_a_randomised_problem_is_a_variant(learner, seed):
    publish(randomised=True)
    Sitting(learner, rerandomize="per_student", seed=seed).submit(0)
    assert [record.facts[0].variant for record in edxapp.history(COURSE)] == [seed]


def test_an_unreadable_state_costs_only_itself(sitting):
    StudentModuleHistory.objects.update(state="{cut off")
    sitting.submit(0)
    assert read() == [(Answered, "choice_0", False)]


def test_queries_and_progress_go_by_the_batch(course, monkeypatch, django_assert_num_queries):
    publish()
    for number in range(6):
        Sitting(lms.add_user(f"learner{number}")).submit(0)
    monkeypatch.setattr(states, "BATCH", 4)
    shares = []
    # The course, its outline, the ids and the open responses; then states, usernames and history.
    with django_assert_num_queries(5 + 2 * 3):
        assert len({record.learner for record in edxapp.history(COURSE, shares.append)}) == 6
    assert shares == [0, 4 / 6]


def test_a_problem_that_left_the_course_is_still_read(sitting):
    sitting.submit(0)
    lms.add_course(exams=None)
    assert read() == [(Answered, "choice_0", False)]


def test_an_unknown_course_is_refused(db):
    with pytest.raises(InputError, match="has no course"):
        list(edxapp.history(OTHER_COURSE))


def test_there_is_no_history_outside_an_lms(no_platform):
    with pytest.raises(InputError, match="inside an LMS"):
        list(edxapp.history(COURSE))


def attempts_from(source, sittings, folder):
    if source == "log":
        return read_files([saved(folder, [line for one in sittings for line in one.log()])]).courses[0].attempts
    if source != "live":
        Entry.objects.all().delete()
        if source == "present state":
            StudentModuleHistory.objects.all().delete()
        api.backfill_course(COURSE)
    return stored_attempts()


def work(sitting, steps):
    """A number is a click, "-1" one that the timer between attempts refuses, and "s1" a saved draft."""
    for step in steps.split():
        sitting.block.submission_wait_seconds = 600 if step[0] == "-" else 0
        (sitting.draft if step[0] == "s" else sitting.submit)(int(step[-1]))
    return sitting


def marked(attempts):
    return {
        (attempts.answers[answer], correct)
        for answer, correct in zip(attempts.answer, attempts.correct.tolist(), strict=True)
    }


@pytest.mark.parametrize("source", ["live", "log", "history", "present state"])
@pytest.mark.parametrize(
    ("steps", "rescored"),
    [("0 s1", 1), ("1 s0", 1), ("0 -2 1", 1), ("0 -1 2", 1), ("0 -2 1", 2), ("0 -2 1", 7)],
)
def test_a_rescore_that_judges_another_answer_than_it_shows_changes_no_mark(db, tmp_path, source, steps, rescored):
    publish()
    plans = [steps, steps, "1", "1", "1", "0", "2"]
    sittings = [work(Sitting(lms.add_user(f"learner{number}")), plan) for number, plan in enumerate(plans)]
    for sitting in sittings[:rescored]:
        sitting.rescore(key=1)
    found = marked(attempts_from(source, sittings, tmp_path))
    if source == "present state":  # It cannot tell whether it was rescored, and so gives no mark.
        found = {(answer, correct) for answer, correct in found if correct != NO_MARK}
    assert found == {("choice_0", 0), ("choice_1", 1), ("choice_2", 0)}


@pytest.mark.parametrize("source", ["live", "log", "history"])
@pytest.mark.parametrize("plans", [["0 -2 1", "2 s0", "1", "0", "2", "0 1"], ["0 1", "0 1", "0 2", "0 2"]])
def test_a_corrected_key_still_reaches_every_attempt(db, tmp_path, source, plans):
    publish()
    sittings = [work(Sitting(lms.add_user(f"learner{number}")), plan) for number, plan in enumerate(plans)]
    for sitting in sittings:
        sitting.rescore(key=2)
    assert marked(attempts_from(source, sittings, tmp_path)) == {("choice_0", 0), ("choice_1", 0), ("choice_2", 1)}


@pytest.mark.parametrize(("source", "presses"), [("live", 1), ("log", 1), ("history", 0)])
def test_show_answer_is_known_from_events_but_not_from_the_history(sitting, tmp_path, source, presses):
    sitting.submit(1)
    sitting.block.get_answer(None)
    sitting.save()
    attempts = attempts_from(source, [sitting], tmp_path)
    assert (len(attempts.time), attempts.show_answer.subject.tolist()) == (1, [0] * presses)
    assert all(attempts.show_answer.time >= attempts.time[0])
