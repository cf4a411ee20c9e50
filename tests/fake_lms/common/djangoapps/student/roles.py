from functools import partial

from django.contrib.auth import get_user_model


class Role:
    def __init__(self, role, org, course_key=""):
        self.fields = {"role": role, "org": org, "course_id": str(course_key)}

    def users_with_role(self):
        return get_user_model().objects.filter(**{f"courseaccessrole__{k}": v for k, v in self.fields.items()})


def course_role(role, course_key):
    return Role(role, course_key.org, course_key)


CourseStaffRole = partial(course_role, "staff")
CourseLimitedStaffRole = partial(course_role, "limited_staff")
CourseInstructorRole = partial(course_role, "instructor")
OrgStaffRole = partial(Role, "staff")
OrgInstructorRole = partial(Role, "instructor")
