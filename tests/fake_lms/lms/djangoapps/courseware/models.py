from django.conf import settings
from django.db import models
from opaque_keys.edx.django.models import LearningContextKeyField, UsageKeyField


class StudentModule(models.Model):
    module_type = models.CharField(max_length=32)
    module_state_key = UsageKeyField(max_length=255)
    student = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, db_constraint=False)
    course_id = LearningContextKeyField(max_length=255)
    state = models.TextField(null=True)
    modified = models.DateTimeField()


class BaseStudentModuleHistory(models.Model):
    created = models.DateTimeField()
    state = models.TextField(null=True)

    class Meta:
        abstract = True

    @staticmethod
    def get_history(student_modules):
        return list(StudentModuleHistory.objects.filter(student_module__in=student_modules).order_by("-id"))


class StudentModuleHistory(BaseStudentModuleHistory):
    student_module = models.ForeignKey(StudentModule, models.CASCADE, db_constraint=False)
