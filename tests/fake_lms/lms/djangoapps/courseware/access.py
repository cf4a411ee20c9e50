from common.djangoapps.student.models import CourseAccessRole
from django.db.models import Q
from opaque_keys.edx.keys import CourseKey


class AccessResponse:
    def __init__(self, granted):
        self.granted = granted

    def __bool__(self):
        return self.granted


def has_access(user, action, course_key):
    assert action == "staff"
    assert isinstance(course_key, CourseKey), "The platform takes a string for a global permission."
    roles = CourseAccessRole.objects.filter(
        Q(course_id=str(course_key)) | Q(course_id=""),
        user_id=user.id,
        org=course_key.org,
        role__in=["staff", "limited_staff", "instructor"],
    )
    return AccessResponse(user.is_staff or (user.is_active and roles.exists()))
