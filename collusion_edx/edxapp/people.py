"""Staff, teams, grades and retired accounts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import product
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.db.models import Q
from opaque_keys.edx.django.models import CourseKeyField
from opaque_keys.edx.keys import CourseKey

from collusion_edx.analysis.inputs import Grade, Learner
from collusion_edx.batching import having
from collusion_edx.records import keys

from .accounts import could_be_username
from .courses import available, platform_key

STAFF_ROLES = ("instructor", "staff", "limited_staff")
AUTHZ_STAFF_ROLES = ("course_admin", "course_staff", "course_limited_staff")


def _learners(rows: Iterable[tuple[int, str]]) -> tuple[Learner, ...]:
    return tuple(Learner(str(user_id), username) for user_id, username in sorted(set(rows)))


def staff(course_id: str, among: Collection[Learner]) -> tuple[Learner, ...]:
    """Everyone for whom `is_staff` holds. Of the global staff, only those whose id or username is `among` these."""
    if (key := platform_key(course_id)) is None:
        return ()
    from common.djangoapps.student.models import CourseAccessRole

    # Not through the role classes: with openedx-authz they list one of the two stores, or fail.
    here = Q(course_id=key) | Q(course_id=CourseKeyField.Empty)
    roles = CourseAccessRole.objects.filter(here, org=key.org, role__in=STAFF_ROLES)
    rows = [
        (user_id, username)
        for user_id, username, org, course in roles.values_list("user_id", "user__username", "org", "course_id")
        if org == key.org and (not course or course == key)  # MySQL ignores case, and the platform's checks do not.
    ]
    users = get_user_model().objects.values_list("id", "username")
    rows += having(users, username=_staff_in_authz(key))
    rows += having(
        users.filter(is_staff=True),
        id={keys.user_id(one.key) for one in among} - {None},
        username={one.username for one in among if could_be_username(one.username)},
    )
    return _learners(rows)


def global_staff() -> tuple[Learner, ...]:
    """It reads every user, since no index holds the flag: keep it out of requests and scans."""
    users = get_user_model().objects.filter(is_staff=True)
    return _learners(users.values_list("id", "username")) if available() else ()


def _staff_in_authz(key: CourseKey) -> set[str]:
    if not apps.is_installed("openedx_authz"):
        return set()
    from openedx_authz.api.users import get_users_for_role_in_scope

    usernames: set[str] = set()
    for role, scope in product(AUTHZ_STAFF_ROLES, (str(key), f"course-v1:{key.org}+*", "course-v1:*")):
        with suppress(ValueError):  # A scope that this version does not know, so nobody has a role in it.
            usernames.update(user.username for user in get_users_for_role_in_scope(role, scope))
    return usernames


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
    # `startswith` would read MySQL's whole index of usernames.
    renamed = get_user_model().objects.filter(username__istartswith=settings.RETIRED_USERNAME_PREFIX)
    names = dict(renamed.values_list("id", "username"))
    names.update(_retirements().values_list("user_id", "original_username"))
    return _learners(names.items())


def retired_name(user_id: int) -> str | None:
    """The username before retirement. Operators order the pipeline's steps, so the account may be renamed by now."""
    name: str | None = _retirements().filter(user_id=user_id).values_list("original_username", flat=True).first()
    return name
