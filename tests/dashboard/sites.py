"""Courses whose cases are written straight into their rows, as the site's page reads nothing else."""

from django.utils import timezone
from opaque_keys.edx.keys import CourseKey
from openedx.core.djangoapps.content.course_overviews.models import CourseOverview

from collusion_edx.models import CaseRecord, Course, Member
from tests import lms


def scanned_course(course_id, title=None, **columns):
    lms.add_course(course_id, title or f"Title of {course_id.split('+')[1]}")
    return Course.objects.create(key=course_id, **{"scanned_at": timezone.now(), "can_tell": True, **columns})


def add_case(course, *members, **columns):
    """A member is a user, or a user and the columns of their row."""
    now = timezone.now()
    number = course.caserecord_set.count() + 1
    defaults = {"kind": "shared-answers", "found_at": now, "status": "open", "rank": number, "size": len(members)}
    case = CaseRecord.objects.create(course=course, number=number, evidence=b"unreadable", **defaults | columns)
    for position, member in enumerate(members):
        user, own = member if isinstance(member, tuple) else (member, {})
        row = {"learner": str(user.id), "username": user.username, "position": position, "score": 10, "since": now}
        Member.objects.create(case=case, **row | own)
    return case


def fill_site(courses, users):
    """Adds courses until there are this many, each with one case of these users."""
    now, ids = timezone.now(), [f"course-v1:Fernhill+C{n}+1" for n in range(Course.objects.count(), courses)]
    CourseOverview.objects.bulk_create(CourseOverview(id=CourseKey.from_string(key)) for key in ids)
    Course.objects.bulk_create(Course(key=key, scanned_at=now) for key in ids)
    case = {"number": 1, "kind": "shared-answers", "found_at": now, "status": "open", "rank": 0}
    CaseRecord.objects.bulk_create(CaseRecord(course=one, **case) for one in Course.objects.filter(key__in=ids))
    Member.objects.bulk_create(
        Member(case=record, learner=str(user.id), username=user.username, position=0, since=now)
        for record in CaseRecord.objects.filter(member=None)
        for user in users
    )
