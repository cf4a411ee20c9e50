from contextlib import nullcontext
from datetime import datetime, timedelta

from lms.djangoapps.ccx.models import CustomCourseForEdX
from opaque_keys import InvalidKeyError
from openedx.core.djangoapps.content.course_overviews.models import StoredCourse

INHERITED = {
    "graded": False,
    "rerandomize": "never",
    "due": None,
    "graceperiod": None,
    "max_attempts": None,
    "showanswer": "finished",
    "show_correctness": "always",
}
OWN = {
    "course": {"end": None, "self_paced": False},
    "problem": {"attempts_before_showanswer_button": 0},
    "itembank": {"max_count": 1},
}


class Block:
    def __init__(self, course_key, kind, name, title="", children=(), **fields):
        self.id = course_key
        self.location = course_key.make_usage_key(kind, name)
        self.display_name_with_default = title
        self.children = children
        self.inherited = {name: fields.get(name, default) for name, default in INHERITED.items()}
        vars(self).update(INHERITED | OWN.get(kind, {}) | fields)
        self.due = self.due and datetime.fromisoformat(self.due)
        self.graceperiod = self.graceperiod and timedelta(seconds=self.graceperiod)
        if kind == "course":
            self.end = self.end and datetime.fromisoformat(self.end)

    def get_children(self):
        return [Block(self.id, **self.inherited | child) for child in self.children]


def _parent(course_key):
    if course_key.org is None:
        raise InvalidKeyError(type(course_key), str(course_key))
    return course_key.to_course_locator() if hasattr(course_key, "ccx") else course_key


class Store:
    def bulk_operations(self, course_key):
        return nullcontext()

    def has_course(self, course_key):
        return StoredCourse.objects.filter(id=_parent(course_key)).exists()

    def get_course(self, course_key, depth=0):
        """A course stored without chapters has no outline, for tests that bring their own exams."""
        course = self.has_course(course_key) and self.get_course_alone(course_key)
        return course if course and course.children is not None else None

    def get_course_alone(self, course_key):
        if hasattr(course_key, "ccx"):
            CustomCourseForEdX.objects.get(id=course_key.ccx)
        stored = StoredCourse.objects.get(id=_parent(course_key))
        return Block(course_key, "course", "course", stored.title, stored.chapters, **stored.fields)


def modulestore():
    return Store()
