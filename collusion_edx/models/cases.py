"""Cases and what staff did about them. Unlike a scan, none of this can be computed again."""

from typing import TYPE_CHECKING

from django.db import models

from .courses import Course
from .fields import ExactTextField

if TYPE_CHECKING:
    from django.db.models.fields.related_descriptors import ManyRelatedManager


class CaseRecord(models.Model):
    """A group, followed across scans.

    .. pii: Learners suspected of working together, with their answers.
    .. pii_types: id, username, other
    .. pii_retirement: local_api
    """

    course = models.ForeignKey(Course, on_delete=models.CASCADE)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=16, default="")
    found_at = models.DateTimeField()
    revision = models.PositiveIntegerField(default=0)
    status = models.CharField(max_length=16)
    mark = models.CharField(max_length=16, default="")
    returned = models.BooleanField(default=False)
    merged_into = models.PositiveIntegerField(null=True)

    lapse = models.CharField(max_length=16, default="")
    rank = models.PositiveIntegerField(null=True)  # In the last scan. Null, like the evidence, if that lacks the case.
    size = models.PositiveIntegerField(default=0)  # Its members, with those who have retired.
    exams = ExactTextField(default="")  # The keys of those in which it shows, a line each.
    evidence = models.BinaryField(null=True)
    last_seen = models.BinaryField()  # The questions that it was last seen with, which outlast a lapse.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["course", "number"], name="collusion_case_number")]

    def __str__(self) -> str:
        return f"Case {self.number}"


class Snapshot(models.Model):
    """A case's evidence as an act on a member froze it. Only a retirement ever takes something out of it.

    .. pii: Learners suspected of working together, with their answers, as data and as pages.
    .. pii_types: id, username, other
    .. pii_retirement: local_api
    """

    case_id: int
    case = models.ForeignKey(CaseRecord, on_delete=models.CASCADE)  # Where it was frozen.
    frozen_at = models.DateTimeField()
    scanned_at = models.DateTimeField()
    keys = models.BinaryField()  # Of the evidence's members, as they are known today.
    evidence = models.BinaryField()
    scan = models.BinaryField(null=True)
    wordings = models.BinaryField()  # A `Wording` for each language.
    copies = models.BinaryField()  # By position and language: the members' own copies that have been shown.

    def __str__(self) -> str:
        return f"Snapshot {self.pk}"


class Member(models.Model):
    """One learner's review: where it stands, and their own evidence in figures.

    When cases merge or split the row moves, and the lines of history and the snapshot that it points to go along.

    .. pii: A learner under suspicion, the outcome, and who decided it.
    .. pii_types: id, username, other
    .. pii_retirement: local_api
    """

    case_id: int
    snapshot_id: int | None
    lines: "ManyRelatedManager[HistoryRecord]"
    case = models.ForeignKey(CaseRecord, on_delete=models.CASCADE)
    learner = ExactTextField(max_length=300, db_index=True)
    username = ExactTextField(max_length=255)
    position = models.PositiveIntegerField(null=True)  # In the evidence. Null if they have left the case.

    score = models.FloatField(default=0)
    # Their strongest pair. `partner` is a position.
    kind = models.CharField(max_length=16, default="")
    partner = models.PositiveIntegerField(null=True)
    questions = models.PositiveIntegerField(default=0)
    matching = models.PositiveIntegerField(default=0)
    telling = models.PositiveIntegerField(default=0)
    traces = models.PositiveIntegerField(default=0)

    state = models.CharField(max_length=16, default="to_review")
    since = models.DateTimeField()  # When they came into this state.
    waiting_since = models.DateTimeField(null=True)  # For a decision, if that is earlier than `since`.
    referred = models.BooleanField(default=False)
    snapshot = models.ForeignKey(Snapshot, on_delete=models.SET_NULL, null=True)  # What their review rests on.
    token = models.UUIDField(null=True, unique=True)  # In the address of their page.
    due = models.DateField(null=True)
    sanction = ExactTextField(default="")
    decided_at = models.DateTimeField(null=True)
    decider_key = ExactTextField(max_length=255, default="", db_index=True)
    decider_name = ExactTextField(max_length=255, default="")
    with_the_case = models.BooleanField(default=False)  # Cleared by its dismissal, and not one by one.
    cleared_on = models.BinaryField(null=True)  # The questions known then. Null where no new evidence reopens it.
    told = models.BooleanField(default=False)  # They have had a letter with their outcome as it stands.
    appeal_until = models.DateField(null=True)
    appeal = models.CharField(max_length=16, default="")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["case", "learner"], name="collusion_member_once")]

    def __str__(self) -> str:
        return f"Member {self.pk}"


class HistoryRecord(models.Model):
    """A decision, note, letter or statement, or something that a scan did to a case. It is written once.

    .. pii: The member of staff, and what they or a learner wrote.
    .. pii_types: id, username, other
    .. pii_retirement: local_api
    """

    case_id: int
    snapshot_id: int | None
    case = models.ForeignKey(CaseRecord, on_delete=models.CASCADE)  # Where it happened.
    members = models.ManyToManyField(Member, related_name="lines")  # Whom it is about.
    happening = models.CharField(max_length=16)
    at = models.DateTimeField()
    actor_key = ExactTextField(max_length=255, default="", db_index=True)
    actor_name = ExactTextField(max_length=255, default="")
    status = models.CharField(max_length=16, default="")
    note = ExactTextField(default="")
    other = models.PositiveIntegerField(null=True)
    state = models.CharField(max_length=16, default="")
    detail = ExactTextField(default="")
    appeal_until = models.DateField(null=True)  # What an outcome letter said.
    act = models.CharField(max_length=32, default="")  # From the form's one-time token, so that a repeat saves once.
    snapshot = models.ForeignKey(Snapshot, on_delete=models.SET_NULL, null=True)  # The evidence that it froze.
    cites = models.BinaryField(null=True)  # Of a referral: the ids of the lines that went to the committee with it.

    def __str__(self) -> str:
        return self.happening


class Access(models.Model):
    """A member of staff looked at, or took away, something that names learners.

    .. pii: The member of staff, and the learner whose copy they took.
    .. pii_types: id, username
    .. pii_retirement: local_api
    """

    course = models.ForeignKey(Course, on_delete=models.CASCADE)
    number = models.PositiveIntegerField(null=True)
    kind = models.CharField(max_length=16)
    at = models.DateTimeField()
    actor_key = ExactTextField(max_length=255, db_index=True)
    actor_name = ExactTextField(max_length=255)
    subject_key = ExactTextField(max_length=300, default="", db_index=True)  # The learner whose copy it was.
    subject_name = ExactTextField(max_length=255, default="")
    detail = ExactTextField(default="")

    class Meta:
        verbose_name_plural = "accesses"

    def __str__(self) -> str:
        return self.kind
