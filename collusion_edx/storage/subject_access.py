"""All that is kept about one person, for their request of access. It finds them as a retirement does."""

from __future__ import annotations

import math
from collections.abc import Collection
from datetime import UTC, datetime
from enum import Enum
from typing import Any

from django.db.models import Q
from msgspec import structs

from collusion_edx import edxapp
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.published import NAMES
from collusion_edx.analysis.results import MethodResult
from collusion_edx.errors import InputError
from collusion_edx.models import Access, Account, Course, Entry, HistoryRecord, Member, Snapshot, StudentId
from collusion_edx.records.facts import Fact
from collusion_edx.records.keys import name_key, user_id
from collusion_edx.report.case_file import copy_context
from collusion_edx.report.names import without_names
from collusion_edx.review import Actor, Copy, HistoryLine

from . import blobs, directory
from .access_log import AccessKind, log_access
from .cases.listing import is_present, line_ids, lines_with, standing_of, was_acted_on
from .cases.snapshots import Copies, keys_of, unpack_evidence
from .courses import ensure_course, settings_of
from .entries import ledger_in
from .packing import unpack
from .pages import method_work
from .retirement import names_in_course, traces_of, under_names
from .site.digest import gets_digest

Json = dict[str, Any]


def export_learner(username: str, *, by: Actor) -> Json:
    """It names nobody else, staff included. Raises InputError if nothing is known of the name."""
    account = _account_of(username)
    key = "" if account is None else str(account)
    names, own_courses = traces_of(key or name_key(username), [username])
    name_keys = set(map(name_key, names))
    namesakes = directory.stored_namesakes({key}, names)
    named = Entry.objects.filter(under_names(names, ())).values_list("course", flat=True).distinct()
    studied = {*own_courses, *(one for one in named if names_in_course(names, namesakes[one]))}
    listed = {
        course.key
        for course in Course.objects.exclude(settings=None)
        if any(_in_settings(course, {key, *names_in_course(names, namesakes[course.key])}))
    }
    reviewed = Member.objects.filter(learner__in=name_keys).values_list("case__course__key", flat=True)
    courses = []
    for course_id in sorted({*studied, *listed, *reviewed}):
        own_names = names_in_course(names, namesakes[course_id])
        keys = {*map(name_key, own_names), key if course_id in own_courses else ""} - {""}
        theirs = Q(learner__in=keys) | under_names(names, namesakes[course_id])
        courses.append(_course(ensure_course(course_id), keys, own_names, theirs))
        log_access(course_id, AccessKind.DOWNLOADED, by=by, detail="--export-learner")
    if account is None and not courses:
        raise InputError(f"No user is called {username}, and nothing is stored under that name.")
    pairs = Account.objects.filter(username__in=names).values_list("username", flat=True)
    return {
        "username": username,
        "user_id": account,
        "names_in_imported_logs": sorted(set(pairs)),
        "courses": courses,
        "as_staff": _as_staff(account) if account and edxapp.available() else None,
    }


def _account_of(username: str) -> int | None:
    """The LMS's, or else the one id that files have given this name, other than in a masquerade."""
    if (account := edxapp.account_id(username)) is not None:
        return account
    keys = Entry.objects.filter(username=username).values_list("learner", flat=True).distinct()
    ids = {user_id(key) for key in keys if username in directory.own_names(key)} - {None}
    return ids.pop() if len(ids) == 1 else None


def _course(course: Course, keys: set[str], names: set[str], theirs: Q) -> Json:
    members = list(Member.objects.filter(case__course=course).select_related("case").defer("case__evidence"))
    others = {Learner(one.learner, one.username) for one in members if one.learner not in keys}
    other_names = {*(one.username for one in others), *edxapp.full_names(others).values()} - names
    entries = Entry.objects.filter(theirs, course=course.key)
    left_out, in_team = _in_settings(course, keys | names)
    results = {name: blobs.get(course, method_work(name).name, MethodResult) for name in NAMES}
    return {
        "course": course.key,
        "student_ids": sorted(
            StudentId.objects.filter(course=course, username__in=names).values_list("student_id", flat=True)
        ),
        "left_out_of_scans": left_out,
        "in_an_allowed_team": in_team,
        "entries": [_entry(fact, time) for _, fact, time in ledger_in(entries).rows()],
        "grouped_by_methods": [
            name
            for name, result in results.items()
            if result and any(one.key in keys for group in result.groups for one in group.members)
        ],
        "cases": [_review(one, other_names, names) for one in members if one.learner in keys],
    }


def _in_settings(course: Course, words: Collection[str]) -> tuple[bool, bool]:
    analysis = settings_of(course).analysis
    return any(name in words for name in analysis.excluded), any(n in words for team in analysis.teams for n in team)


def _entry(fact: Fact, seconds: float) -> Json:
    try:
        time = None if math.isnan(seconds) else datetime.fromtimestamp(seconds, UTC)
    except (OverflowError, ValueError):  # A file may give any time.
        time = None
    fields = {
        name: value.name.lower() if isinstance(value, Enum) else value for name, value in structs.asdict(fact).items()
    }
    return {"kind": type(fact).__name__, "time": time, **fields}


def _review(member: Member, others: set[str], own_names: set[str]) -> Json:
    case, lines = member.case, lines_with(line_ids([member]))
    present = is_present(case, member)
    frozen = Snapshot.objects.filter(Q(pk=member.snapshot_id) | Q(historyrecord__members=member)).distinct()
    evidence = [_frozen(snapshot, member) for snapshot in frozen.order_by("id") if member.learner in keys_of(snapshot)]
    if present and case.evidence and member.position is not None:
        evidence.append(_evidence(member, case.evidence, member.position, None, {}))
    looked = Access.objects.filter(
        Q(subject_key=member.learner) | Q(subject_key=""), course=case.course, number=case.number
    )
    return {
        "number": case.number,
        "kind": case.kind,
        "found_at": case.found_at,
        "still_found": present,
        "shown_to_staff": present or was_acted_on(member),
        **structs.asdict(standing_of(member)),
        "sanction": without_names(member.sanction, others, own_names),
        "state_since": member.since,
        "reply_due": member.due,
        "decided_at": member.decided_at,
        "appeal_until": member.appeal_until,
        "evidence": evidence,
        "history": [_line(line, others, own_names) for line in lines],
        "accesses": list(looked.order_by("id").values("kind", "at")),
    }


def _frozen(snapshot: Snapshot, member: Member) -> Json:
    reader = keys_of(snapshot).index(member.learner)
    shown = unpack(snapshot.copies, Copies).get(reader, {})
    return _evidence(member, snapshot.evidence, reader, snapshot.frozen_at, shown)


def _evidence(
    member: Member, data: bytes | memoryview, reader: int, frozen_at: datetime | None, shown: dict[str, str]
) -> Json:
    """As their own copy has it, which gives away nothing of the other members."""
    copy = Copy(
        number=member.case.number,
        learner=Learner(member.learner, member.username),
        evidence=unpack_evidence(data).seen_by(reader),
        reader=reader,
        scanned_at=frozen_at or member.case.found_at,
        wordings=shown,
    )
    return {"frozen_at": frozen_at, "html": copy_context(copy, "")["html"]}


def _line(line: HistoryLine, others: set[str], own_names: set[str]) -> Json:
    """A note on several members that names one of the others may be about that one alone, so a person must judge it."""
    note = without_names(line.note, others, own_names)
    withheld = len(line.about) > 1 and note != line.note
    return {
        "happening": line.happening,
        "at": line.at,
        "decision": line.state or line.status,
        "detail": without_names(line.detail, others, own_names),
        "note": None if withheld else note,
        "note_withheld": withheld,
    }


def _as_staff(account: int) -> Json:
    """What they wrote as staff is about others."""
    acts = HistoryRecord.objects.filter(actor_key=str(account)).order_by("id")
    accesses = Access.objects.filter(actor_key=str(account)).order_by("id")
    return {
        "gets_digest": gets_digest(account),
        "acts": [
            dict(zip(("course", "happening", "at"), row, strict=True))
            for row in acts.values_list("case__course__key", "happening", "at")
        ],
        "accesses": [
            dict(zip(("course", "kind", "at"), row, strict=True))
            for row in accesses.values_list("course__key", "kind", "at")
        ],
    }
