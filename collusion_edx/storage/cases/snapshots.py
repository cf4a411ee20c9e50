"""Evidence as it is stored, and as an act freezes it: the data, and the very words in which it was shown.

Each kind of finding has a stored version of its own, apart from the results that a scan can compute again and from
the public JSON. docs/reference/cases.md says how to change one.
"""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime
from typing import get_args

import msgspec
from msgspec import Raw, Struct, msgpack
from msgspec.structs import replace

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors import UPGRADES, AnyFinding
from collusion_edx.analysis.findings import CaseKind
from collusion_edx.analysis.inputs import Learner
from collusion_edx.models import CaseRecord, Member, Snapshot
from collusion_edx.report.case_file import copy_wording, exhibit_wording, in_every_language
from collusion_edx.review import Copy, Exhibit, ScanDetails, Wording

from .. import blobs
from ..blobs import StoredScan
from ..packing import pack, unpack

Copies = dict[int, dict[str, str]]

_KINDS: dict[object, type[AnyFinding]] = {kind.__struct_config__.tag: kind for kind in get_args(AnyFinding)}


class _StoredFinding(Struct):
    kind: str
    version: int
    places: tuple[int, ...]
    data: Raw


class _StoredEvidence(Struct):
    members: list[tuple[str, str]]
    findings: list[_StoredFinding]


def pack_evidence(case: Case) -> bytes:
    findings = [
        _StoredFinding(finding.kind, finding.FORMAT, places, Raw(msgpack.encode(finding)))
        for finding, places in zip(case.findings, case.places, strict=True)
    ]
    return pack(_StoredEvidence([(member.key, member.username) for member in case.members], findings))


def unpack_evidence(data: bytes | memoryview) -> Case:
    stored = unpack(data, _StoredEvidence)
    return Case(
        tuple(Learner(*member) for member in stored.members),
        tuple(map(_finding, stored.findings)),
        tuple(finding.places for finding in stored.findings),
    )


def _finding(stored: _StoredFinding) -> AnyFinding:
    kind = _KINDS[stored.kind]
    if stored.version > kind.FORMAT:
        raise ValueError(f"Stored in format {stored.version}, by a later version of collusion-edx.")
    if stored.version == kind.FORMAT:
        return msgpack.decode(stored.data, type=kind)
    return msgspec.convert(UPGRADES[CaseKind(stored.kind), stored.version](msgpack.decode(stored.data)), kind)


def present_exhibit(record: CaseRecord) -> Exhibit:
    """Of a current case."""
    assert record.evidence
    scanned = record.kind != CaseKind.RAISED  # A raised case keeps the evidence that it was opened with.
    summary = blobs.get(record.course, blobs.SUMMARY, StoredScan) if scanned else None
    return Exhibit(
        evidence=unpack_evidence(record.evidence),
        scan=ScanDetails.of(summary.result, summary.version) if summary else None,
        scanned_at=(scanned and record.course.scanned_at) or record.found_at,
    )


def freeze(record: CaseRecord, members: Iterable[Member], now: datetime) -> Snapshot:
    """A current case's evidence. Acts on the same evidence share one snapshot. `members` are all the case's rows."""
    last = Snapshot.objects.filter(case=record).defer("wordings", "copies").order_by("id").last()
    if last and record.evidence and bytes(last.evidence) == bytes(record.evidence):
        return last
    exhibit = present_exhibit(record)
    key_at = {member.position: member.learner for member in members}
    return Snapshot.objects.create(
        case=record,
        frozen_at=now,
        scanned_at=exhibit.scanned_at,
        keys=pack([key_at.get(position, "") for position in range(record.size)]),
        evidence=record.evidence or b"",
        scan=exhibit.scan and pack(exhibit.scan),
        wordings=pack(in_every_language(lambda: exhibit_wording(exhibit))),
        copies=pack({}),
    )


def keys_of(snapshot: Snapshot) -> tuple[str, ...]:
    """By position. That of a retired member is empty."""
    return unpack(snapshot.keys, tuple[str, ...])


def exhibit_of(snapshot: Snapshot, *, superseded: bool = False) -> Exhibit:
    return Exhibit(
        evidence=unpack_evidence(snapshot.evidence),
        scan=unpack(snapshot.scan, ScanDetails) if snapshot.scan else None,
        scanned_at=snapshot.scanned_at,
        frozen_at=snapshot.frozen_at,
        wordings=unpack(snapshot.wordings, dict[str, Wording]),
        superseded=superseded,
    )


def copy_of(snapshot_id: int, member: Member) -> Copy:
    """Its words are frozen the first time that it is asked for. The caller holds the course's lock."""
    snapshot = Snapshot.objects.defer("wordings").get(pk=snapshot_id)
    reader, copies = keys_of(snapshot).index(member.learner), unpack(snapshot.copies, Copies)
    copy = Copy(
        number=member.case.number,
        learner=Learner(member.learner, member.username),
        evidence=unpack_evidence(snapshot.evidence).seen_by(reader),
        reader=reader,
        scanned_at=snapshot.scanned_at,
        supported=member.case.rank is not None and member.position is not None,
    )
    if reader not in copies:
        copies[reader] = in_every_language(lambda: copy_wording(copy))
        Snapshot.objects.filter(pk=snapshot_id).update(copies=pack(copies))
    return replace(copy, wordings=copies[reader])
