"""What is known of people beyond any one course."""

from django.db import models

from .courses import Course
from .fields import ExactTextField


class Account(models.Model):
    """A user id and a username that came together in an imported log, in any course or none.

    They tell staff who viewed a course as a learner from a learner who was renamed, however the logs were split.

    .. pii: A user's id and username.
    .. pii_types: id, username
    .. pii_retirement: local_api
    """

    learner = ExactTextField(max_length=20)
    username = ExactTextField(max_length=255)
    sent_request = models.BooleanField()  # Then the two are surely of one person.
    on_platform = models.BooleanField(default=False)  # This LMS's own user of that id has had that name.

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["username", "learner", "sent_request"], name="collusion_account_pair")
        ]
        indexes = [models.Index(fields=["learner"], name="collusion_account_learner")]

    def __str__(self) -> str:
        return self.learner


class StudentId(models.Model):
    """The id that a table gave beside a name. It tells namesakes apart in later imports, and follows a change of name.

    .. pii: A learner's student id and name.
    .. pii_types: id, name, username
    .. pii_retirement: local_api
    """

    course = models.ForeignKey(Course, on_delete=models.CASCADE)
    student_id = ExactTextField()
    name = ExactTextField(max_length=255, db_index=True)
    username = ExactTextField(max_length=255)  # That of their entries.

    def __str__(self) -> str:
        return f"Student id {self.pk}"


class Retired(models.Model):
    """Keeps a retired user out of later imports.

    .. pii: An unkeyed hash of a retired user's id or username. Counting reverses that of an id, so the id is in
        effect kept.
    .. pii_types: id, username
    .. pii_retirement: retained
    """

    digest = models.CharField(max_length=32, unique=True)

    def __str__(self) -> str:
        return self.digest


class Subscription(models.Model):
    """A member of staff asked for the digest.

    .. pii: Their user id.
    .. pii_types: id
    .. pii_retirement: local_api
    """

    user_id = models.BigIntegerField(unique=True)
    told_until = models.DateTimeField()  # What happened after this is news to them.
    sent_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Subscription {self.pk}"
