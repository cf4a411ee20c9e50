"""A course, what happened in it, the work to be done on it, and what that work produced."""

from django.db import models
from django.utils import timezone

from collusion_edx.conf import OFFICER_PERMISSION

from .fields import ExactTextField

# With `pending=True`, SQLite would pass over the index and read every entry.
PENDING = models.Q(pending__in=[True])


class Course(models.Model):
    """A course's settings and the state of its scans. Whoever writes anything else of the course locks this row.

    .. pii: The settings name the accounts to leave out and the teams that may work together.
    .. pii_types: id, username
    .. pii_retirement: local_api
    """

    key = ExactTextField(max_length=255, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    settings = models.BinaryField(null=True)
    on_platform = models.BooleanField(default=False)  # The LMS has known it, so it can be found deleted.
    touched_at = models.DateTimeField(default=timezone.now)  # The last import, decision or reply.

    revision = models.BigIntegerField(default=0)  # Rises with every change that calls for a scan.
    scanned_revision = models.BigIntegerField(default=0)
    epoch = models.BigIntegerField(default=0)  # Rises when work under way must not be stored.

    scanned_at = models.DateTimeField(null=True)
    fingerprint = models.CharField(max_length=32, default="")  # Of what the last scan analysed.
    last_submission = models.FloatField(null=True)  # As of the last scan, like the next two.
    can_tell = models.BooleanField(null=True)
    patterns = models.PositiveIntegerField(default=0)
    platform_digest = models.CharField(max_length=32, default="")  # Of the roles and outline that the last scan saw.
    platform_checked_at = models.DateTimeField(null=True)

    class Meta:
        permissions = [(OFFICER_PERMISSION, "Can open the exam integrity tab of every course")]

    def __str__(self) -> str:
        return self.key


class DeletedCourse(models.Model):
    """Keeps a course that the LMS deleted out of later imports.

    .. no_pii:
    """

    key = ExactTextField(max_length=255, unique=True)

    def __str__(self) -> str:
        return self.key


class Entry(models.Model):
    """One fact about a course, such as an attempt at an item. Its content never changes.

    The course and the learner are plain keys, so that recording needs no look-up and waits for no parent row's lock.

    .. pii: A learner's answers, grades and kinds of activity, with their times.
    .. pii_types: id, username, other
    .. pii_retirement: local_api
    """

    digest = ExactTextField(max_length=32)
    course = ExactTextField(max_length=255)
    learner = ExactTextField(max_length=300)
    username = ExactTextField(max_length=255)
    kind = models.PositiveSmallIntegerField()
    time = models.FloatField(null=True)
    body = ExactTextField()
    pending = models.BooleanField()  # Recorded live, and not yet taken in by a scan.

    class Meta:
        # The learner leads: an index of digests alone would take each new row on another page.
        constraints = [models.UniqueConstraint(fields=["learner", "digest"], name="collusion_entry_digest")]
        indexes = [
            models.Index(fields=["pending", "course"], name="collusion_entry_course"),
            models.Index(fields=["username"], name="collusion_entry_username"),
        ]
        verbose_name_plural = "entries"

    def __str__(self) -> str:
        return self.digest


class Job(models.Model):
    """A piece of work on a course, run again whenever it is queued. Its lease is its lock.

    .. pii: A comparison's arguments are two learners.
    .. pii_types: id, username
    .. pii_retirement: local_api
    """

    course = models.ForeignKey(Course, on_delete=models.CASCADE)
    name = models.CharField(max_length=64)
    kind = models.CharField(max_length=16)
    arguments = models.BinaryField()

    queued_at = models.DateTimeField(null=True, db_index=True)
    token = models.CharField(max_length=32, default="")  # Of the run that holds the lease.
    leased_until = models.DateTimeField(null=True, db_index=True)
    stage = models.CharField(max_length=16, default="")
    progress = models.FloatField(default=0)

    finished_at = models.DateTimeField(null=True)
    failure = models.CharField(max_length=16, default="")
    message = ExactTextField(default="")
    failures = models.PositiveIntegerField(default=0)  # In a row.
    retry_at = models.DateTimeField(null=True)  # After a failure, the beat leaves it alone until then,
    stuck_at_revision = models.BigIntegerField(null=True)  # and, if this is set, until the course is past it.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["course", "name"], name="collusion_job_name")]

    def __str__(self) -> str:
        return self.name


class Blob(models.Model):
    """A part of something that a job computed, or of an unfinished import. Parts stay under MySQL's packet limit.

    .. pii: Results, matrices and cached answers, which name learners.
    .. pii_types: id, username, other
    .. pii_retirement: local_api
    """

    course = models.ForeignKey(Course, on_delete=models.CASCADE)
    name = models.CharField(max_length=64)
    part = models.PositiveIntegerField()
    fingerprint = models.CharField(max_length=32)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["course", "name", "part"], name="collusion_blob_part")]

    def __str__(self) -> str:
        return f"{self.name}, part {self.part}"


class Pulse(models.Model):
    """When something that should keep happening last did, for `collusion_scan --status`.

    .. no_pii:
    """

    BEAT, EVENT = "beat", "event"

    name = models.CharField(max_length=16, primary_key=True)
    at = models.FloatField()  # Seconds since 1970.

    def __str__(self) -> str:
        return self.name
