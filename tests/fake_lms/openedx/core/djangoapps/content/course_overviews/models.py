from django.db import models
from opaque_keys.edx.django.models import CourseKeyField


class CourseOverview(models.Model):
    id = CourseKeyField(primary_key=True, max_length=255)
    display_name = models.TextField(null=True)
    modified = models.DateTimeField(auto_now=True)

    @classmethod
    def get_from_id(cls, course_id):
        """openedx-authz calls it."""
        return cls.objects.get(id=course_id)


class StoredCourse(models.Model):
    """Stands in for MongoDB, so that workers see the same courses as the tests."""

    id = CourseKeyField(primary_key=True, max_length=255)
    title = models.TextField()
    fields = models.JSONField(default=dict)
    chapters = models.JSONField(null=True)
