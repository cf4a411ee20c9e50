"""Cases and what staff did about them. Unlike a scan, none of this can be computed again."""

from django.db import models

from .courses import Course
from .fields import ExactTextField


class CaseRecord(models.Model):
    """A group, followed across scans.

    .. pii: Learners suspected of working together, with their answers.
    .. pii_types: id, username, other
    .. pii_retirement: local_api
    """

    course = models.ForeignKey(Course, on_delete=models.CASCADE)
    number = models.PositiveIntegerField()
    found_at = models.DateTimeField()
    revision = models.PositiveIntegerField(default=0)
    status = models.CharField(max_length=16)
    mark = models.CharField(max_length=16, default="")
    returned = models.BooleanField(default=False)
    merged_into = models.PositiveIntegerField(null=True)

    rank = models.PositiveIntegerField(null=True)  # In the last scan. Null, like the finding, if that lacks the case.
    finding = models.BinaryField(null=True)
    last_seen = models.BinaryField()  # Members and questions, by which a later scan recognises the case.
    decided_on = models.BinaryField(null=True)  # The same when it was decided. Null while it is open.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["course", "number"], name="collusion_case_number")]

    def __str__(self) -> str:
        return f"Case {self.number}"


class HistoryRecord(models.Model):
    """A decision, or something that a scan did to a case.

    .. pii: The member of staff, their note, and the case file that a referral froze.
    .. pii_types: id, username, other
    .. pii_retirement: local_api
    """

    case = models.ForeignKey(CaseRecord, on_delete=models.CASCADE)
    happening = models.CharField(max_length=16)
    at = models.DateTimeField()
    actor_key = ExactTextField(max_length=255, default="", db_index=True)
    actor_name = ExactTextField(max_length=255, default="")
    status = models.CharField(max_length=16, default="")
    note = ExactTextField(default="")
    other = models.PositiveIntegerField(null=True)
    file = models.BinaryField(null=True)

    def __str__(self) -> str:
        return self.happening


class Access(models.Model):
    """A member of staff looked at, or took away, something that names learners.

    .. pii: The member of staff.
    .. pii_types: id, username
    .. pii_retirement: local_api
    """

    course = models.ForeignKey(Course, on_delete=models.CASCADE)
    number = models.PositiveIntegerField(null=True)
    kind = models.CharField(max_length=16)
    at = models.DateTimeField()
    actor_key = ExactTextField(max_length=255, db_index=True)
    actor_name = ExactTextField(max_length=255)
    detail = ExactTextField(default="")

    class Meta:
        verbose_name_plural = "accesses"

    def __str__(self) -> str:
        return self.kind
