"""Staff, teams, grades and retired accounts."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.contrib.auth import get_user_model

from collusion_edx.analysis.inputs import Grade, Learner

from .courses import available, platform_key

log = logging.getLogger(__name__)


def _learners(rows: Iterable[tuple[int, str]]) -> tuple[Learner, ...]:
    return tuple(Learner(str(user_id), username) for user_id, username in sorted(set(rows)))


def staff(course_id: str) -> tuple[Learner, ...]:
    """Everyone for whom `is_staff` holds."""
    if (key := platform_key(course_id)) is None:
        return ()
    from common.djangoapps.student import roles

    # Through the role classes, since Verawood may keep roles outside the CourseAccessRole table.
    groups = [
        roles.CourseStaffRole(key).users_with_role(),
        roles.CourseLimitedStaffRole(key).users_with_role(),
        roles.CourseInstructorRole(key).users_with_role(),
        get_user_model().objects.filter(is_staff=True),
    ]
    try:
        groups += [role(key.org).users_with_role() for role in (roles.OrgStaffRole, roles.OrgInstructorRole)]
    except ValueError:  # With openedx-authz on for the whole site, the platform can list only a course's roles.
        log.warning("Cannot list the staff of %s, so any who answer in %s count as learners.", key.org, course_id)
    return _learners(row for users in groups for row in users.values_list("id", "username"))


def teams(course_id: str) -> tuple[tuple[str, ...], ...]:
    """The learner keys of each team's members."""
    if (key := platform_key(course_id)) is None:
        return ()
    from lms.djangoapps.teams.models import CourseTeamMembership

    members = defaultdict(list)
    memberships = CourseTeamMembership.objects.filter(team__course_id=key).order_by("team_id", "user_id")
    for team_id, user_id in memberships.values_list("team_id", "user_id"):
        members[team_id].append(str(user_id))
    return tuple(map(tuple, members.values()))


def grades(course_id: str) -> dict[str, Grade]:
    """The stored course grades by learner key. As in the platform, a letter grade means a pass."""
    if (key := platform_key(course_id)) is None:
        return {}
    from lms.djangoapps.grades.models import PersistentCourseGrade

    rows = PersistentCourseGrade.objects.filter(course_id=key).values_list("user_id", "percent_grade", "letter_grade")
    return {str(user_id): Grade(percent, passed=bool(letter)) for user_id, percent, letter in rows}


def _retirements() -> Any:
    from openedx.core.djangoapps.user_api.models import UserRetirementStatus

    return UserRetirementStatus.objects


def retired() -> tuple[Learner, ...]:
    """Retired accounts, under their original usernames where the LMS still has them."""
    if not available():
        return ()
    # The pipeline's last step deletes the retirement record; from then on only the new name tells.
    renamed = get_user_model().objects.filter(username__startswith=settings.RETIRED_USERNAME_PREFIX)
    names = dict(renamed.values_list("id", "username"))
    names.update(_retirements().values_list("user_id", "original_username"))
    return _learners(names.items())


def retired_name(user_id: int) -> str | None:
    """The username before retirement. Operators order the pipeline's steps, so the account may be renamed by now."""
    name: str | None = _retirements().filter(user_id=user_id).values_list("original_username", flat=True).first()
    return name
