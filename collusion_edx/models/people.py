"""What is known of people beyond any one course."""

from django.db import models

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

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["username", "learner", "sent_request"], name="collusion_account_pair")
        ]
        indexes = [models.Index(fields=["learner"], name="collusion_account_learner")]

    def __str__(self) -> str:
        return self.learner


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
