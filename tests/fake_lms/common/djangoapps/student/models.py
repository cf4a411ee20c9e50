from django.conf import settings
from django.db import models
from opaque_keys.edx.django.models import CourseKeyField


class CourseAccessRole(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, db_constraint=False)
    org = models.CharField(max_length=64)
    course_id = CourseKeyField(max_length=255, blank=True)  # Empty for a role in the whole organisation.
    role = models.CharField(max_length=64)


class UserProfile(models.Model):
    user = models.OneToOneField(settings.AUTH_USER_MODEL, models.CASCADE, related_name="profile", db_constraint=False)
    name = models.CharField(max_length=255)


class AnonymousUserId(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, db_constraint=False)
    anonymous_user_id = models.CharField(unique=True, max_length=32)
