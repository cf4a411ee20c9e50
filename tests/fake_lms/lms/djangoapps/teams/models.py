from django.conf import settings
from django.db import models
from opaque_keys.edx.django.models import CourseKeyField


class CourseTeam(models.Model):
    team_id = models.SlugField()
    course_id = CourseKeyField(max_length=255)


class CourseTeamMembership(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, db_constraint=False)
    team = models.ForeignKey(CourseTeam, models.CASCADE)
