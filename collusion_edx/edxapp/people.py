"""What the LMS knows of people: their accounts, roles, teams and grades, and who has retired."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import tzinfo
from itertools import product
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.apps import apps
from django.conf import settings
from django.contrib.auth import get_user_model
from django.db.models import Q
from msgspec import Struct
from opaque_keys.edx.django.models import CourseKeyField
from opaque_keys.edx.keys import CourseKey

from collusion_edx.analysis.inputs import Grade, Learner
from collusion_edx.batching import batches, having
from collusion_edx.records.keys import name_key, user_id

from .courses import available, platform_key

STAFF_ROLES = ("instructor", "staff", "limited_staff")
AUTHZ_STAFF_ROLES = ("course_admin", "course_staff", "course_limited_staff")


class Contact(Struct, frozen=True):
    """An account that can be written to."""

    key: str  # The LMS's user id as text. Without a platform, the learner's key.
    username: str
    email: str  # Empty without a platform.
    language: str


def _could_be_username(name: str) -> bool:
    """No account has an emoji in its name, and some sites' MySQL fails on a look-up of one."""
    return bool(name) and max(name) <= "\uffff"


def _accounts(learners: Sequence[Learner], *fields: str) -> Iterator[tuple[Learner, Any]]:
    """Each learner's account, in one query. An id counts only with its username: files may be from another site."""
    by_id = {learner: number for learner in learners if (number := user_id(learner.key)) is not None}
    by_name = [learner for learner in learners if not learner.key.isdecimal() and _could_be_username(learner.username)]
    wanted = Q(id__in=by_id.values()) | Q(username__in=[learner.username for learner in by_name])
    rows = get_user_model().objects.filter(wanted).values("id", "username", *fields)
    found = {row["username"].casefold(): row for row in rows}
    for learner in (*by_id, *by_name):
        row = found.get(learner.username.casefold())
        if row and by_id.get(learner, row["id"]) == row["id"]:
            yield learner, row


def full_names(learners: Iterable[Learner]) -> dict[str, str]:
    """The names on their profiles, by learner key, for those who have one."""
    if not available():
        return {}
    rows = _accounts(list(learners), "profile__name")
    return {learner.key: row["profile__name"] for learner, row in rows if row["profile__name"]}


def own_users(learners: Sequence[Learner]) -> list[Learner]:
    """Those who have an account here."""
    return [learner for some in batches(learners) for learner, _row in _accounts(some)] if available() else []


def account_id(username: str) -> int | None:
    found = _accounts([Learner(name_key(username), username)]) if available() else ()
    return next((row["id"] for _learner, row in found), None)


def present_username(key: str) -> str | None:
    """That of the account with this id, if the key is one."""
    if not available() or (account := user_id(key)) is None:
        return None
    name: str | None = get_user_model().objects.filter(id=account).values_list("username", flat=True).first()
    return name


def is_learner(user: Any, learner: Learner) -> bool:
    """Whether this is the account that is surely theirs."""
    return available() and user.is_active and any(row["id"] == user.pk for _learner, row in _accounts([learner]))


def contact(learner: Learner) -> Contact | None:
    """None if the LMS has no active account that is surely theirs, or if the site sends no mail."""
    if not available():
        discards_mail = settings.EMAIL_BACKEND == "django.core.mail.backends.dummy.EmailBackend"
        return None if discards_mail else Contact(learner.key, learner.username, "", settings.LANGUAGE_CODE)
    for _learner, row in _accounts([learner], "email", "is_active"):
        if row["is_active"] and _reaches_somebody(row["email"]):
            language = _preference(row["id"], "pref-lang") or settings.LANGUAGE_CODE
            return Contact(str(row["id"]), row["username"], row["email"], language)
    return None


def _reaches_somebody(email: str) -> bool:
    """The LMS makes addresses up for learners who come through LTI, and for accounts that are about to be deleted."""
    made_up = (
        getattr(settings, "RETIRED_EMAIL_DOMAIN", "retired.invalid"),
        getattr(settings, "LTI_USER_EMAIL_DOMAIN", "lti.example.com"),
    )
    domain = email.rpartition("@")[2].lower()
    return bool(domain) and domain not in made_up and not domain.endswith(".invalid")


def time_zone(user: Any) -> tzinfo | None:
    """The zone that the user chose in their account settings, if any."""
    name = _preference(user.pk, "time_zone") if available() else None
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError):  # The platform lists zones from a database of its own.
        return None


def _preference(account: int, key: str) -> str | None:
    from openedx.core.djangoapps.user_api.models import UserPreference

    value: str | None = UserPreference.objects.filter(user_id=account, key=key).values_list("value", flat=True).first()
    return value


def _learners(rows: Iterable[tuple[int, str]]) -> tuple[Learner, ...]:
    return tuple(Learner(str(account), username) for account, username in sorted(set(rows)))


def staff(course_id: str, among: Collection[Learner]) -> tuple[Learner, ...]:
    """Everyone for whom `is_staff` holds. Of the global staff, only those whose id or username is `among` these."""
    if (key := platform_key(course_id)) is None:
        return ()
    from common.djangoapps.student.models import CourseAccessRole

    # Not through the role classes: with openedx-authz they list one of the two stores, or fail.
    here = Q(course_id=key) | Q(course_id=CourseKeyField.Empty)
    roles = CourseAccessRole.objects.filter(here, org=key.org, role__in=STAFF_ROLES)
    rows = [
        (account, username)
        for account, username, org, course in roles.values_list("user_id", "user__username", "org", "course_id")
        if org == key.org and (not course or course == key)  # MySQL ignores case, and the platform's checks do not.
    ]
    users = get_user_model().objects.values_list("id", "username")
    rows += having(users, username=_staff_in_authz(key))
    rows += having(
        users.filter(is_staff=True),
        id={user_id(one.key) for one in among} - {None},
        username={one.username for one in among if _could_be_username(one.username)},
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
    for team_id, account in memberships.values_list("team_id", "user_id"):
        members[team_id].append(str(account))
    return tuple(map(tuple, members.values()))


def grades(course_id: str) -> dict[str, Grade]:
    """The stored course grades by learner key. As in the platform, a letter grade means a pass."""
    if (key := platform_key(course_id)) is None:
        return {}
    from lms.djangoapps.grades.models import PersistentCourseGrade

    rows = PersistentCourseGrade.objects.filter(course_id=key).values_list("user_id", "percent_grade", "letter_grade")
    return {str(account): Grade(percent, passed=bool(letter)) for account, percent, letter in rows}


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


def is_retired_name(username: str) -> bool:
    """Whether it is one that the LMS gives to retired accounts."""
    return username.startswith(settings.RETIRED_USERNAME_PREFIX)


def retired_name(account: int) -> str | None:
    """The username before retirement. Operators order the pipeline's steps, so the account may be renamed by now."""
    name: str | None = _retirements().filter(user_id=account).values_list("original_username", flat=True).first()
    return name
