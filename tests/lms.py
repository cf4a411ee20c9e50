"""Fills the fake LMS with courses and people."""

import json
from dataclasses import dataclass, field

from ccx_keys.locator import CCXLocator
from common.djangoapps.student.models import CourseAccessRole, UserProfile
from django.conf import settings
from django.contrib.auth.models import Group, Permission, User
from django.db.models import Max
from lms.djangoapps.ccx.models import CustomCourseForEdX
from lms.djangoapps.courseware.models import StudentModule, StudentModuleHistory
from lms.djangoapps.grades.models import PersistentCourseGrade
from lms.djangoapps.teams.models import CourseTeam, CourseTeamMembership
from opaque_keys.edx.keys import CourseKey, UsageKey
from openedx.core.djangoapps.content.course_overviews.models import CourseOverview, StoredCourse
from openedx.core.djangoapps.user_api.accounts.signals import USER_RETIRE_LMS_MISC
from openedx.core.djangoapps.user_api.models import UserPreference, UserRetirementStatus

COURSE = "course-v1:Fernhill+SCI101+2026"
OTHER_COURSE = "course-v1:Oakdale+ART200+2026"


@dataclass
class Subsection:
    key: str
    title: str
    problems: dict[str, str]  # Usage key to title.
    graded: bool = True
    randomised: bool = False
    fields: dict = field(default_factory=dict)  # The platform's, on the subsection. `due` is ISO text.
    problem_fields: dict = field(default_factory=dict)  # The same, on each problem.
    deal: int | None = None  # The problems are in an item bank, which deals this many.


def usage_key(kind, name, course_id=COURSE):
    return str(CourseKey.from_string(course_id).make_usage_key(kind, name))


def _block(key, title, **fields):
    key = UsageKey.from_string(key)
    return {"kind": key.block_type, "name": key.block_id, "title": title, **fields}


def _sequential(exam):
    rerandomize = "per_student" if exam.randomised else "never"
    problems = [
        _block(key, title, rerandomize=rerandomize, **exam.problem_fields) for key, title in exam.problems.items()
    ]
    if exam.deal is not None:
        problems = [{"kind": "itembank", "name": "bank", "max_count": exam.deal, "children": problems}]
    unit = {"kind": "vertical", "name": "unit", "children": problems}
    return _block(exam.key, exam.title, graded=exam.graded, children=[unit], **exam.fields)


def add_course(course_id=COURSE, title="Everyday Science", exams=None, **fields):
    """Publishes the course, or publishes it again. Without `exams` it has no outline."""
    key = CourseKey.from_string(course_id)
    chapters = None if exams is None else [{"kind": "chapter", "name": "week", "children": [*map(_sequential, exams)]}]
    CourseOverview.objects.update_or_create(id=key, defaults={"display_name": title})
    StoredCourse.objects.update_or_create(id=key, defaults={"title": title, "chapters": chapters, "fields": fields})
    return course_id


def add_course_of(attempts, **problem_fields):
    exams = [Subsection(exam.key, exam.title, {}, problem_fields=problem_fields) for exam in attempts.exams]
    for item in attempts.items:
        exams[item.exam].problems[item.key.partition("#")[0]] = item.title
    return add_course(attempts.course_id, exams=exams)


def add_custom_course(parent_id=COURSE):
    key = CCXLocator.from_course_locator(CourseKey.from_string(parent_id), str(CustomCourseForEdX.objects.create().id))
    CourseOverview.objects.create(id=key, display_name="A custom course")
    return str(key)


def delete_course(course_id):
    for model in (CourseOverview, StoredCourse):
        model.objects.filter(id=CourseKey.from_string(course_id)).delete()


def add_user(username, **fields):
    """Its id lies above the simulated learners'. MySQL's counter outlives a test, and could give it one of theirs."""
    last = User.objects.aggregate(last=Max("id"))["last"] or 0
    defaults = {"id": max(last, 900_000) + 1, "email": f"{username}@example.com"}
    return User.objects.create(username=username, **defaults | fields)


def set_profile(user, *, name=None, language=None, time_zone=None):
    if name:
        UserProfile.objects.update_or_create(user=user, defaults={"name": name})
    for key, value in {"pref-lang": language, "time_zone": time_zone}.items():
        if value:
            UserPreference.objects.update_or_create(user=user, key=key, defaults={"value": value})
    return user


def add_users(learners):
    return User.objects.bulk_create(
        User(id=int(one.key), username=one.username, email=f"{one.username}@example.com") for one in learners
    )


def add_role(user, course_id, role="staff", *, whole_org=False):
    key = CourseKey.from_string(course_id)
    CourseAccessRole.objects.create(user=user, org=key.org, course_id=None if whole_org else key, role=role)
    vars(user).pop("_roles", None)
    return user


def make_officer(holder):
    """Gives a user or a group the permission."""
    permission = Permission.objects.get(content_type__app_label="collusion_edx", codename="review_every_course")
    (holder.permissions if isinstance(holder, Group) else holder.user_permissions).add(permission)
    return holder


def add_team(course_id, users):
    team = CourseTeam.objects.create(course_id=CourseKey.from_string(course_id))
    CourseTeamMembership.objects.bulk_create(CourseTeamMembership(team=team, user=user) for user in users)


def set_grade(user, course_id, percent, passed):
    PersistentCourseGrade.objects.update_or_create(
        user_id=user.id,
        course_id=CourseKey.from_string(course_id),
        defaults={"percent_grade": percent, "letter_grade": "Pass" if passed else ""},
    )


def retire(user, signal=USER_RETIRE_LMS_MISC):
    UserRetirementStatus.objects.create(user=user, original_username=user.username)
    signal.send(sender=None, user=user)
    User.objects.filter(id=user.id).update(username=f"{settings.RETIRED_USERNAME_PREFIX}{user.id}", is_active=False)


def save_state(user, course_id, problem, state, at):
    """What the LMS does after each request that changes a problem's state."""
    module, _ = StudentModule.objects.update_or_create(
        student=user,
        course_id=CourseKey.from_string(course_id),
        module_state_key=UsageKey.from_string(problem),
        defaults={"module_type": "problem", "state": json.dumps(state), "modified": at},
    )
    StudentModuleHistory.objects.create(student_module=module, state=module.state, created=at)
