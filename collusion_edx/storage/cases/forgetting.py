"""Removes retired users from a course's cases. Their places stay, and so does what was decided of the others."""

from __future__ import annotations

from collections.abc import Collection

from django.db.models import Q
from msgspec.structs import replace

from collusion_edx.models import Access, CaseRecord, Course, HistoryRecord, Member, Snapshot
from collusion_edx.report.names import is_handle, without_names
from collusion_edx.review import Wording

from ..packing import pack, unpack
from .listing import frozen_keys
from .snapshots import Copies, keys_of, pack_evidence, unpack_evidence


def courses_involving(keys: Collection[str]) -> set[str]:
    """The ids of the courses in whose cases these users were members, or acted as staff."""
    lines, members = HistoryRecord.objects.filter(actor_key__in=keys), Member.objects.filter(learner__in=keys)
    return {key for rows in (lines, members) for key in rows.values_list("case__course__key", flat=True)}


def forget_in_cases(course: Course, keys: Collection[str], staff_keys: Collection[str], names: Collection[str]) -> None:
    """Their evidence, letters, statements and outcomes go. The caller holds the course's lock.

    `keys` are theirs as a learner of this course, and `staff_keys` those with which they signed.
    """
    members, lines = Member.objects.filter(case__course=course), HistoryRecord.objects.filter(case__course=course)
    theirs = list(members.filter(learner__in=keys))
    names = {*names, *(member.username for member in theirs)}
    snapshots = [snapshot for snapshot, held in frozen_keys(course).items() if not set(held).isdisjoint(keys)]
    for snapshot in Snapshot.objects.filter(id__in=snapshots).iterator(10):
        names |= _forget_in_snapshot(snapshot, keys)
    for member in theirs:
        record = CaseRecord.objects.get(pk=member.case_id)
        if record.evidence and member.position is not None:
            record.evidence = pack_evidence(unpack_evidence(record.evidence).without([member.position]))
        record.revision += 1
        record.save()

    cases = {member.case_id for member in theirs}
    near = members.filter(Q(case__in=cases) | Q(lines__snapshot__in=snapshots) | Q(snapshot__in=snapshots))
    near_members = set(near.values_list("id", flat=True))
    near_lines = set(lines.filter(Q(case__in=cases) | Q(members__in=near_members)).values_list("id", flat=True))
    own_lines = list(lines.filter(members__in=theirs).values_list("id", flat=True))
    members.filter(learner__in=keys).delete()
    lines.filter(id__in=own_lines, members=None).delete()
    Access.objects.filter(course=course, subject_key__in=keys).update(subject_key="", subject_name="")
    members.filter(decider_key__in=staff_keys).update(decider_key="", decider_name="")
    lines.filter(actor_key__in=staff_keys).update(actor_key="", actor_name="")

    # In a case that was not theirs, a name such as "mark" is someone else's word. Only one like "mark_87" is theirs.
    handles, others = set(filter(is_handle, names)), set(members.values_list("username", flat=True)) - names
    for member in members.exclude(sanction=""):
        member.sanction = without_names(member.sanction, names if member.pk in near_members else handles, others)
        member.save(update_fields=["sanction"])
    for line in lines.exclude(note="", detail=""):
        struck = names if line.pk in near_lines else handles
        note = without_names(line.note, struck, others)
        detail = without_names(line.detail, struck, others) if line.state else line.detail  # Only a sanction is typed.
        if (note, detail) != (line.note, line.detail):
            lines.filter(pk=line.pk).update(note=note, detail=detail)


def _forget_in_snapshot(snapshot: Snapshot, keys: Collection[str]) -> set[str]:
    """Its sentences and the others' copies stay, as they hold no name. Returns the names that it had for them."""
    held, evidence = keys_of(snapshot), unpack_evidence(snapshot.evidence)
    places = {place for place, key in enumerate(held) if key in keys}
    wordings = unpack(snapshot.wordings, dict[str, Wording])
    snapshot.keys = pack(["" if key in keys else key for key in held])
    snapshot.evidence = pack_evidence(evidence.without(places))
    snapshot.wordings = pack({code: replace(one, tables=None, appendix=None) for code, one in wordings.items()})
    snapshot.copies = pack({at: copy for at, copy in unpack(snapshot.copies, Copies).items() if at not in places})
    snapshot.save()
    return {evidence.members[place].username for place in places}


def forget_in_access_log(keys: Collection[str]) -> None:
    Access.objects.filter(actor_key__in=keys).update(actor_key="", actor_name="")
