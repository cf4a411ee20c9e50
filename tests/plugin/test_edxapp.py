import pytest
from django.contrib.auth.models import AnonymousUser, Group
from django.db import connection
from django.http import Http404
from django.test.utils import CaptureQueriesContext
from lms.djangoapps.ccx.models import CustomCourseForEdX
from openedx.core.djangoapps.content.course_overviews.models import CourseOverview
from openedx.core.djangoapps.user_api.models import UserRetirementStatus

from collusion_edx import edxapp
from collusion_edx.analysis.inputs import Exam, Grade, Learner, ProblemSettings
from tests import lms
from tests.lms import COURSE, OTHER_COURSE, Subsection, usage_key

pytestmark = pytest.mark.django_db

MIDTERM, PRACTICE = usage_key("sequential", "midterm"), usage_key("sequential", "practice")
Q1, Q2, Q3 = (usage_key("problem", name) for name in ("zebra", "apple", "warm-up"))


def test_staff_are_exactly_those_with_staff_access(course, learner, other_staff):
    allowed = [
        *(lms.add_role(lms.add_user(role), course, role) for role in ("staff", "limited_staff", "instructor")),
        *(lms.add_role(lms.add_user(f"org_{role}"), course, role, whole_org=True) for role in ("staff", "instructor")),
        lms.add_user("global", is_staff=True),
    ]
    refused = [
        *(lms.add_role(lms.add_user(role), course, role) for role in ("data_researcher", "beta_testers", "ccx_coach")),
        lms.add_user("superuser", is_superuser=True),
        learner,
        other_staff,
        AnonymousUser(),
        None,
    ]
    assert [edxapp.may_review(user, course) for user in allowed] == [True] * len(allowed)
    assert [edxapp.may_review(user, course) for user in refused] == [False] * len(refused)
    assert edxapp.staff(course, edxapp.global_staff()) == tuple(
        Learner(str(user.id), user.username) for user in allowed
    )


def test_a_scan_looks_for_global_staff_only_among_the_courses_people(staff):
    answered, masqueraded, _elsewhere = (lms.add_user(name, is_staff=True) for name in ("ann", "bo", "cy"))
    among = [Learner(str(answered.id), "renamed"), Learner("999", "bo"), Learner("name_only", "name_only")]
    with CaptureQueriesContext(connection) as queries:
        found = edxapp.staff(COURSE, among)
    assert found == tuple(Learner(str(user.id), user.username) for user in (staff, answered, masqueraded))
    assert all(" IN (" in query["sql"] for query in queries)


def test_an_officer_may_review_every_course_and_is_no_member_of_staff(course, other_staff):
    group = lms.make_officer(Group.objects.create(name="Integrity office"))
    direct, member = lms.make_officer(lms.add_user("direct")), lms.add_user("member")
    member.groups.add(group)
    for officer in (direct, member):
        assert [edxapp.may_review(officer, one) for one in (COURSE, OTHER_COURSE, "no key")] == [True, True, False]
    assert edxapp.staff(COURSE, ()) == ()
    left = lms.make_officer(lms.add_user("left", is_active=False))
    for user in (left, lms.add_user("root", is_superuser=True), other_staff, AnonymousUser(), None):
        assert not edxapp.may_review(user, COURSE)


def test_a_deleted_custom_course_is_gone_though_the_modulestore_claims_it(course):
    kept, deleted = lms.add_custom_course(), lms.add_custom_course()
    CustomCourseForEdX.objects.filter(id=deleted.rpartition("@")[2]).delete()
    assert [edxapp.course_exists(one) for one in (kept, deleted)] == [True, False]
    assert list(edxapp.course_titles([kept, deleted])) == [kept]
    assert edxapp.outline(deleted) is None


def test_outline_is_in_course_order_with_names_and_flags():
    exams = [
        Subsection(MIDTERM, "Midterm", {Q1: "Zebras", Q2: "Apples"}, randomised=True),
        Subsection(PRACTICE, "Practice", {Q3: "Warm-up"}, graded=False),
    ]
    lms.add_course(exams=exams)
    assert list(edxapp.outline(COURSE).items()) == [
        (Q1, edxapp.Placement(Exam(MIDTERM, "Midterm"), "Zebras", graded=True, randomised=True)),
        (Q2, edxapp.Placement(Exam(MIDTERM, "Midterm"), "Apples", graded=True, randomised=True)),
        (Q3, edxapp.Placement(Exam(PRACTICE, "Practice"), "Warm-up", graded=False, randomised=False)),
    ]


def test_outline_has_each_problems_settings():
    inherited = {"due": "1970-01-02T00:00:00+00:00", "show_correctness": "past_due"}
    own = {"showanswer": "after_attempts", "attempts_before_showanswer_button": 2, "max_attempts": 3}
    exams = [
        Subsection(MIDTERM, "", {Q1: "", Q2: ""}, fields=inherited, problem_fields=own, deal=1),
        Subsection(PRACTICE, "", {Q3: ""}, deal=-1),
    ]
    lms.add_course(exams=exams)
    outline = edxapp.outline(COURSE)
    assert outline[Q3].settings == ProblemSettings()
    assert outline[Q1].settings == ProblemSettings(
        show_answer="after_attempts",
        attempts_before_show_answer=2,
        show_correctness="past_due",
        max_attempts=3,
        due=86400,
        in_bank=True,
    )


def test_teams_and_grades_are_those_of_the_course(course):
    ann, bo, cy = map(lms.add_user, ["ann", "bo", "cy"])
    lms.add_team(course, [bo, ann])
    lms.add_team(course, [cy])
    lms.add_team(OTHER_COURSE, [ann, cy])
    lms.set_grade(ann, course, 0.8, passed=True)
    lms.set_grade(bo, course, 0.2, passed=False)
    lms.set_grade(cy, OTHER_COURSE, 0.9, passed=True)
    assert edxapp.teams(course) == ((str(ann.id), str(bo.id)), (str(cy.id),))
    assert edxapp.grades(course) == {str(ann.id): Grade(0.8, True), str(bo.id): Grade(0.2, False)}


def test_retired_accounts_are_known_before_and_after_the_pipeline_cleans_up(learner):
    recent, old = lms.add_user("retired__user_ab12"), lms.add_user("retired__user_cd34")
    UserRetirementStatus.objects.create(user=recent, original_username="ann")
    assert edxapp.retired() == (Learner(str(recent.id), "ann"), Learner(str(old.id), old.username))


def test_a_course_exists_while_the_modulestore_has_it(course):
    assert (edxapp.course_ids(), edxapp.course_title(course)) == ([course], "Everyday Science")
    CourseOverview.objects.all().delete()
    assert edxapp.course_exists(course) is True
    lms.delete_course(course)
    assert edxapp.course_exists(course) is False


def test_another_letter_case_is_another_course(course):
    assert edxapp.course_title(course.replace("SCI", "sci")) is None


@pytest.mark.parametrize("course_id", ["", "no key", OTHER_COURSE, f"{COURSE}\n", "course-v1:version@" + "a" * 24])
def test_an_unknown_course_has_nothing(staff, course_id):
    assert not edxapp.may_review(staff, course_id)
    assert edxapp.course_exists(course_id) is False
    assert edxapp.course_title(course_id) is None
    assert edxapp.outline(course_id) is None
    assert (edxapp.staff(course_id, ()), edxapp.teams(course_id), edxapp.grades(course_id)) == ((), (), {})


def test_the_frame_holds_our_page_for_staff_alone(rf, course, staff, learner):
    request = rf.get("/")
    request.user = staff
    page = edxapp.frame(request, course, "<p>Ours</p>", "/our.css", "/our.js").content.decode()
    for part in ("<p>Ours</p>", "/our.css", "/our.js", 'id="tab-exam_integrity"', "Exam integrity | Everyday Science"):
        assert part in page
    assert "None" not in page
    request.user = learner
    with pytest.raises(Http404):
        edxapp.frame(request, course, "<p>Ours</p>", "/our.css", "/our.js")


def test_without_a_platform_all_are_denied_and_nothing_is_known(rf, course, no_platform):
    request = rf.get("/")
    request.user = lms.add_user("root", is_staff=True, is_superuser=True)
    assert not edxapp.may_review(request.user, course)
    with pytest.raises(Http404):
        edxapp.frame(request, course, "", "", "")
    assert edxapp.course_exists(course) is None
    assert edxapp.outline(course) is None
    assert (edxapp.course_ids(), edxapp.staff(course, ()), edxapp.retired()) == ([], (), ())
