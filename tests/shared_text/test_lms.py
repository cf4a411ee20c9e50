"""Open responses in an LMS: live, and backfilled from the real edx-submissions."""

import pytest
from common.djangoapps.student.models import AnonymousUserId
from submissions import api as submissions
from submissions import team_api

from collusion_edx import api
from collusion_edx.analysis.inputs import UnreadWork
from collusion_edx.models import Entry
from collusion_edx.records.facts import ANSWERED
from collusion_edx.report.headline import left_out
from tests import lms
from tests.lms import COURSE, Subsection, usage_key
from tests.plugin.events import event, send
from tests.shared_text.classes import ESSAY, READING, changed, classmates
from tests.shared_text.test_reading import BLOCK, report_of

pytestmark = pytest.mark.django_db


def publish():
    blocks = {BLOCK: "Essay", usage_key("lti_consumer", "tool"): "A tool"}
    fields = {"prompts": [{"description": f"<h3>Discuss</h3><p>{READING}</p>"}], "has_score": True}
    lms.add_course(exams=[Subsection(usage_key("sequential", "final"), "Final", blocks, problem_fields=fields)])


def anonymous_id(user):
    return AnonymousUserId.objects.get_or_create(user=user, anonymous_user_id=f"{user.id:032x}")[0].anonymous_user_id


def hand_in(user, text, *, live, files=()):
    """As ORA does it: the library stores the answer, and an event repeats what it returns."""
    item = {"student_id": anonymous_id(user), "course_id": COURSE, "item_id": BLOCK, "item_type": "openassessment"}
    stored = submissions.create_submission(item, {"parts": [{"text": text}], "file_keys": list(files)})
    data = {name: stored[name] for name in ("attempt_number", "created_at", "submitted_at", "answer")}
    if live:
        module = {"display_name": "Essay", "usage_key": BLOCK}
        send(event(user, "openassessmentblock.create_submission", data, module=module))


def sit(*, live):
    """The first two share an essay, and the next two restate the long prompt."""
    publish()
    texts = [
        f"<p>{ESSAY}</p>",
        changed(ESSAY),
        *(f"{READING} {text}" for text in classmates(2, 30)),
        *classmates(16, seed=1),
    ]
    users = [lms.add_user(f"l{who}") for who in range(len(texts))]
    for user, text in zip(users, texts, strict=True):
        hand_in(user, text, live=live, files=["photo.png"] * (user is users[-1]))
    return users


def scanned(*, backfill=False):
    if backfill:
        api.backfill_course(COURSE)
    api.scan_course(COURSE)
    course = api.get_course(COURSE)
    return [{one.username for one in case.learners} for case in course.cases], course.result


def stored_texts():
    return Entry.objects.filter(kind=ANSWERED).count()


@pytest.mark.parametrize("live", [True, False])
def test_live_or_backfilled_each_text_is_stored_once(live):
    users = sit(live=live)
    cases, result = scanned(backfill=not live)
    assert (cases, result.patterns) == ([{"l0", "l1"}], ())
    assert [(one.exam.title, one.learners, one.questions) for one in result.exams] == [("Final", 20, 1)]
    assert result.left_out.unread == {UnreadWork.FILES: 1, UnreadWork.OTHER_BLOCKS: 1}
    assert "1 open response came with uploaded files, which are not read." in left_out(result)
    assert scanned(backfill=True)[0] == cases
    assert stored_texts() == len(users)


def test_a_backfill_leaves_out_teams_and_what_staff_deleted():
    users = sit(live=False)
    submissions.reset_score(anonymous_id(users[1]), COURSE, BLOCK, clear_state=True)
    team = [lms.add_user(f"t{who}") for who in range(2)]
    answer = {"parts": [{"text": classmates(1, seed=3)[0]}]}
    team_api.create_submission_for_team(COURSE, BLOCK, "team", team[0].id, list(map(anonymous_id, team)), answer)
    cases, result = scanned(backfill=True)
    assert (cases, result.left_out.unread[UnreadWork.TEAM], stored_texts()) == ([], 2, len(users) - 1)


def test_the_operator_can_turn_texts_off(settings, tmp_path):
    settings.COLLUSION_EDX_RECORD_TEXTS = False
    sit(live=True)
    api.import_files([report_of(tmp_path)])
    cases, result = scanned(backfill=True)
    assert (cases, stored_texts(), result.left_out.unread[UnreadWork.OTHER_BLOCKS]) == ([], 0, 2)


def test_texts_that_no_retirement_could_find_are_not_stored(tmp_path):
    publish()
    assert "a backfill brings their responses" in " ".join(api.import_files([report_of(tmp_path, named=False)]).notes)
    assert not stored_texts()
