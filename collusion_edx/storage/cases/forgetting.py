"""Removes retired users from a course's cases. Their places stay, and so does what was decided of the others."""

from __future__ import annotations

import re
from collections.abc import Collection

from django.db.models import Q
from msgspec.structs import replace

from collusion_edx.analysis.cases import Case
from collusion_edx.models import Access, CaseRecord, Course, HistoryRecord, Invitation, Member
from collusion_edx.review import Actor, HistoryLine

from .formats import pack_evidence, pack_file, unpack_evidence, unpack_file

STRUCK_OUT = "[…]"


def courses_involving(keys: Collection[str]) -> set[str]:
    """The ids of the courses in whose cases these users were members, or acted as staff."""
    lines = HistoryRecord.objects.filter(Q(actor_key__in=keys) | Q(subject_key__in=keys))
    members = Member.objects.filter(learner__in=keys)
    return {key for rows in (lines, members) for key in rows.values_list("case__course__key", flat=True)}


def forget_in_cases(course: Course, keys: Collection[str], usernames: Collection[str]) -> None:
    """Their evidence, letters, statements and outcomes go, and their usernames are struck from what others wrote.

    The caller holds the course's lock.
    """
    gone = _Forgetting(keys, usernames)
    members = Member.objects.filter(case__course=course)
    theirs = members.filter(Q(learner__in=keys) | Q(username__in=usernames))
    for record in CaseRecord.objects.filter(pk__in=list(theirs.values_list("case", flat=True))):
        if record.evidence:
            record.evidence = pack_evidence(gone.from_evidence(unpack_evidence(record.evidence)))
        record.revision += 1
        record.save()
    theirs.delete()
    members.filter(decider_key__in=keys).update(decider_key="", decider_name="")
    for member in members.exclude(sanction=""):
        members.filter(pk=member.pk).update(sanction=gone.from_text(member.sanction))

    invitations = Invitation.objects.filter(case__course=course)
    invitations.filter(member=None).delete()
    for invitation in invitations.iterator(10):
        invitation.file = gone.from_file(invitation.file)
        invitation.save()

    lines = HistoryRecord.objects.filter(case__course=course)
    lines.filter(Q(subject_key__in=keys) | Q(subject_name__in=usernames)).delete()
    lines.filter(actor_key__in=keys).update(actor_key="", actor_name="")
    for line in lines.exclude(note="", detail="", file=None):
        before = line.note, line.detail
        line.note, line.detail = gone.note_and_detail(line)
        if line.file:
            line.file = gone.from_file(line.file)
        if line.file or before != (line.note, line.detail):
            line.save()


def forget_in_access_log(keys: Collection[str]) -> None:
    Access.objects.filter(actor_key__in=keys).update(actor_key="", actor_name="")
    Access.objects.filter(subject_key__in=keys).update(subject_key="", subject_name="")


class _Forgetting:
    """Copies of values without some users."""

    def __init__(self, keys: Collection[str], usernames: Collection[str]) -> None:
        self._keys, self._usernames = keys, usernames

    def from_text(self, text: str) -> str:
        for name in sorted(self._usernames, key=len, reverse=True):
            text = re.sub(rf"(?<![\w-]){re.escape(name)}(?![\w-])", STRUCK_OUT, text, flags=re.IGNORECASE)
        return text

    def note_and_detail(self, line: HistoryLine | HistoryRecord) -> tuple[str, str]:
        """Of details, people write only sanctions. A username may read like any other, such as a `Lapse`."""
        return self.from_text(line.note), self.from_text(line.detail) if line.state else line.detail

    def from_evidence(self, case: Case) -> Case:
        places = {place for place, one in enumerate(case.members) if self._includes(one.key, one.username)}
        return case.without(places) if places else case

    def from_file(self, data: bytes | memoryview) -> bytes:
        file = unpack_file(data)
        kept = (line for line in file.history if not self._includes(line.subject_key, line.subject_name))
        history = tuple(map(self._from_line, kept))
        return pack_file(replace(file, evidence=self.from_evidence(file.evidence), history=history))

    def _from_line(self, line: HistoryLine) -> HistoryLine:
        actor = Actor("", "") if line.actor and line.actor.key in self._keys else line.actor
        note, detail = self.note_and_detail(line)
        return replace(line, actor=actor, note=note, detail=detail)

    def _includes(self, key: str, username: str) -> bool:
        return key in self._keys or username in self._usernames
