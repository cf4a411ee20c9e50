"""Ties each line of history to its members, drops its copies, and freezes evidence in the words that it had.

It works on plain values, so that it does not change with the code.
"""

import zlib
from collections import defaultdict
from functools import partial
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone, translation
from msgspec import msgpack

from . import released

LANGUAGES = ("en", "es")
ON_THE_WHOLE_CASE = ("raised", "decided", "not_applied", "noted")
REGROUPINGS = ("members_changed", "absorbed", "merged_into")
ONE_FOR_SEVERAL = ("state_set", "not_applied", "returned")


def _unpacked(data: bytes) -> Any:
    return msgpack.decode(zlib.decompress(bytes(data)[1:]))


def _packed(value: object) -> bytes:
    return b"\x01" + zlib.compress(msgpack.encode(value), 1)


def _in_every_language(write: Any) -> dict[str, Any]:
    return {code: translation.override(code)(write)() for code in LANGUAGES}


def _acted_on(member: Any) -> bool:
    return bool(member.referred or member.due or member.state != "to_review")


class _Course:
    def __init__(self, course: int, tables: dict[str, Any]) -> None:
        self.course, self.tables = course, tables
        self.members = list(tables["Member"].filter(case__course=course).order_by("id"))
        self.lines = list(tables["HistoryRecord"].filter(case__course=course).order_by("id"))
        self.rows = {(member.case_id, member.learner): member for member in self.members}
        self.key_of_name = {member.username: member.learner for member in self.members}
        self.snapshots: dict[bytes, Any] = {}
        self.about: dict[Any, list[Any]] = defaultdict(list)  # By line that stays.
        self.kept_as: dict[int, int] = {}  # By the id of a line that goes, that of the line that stands for it.

    def convert(self) -> None:
        self._tie_lines_about_members()
        self._tie_lines_about_cases()
        referrals = [line for line in self.lines if line.file and line.happening == "decided"]
        for line in referrals:
            self._freeze_referral(line)
        for member in self.members:
            self._freeze_member(member, referrals)
        for line, members in self.about.items():
            line.save()
            line.members.add(*members)
        for line in self.lines:
            if line.pk in self.kept_as:
                line.delete()

    def _tie_lines_about_members(self) -> None:
        """A member who moved took copies of their lines along, and an act on several wrote a line for each."""
        copies = defaultdict(list)
        for line in self.lines:
            if line.subject_key:
                copies[line.happening, line.at, line.subject_key, line.note].append(line)
        acts = {
            ("referred", line.at, line.act): line for line in self.lines if line.file and line.happening == "decided"
        }
        for same in copies.values():
            line = same[0]
            if line.happening == "referred" or line.happening in ONE_FOR_SEVERAL:
                line = acts.setdefault((line.happening, line.at, line.act or str(line.case_id)), line)
            rows = [self.rows[at] for one in reversed(same) if (at := (one.case_id, one.subject_key)) in self.rows]
            self.about[line].append(max(rows, key=_acted_on) if rows else self._former_member(same[-1]))
            self.kept_as |= {one.pk: line.pk for one in same if one is not line}

    def _former_member(self, line: Any) -> Any:
        row = {"case_id": line.case_id, "learner": line.subject_key, "username": line.subject_name, "since": line.at}
        member = self.rows[line.case_id, line.subject_key] = self.tables["Member"].create(**row)
        return member

    def _tie_lines_about_cases(self) -> None:
        """Who was in the case is known only if that has not changed since. Otherwise the line stays with the case."""
        regrouped = {line.case_id: line.at for line in self.lines if line.happening in REGROUPINGS}
        for line in self.lines:
            is_of_case = line.happening in ON_THE_WHOLE_CASE and not (line.subject_key or line.file)
            if is_of_case and regrouped.get(line.case_id, line.at) <= line.at:
                self.about[line] = [
                    one for one in self.members if one.case_id == line.case_id and one.position is not None
                ]

    def _snapshot(self, case_id: int, file: dict[str, Any], at: Any) -> Any:
        evidence = _packed(file["evidence"])
        if evidence not in self.snapshots:
            keys = [
                self.key_of_name.get(name, key)
                if key and not key.isdigit() and (case_id, key) not in self.rows
                else key
                for key, name in file["evidence"]["members"]
            ]
            self.snapshots[evidence] = self.tables["Snapshot"].create(
                case_id=case_id,
                frozen_at=file["frozen_at"] or at,
                scanned_at=file["scanned_at"],
                keys=_packed(keys),
                evidence=evidence,
                scan=file["scan"] and _packed(file["scan"]),
                wordings=_packed(_in_every_language(partial(released.wording, file["evidence"], file["scan"]))),
                copies=_packed({}),
            )
        return self.snapshots[evidence]

    def _freeze_referral(self, line: Any) -> None:
        file = _unpacked(line.file)
        line.happening, line.snapshot = "referred", self._snapshot(line.case_id, file, line.at)
        line.cites = _packed(sorted({line.pk, *(self.kept_as.get(one["id"], one["id"]) for one in file["history"])}))
        if not self.about[line]:  # Format 1 referred whole cases.
            rows = (self.rows.get((line.case_id, key)) for key in _unpacked(line.snapshot.keys))
            self.about[line] = list(filter(None, rows))

    def _freeze_member(self, member: Any, referrals: list[Any]) -> None:
        holding = [line for line in referrals if member.learner in _unpacked(line.snapshot.keys)]
        own = [line for line in holding if member in self.about[line]]
        if member.referred and holding and not own:  # Format 1 gave both parts of a split the referral.
            own = holding[-1:]
            self.about[own[0]].append(member)
        letters = [line for line, about in self.about.items() if line.happening == "invited" and member in about]
        if member.invitation_id and letters:
            last = max(letters, key=lambda line: line.at)
            member.snapshot = last.snapshot = self._snapshot(last.case_id, _unpacked(member.invitation.file), last.at)
            self._freeze_copy(member)
        if own and (member.referred or not member.snapshot):
            member.snapshot = own[-1].snapshot
        record = member.case
        if _acted_on(member) and not member.snapshot and record.evidence and member.position is not None:
            scanned_at = (record.kind != "raised" and record.course.scanned_at) or record.found_at
            file = {"evidence": _unpacked(record.evidence), "scan": None, "scanned_at": scanned_at, "frozen_at": None}
            member.snapshot = self._snapshot(record.pk, file, timezone.now())
        exported = self.tables["Access"].filter(course=self.course, kind="copy", subject_key=member.learner)
        if member.snapshot and exported.exists():
            self._freeze_copy(member)

        # The upgrade from format 1 dated every state to when the case was found, and no referral dated its own.
        if member.decided_at:
            member.since = member.decided_at
        elif member.referred and member.state == "to_review" and own:
            member.since = max(member.since, own[-1].at)
        member.save()

    def _freeze_copy(self, member: Any) -> None:
        snapshot = member.snapshot
        if member.learner in (keys := _unpacked(snapshot.keys)):
            reader = keys.index(member.learner)
            copy = _in_every_language(partial(released.copy, _unpacked(snapshot.evidence), reader))
            if all(copy.values()):
                snapshot.copies = _packed(_unpacked(snapshot.copies) | {reader: copy})
                snapshot.save()


def convert_records(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    tables = {
        name: apps.get_model("collusion_edx", name).objects.db_manager(schema_editor.connection.alias)
        for name in ("Member", "HistoryRecord", "Snapshot", "Access")
    }
    for course in sorted(set(tables["HistoryRecord"].values_list("case__course", flat=True).distinct())):
        _Course(course, tables).convert()


class Migration(migrations.Migration):
    dependencies = [("collusion_edx", "0009_record")]

    # Going back serves only to remove the plugin, which drops the tables.
    operations = [migrations.RunPython(convert_records, migrations.RunPython.noop, atomic=True)]
