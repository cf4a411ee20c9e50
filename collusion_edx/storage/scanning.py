"""The analyses that jobs run, and the storing of their results. It loads scipy, so only workers import it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np
from django.db.models import Max
from django.utils import timezone
from msgspec.structs import replace

from collusion_edx import edxapp
from collusion_edx.analysis.engagement.measure import Participation
from collusion_edx.analysis.inputs import Attempts, Learner, Stage
from collusion_edx.analysis.published import PATTERNS
from collusion_edx.analysis.resources import Batch, spare_threads
from collusion_edx.analysis.scan import Progress, Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.batching import batches
from collusion_edx.conf import conf
from collusion_edx.errors import InputError, gettext_noop
from collusion_edx.models import Course, Entry, Pulse
from collusion_edx.models.courses import PENDING
from collusion_edx.records.assemble import AssembledCourse, assemble
from collusion_edx.records.facts import Acted, Fact, Graded, is_written
from collusion_edx.records.keys import name_key
from collusion_edx.records.ledger import Ledger
from collusion_edx.version import __version__

from . import blobs, directory, entries
from .blobs import StoredScan
from .cases.following import Scope, follow, rename
from .cases.listing import member_keys, suspected_keys
from .courses import Superseded, note_pulse, settings_of
from .entries import StoredLedger
from .importing import finish_imports
from .jobs import JobKind, Lease, Work
from .packing import digest, pack
from .retirement import RetiredUsers
from .schedule import platform_state

METHODS_OF_EVERY_SCAN = ("calibrated", "intersection", PATTERNS)
MOST_LEARNERS_FOR_SPECTRAL = 1000  # Above this it is slow enough to wait for a request.

# The cache is rewritten once the rows past it are this many, and this share of those in it.
UNCACHED_ROWS, UNCACHED_SHARE = 10_000, 0.05


@dataclass(frozen=True)
class Material:
    """What a job analyses: the stored entries, corrected by what the platform knows."""

    assembled: AssembledCourse
    settings: Settings
    staff: tuple[Learner, ...]
    fingerprint: str  # Equal for two jobs that would come to the same result.

    @property
    def attempts(self) -> Attempts:
        return self.assembled.attempts


@spare_threads()
def scan(lease: Lease, progress: Progress) -> None:
    """Raises Superseded if the work must be done again."""
    course, ledger = _take_in(lease)
    if settings_of(course).enabled:
        state = platform_state(course)  # First, so that a change from here on calls for another scan.
        material = gather(course, ledger)
        Course.objects.filter(pk=course.pk).update(platform_digest=digest((state, material.staff)))
        progress(Stage.READING, 1)
        attempts = material.attempts
        edxapp.report(learners=len(attempts.learners), items=len(attempts.items), attempts=len(attempts.time))
        counting = Batch([partial(_participation, material)])  # Laying out the answers takes only one thread.
        if material.fingerprint != course.fingerprint:
            _analyse(lease, course, material, progress)
        _store_engagement(lease, course, material, *counting.results())
    with lease.storing(course):
        Course.objects.filter(pk=course.pk).update(scanned_revision=course.revision)


def answer(lease: Lease, work: Work, progress: Progress) -> None:
    """Runs a method or a comparison on the entries that the last scan took in, and any imported since."""
    course = _current(lease)
    if not settings_of(course).enabled:
        raise InputError(gettext_noop("%(course)s is switched off in its settings."), course=course.key)
    material = gather(*_whole(lease, course, StoredLedger.cached(course)))
    analysis = Scan(material.attempts, material.settings, progress)
    value = analysis.method(*work.arguments) if work.kind == JobKind.METHOD else analysis.compare(*work.arguments)
    with lease.storing(course):
        blobs.put(course, work.name, value, material.fingerprint)


def _current(lease: Lease) -> Course:
    with lease.storing(lease.job.course, same_epoch=False) as course:
        return course


def _whole(lease: Lease, course: Course, cached: StoredLedger) -> tuple[Course, StoredLedger]:
    """The course's row and its entries, as of one moment at which no import was half done."""
    finish_imports(course)
    ledger = cached.caught_up(course)  # Nearly all of it, before taking the lock.
    with lease.storing(course) as course:
        if blobs.names(course, blobs.IMPORTS):
            raise Superseded
        return course, ledger.caught_up(course)


def _take_in(lease: Lease) -> tuple[Course, StoredLedger]:
    course = _current(lease)
    cached, settled = StoredLedger.unpacking(course), entries.last_settled_id(course)
    if latest := Entry.objects.filter(PENDING, course=course.key).aggregate(at=Max("time"))["at"]:
        note_pulse(Pulse.EVENT, latest)  # Once they are settled, nothing tells them from imported ones.
    for ids in batches(entries.pending_ids(course), entries.BATCH):
        cached_through = cached().through if ids[0] <= settled else 0  # Mostly there is no need to wait for it.
        with lease.storing(course):
            entries.settle(course, ids, cached_through)
    course, ledger = _whole(lease, course, cached())

    # Live recording does not look for retired users, and an import may have been under way as one retired.
    if RetiredUsers().remove_again(course.key, ledger.accounts):
        raise Superseded

    stale = len(ledger) - len(cached()) >= max(UNCACHED_ROWS, UNCACHED_SHARE * len(cached()))
    data = pack(ledger) if stale else None
    on_platform = course.on_platform or bool(edxapp.course_exists(course.key))
    with lease.storing(course):
        if data:
            blobs.put_packed(course, blobs.LEDGER, data)
        Course.objects.filter(pk=course.pk).update(last_submission=ledger.last_submission(), on_platform=on_platform)
    return course, ledger


def _analyse(lease: Lease, course: Course, material: Material, progress: Progress) -> None:
    analysis = Scan(material.attempts, material.settings, progress)
    result = analysis.result()
    bare = replace(result, verdict=replace(result.verdict, cases=()))
    scope = _scope(course, material, analysis)
    methods = METHODS_OF_EVERY_SCAN + (("spectral",) if result.learners <= MOST_LEARNERS_FOR_SPECTRAL else ())
    packed = {Work(JobKind.METHOD, (name,)).name: pack(analysis.method(name)) for name in methods}
    packed[blobs.SUMMARY] = pack(StoredScan(bare, material.attempts.exams, __version__))
    packed[blobs.LEARNERS] = pack(analysis.learners)
    packed[blobs.PATTERN_TEXTS] = pack(analysis.patterns_texts())
    packed[blobs.PATTERN_ANSWERS] = pack(analysis.patterns_as_raised())
    matrices = analysis.matrices()
    packed[blobs.MATRICES] = pack(matrices) if matrices else b""

    known = {learner.key: learner for learner in material.attempts.learners}
    known |= {old: known[key] for old, key in material.assembled.former_keys.items() if key in known}
    directory.confirm(member for case in result.verdict.cases for member in case.members)

    # One transaction, so that readers see this scan whole or the last one.
    with lease.storing(course):
        now = timezone.now()
        rename(course, known)
        follow(course, result.verdict.cases, scope, now)
        for name, data in packed.items():
            blobs.put_packed(course, name, data, material.fingerprint)
        Course.objects.filter(pk=course.pk).update(
            scanned_at=now,
            fingerprint=material.fingerprint,
            can_tell=result.verdict.can_tell,
            patterns=len(result.patterns),
        )


def _scope(course: Course, material: Material, analysis: Scan) -> Scope:
    last, written = blobs.get(course, blobs.SUMMARY, StoredScan), analysis.matrix.writing
    known = material.attempts.learners
    left_out = {one.key for one in (*material.staff, *compress(known, material.settings.leaves_out(known)))}
    return Scope(
        # With those whose answers all lie outside the chosen dates or exams: they still count as learners.
        learners=frozenset(learner.key for learner in known) - left_out,
        exams=frozenset(exam.key for exam in (*analysis.matrix.exams, *written.exams_of(written.question))),
        teams=analysis.settings.teams,
        new_settings=last is not None and last.result.settings != analysis.settings,
        new_release=last is None or last.version != __version__,  # An upgrade drops the last scan.
    )


def _participation(material: Material) -> Participation:
    activity = material.assembled.activity
    excluded = {*material.settings.excluded, *(one.key for one in material.staff)}
    return Participation(material.attempts, activity if len(activity.time) else None, excluded)


def _store_engagement(lease: Lease, course: Course, material: Material, participation: Participation) -> None:
    engagement = participation.by_cohort(material.assembled.grades | edxapp.grades(course.key), suspected_keys(course))
    with lease.storing(course):
        blobs.put(course, blobs.ENGAGEMENT, engagement)
        Course.objects.filter(pk=course.pk).update(scanned_at=timezone.now())


def _following_renames(settings: Settings, course: AssembledCourse) -> Settings:
    """A learner who was left out, or put in a team, stays so under a new name."""
    present = {one.username for one in course.attempts.learners}

    def now(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name if name in present else course.former_keys.get(name_key(name), name) for name in names)

    return replace(settings, excluded=now(settings.excluded), teams=tuple(map(now, settings.teams)))


def gather(course: Course, ledger: Ledger[Fact]) -> Material:
    chosen = settings_of(course)
    settings = chosen.analysis
    known = directory.about(ledger.accounts)
    staff = edxapp.staff(course.key, {*ledger.accounts, *known})
    outline = edxapp.outline(course.key)
    if not conf.RECORD_TEXTS:  # Also those from before the operator switched them off.
        ledger = ledger.having(lambda fact: not is_written(fact))
    assembled = assemble(course.key, ledger, known, staff=staff, outline=outline, on_record=member_keys(course))
    attempts = assembled.attempts
    settings = _following_renames(settings, assembled)
    if chosen.allow_platform_teams:
        # The result keeps these settings, and a retirement looks for a learner only where they have entries.
        keys = {learner.key for learner in attempts.learners}
        teams = (tuple(key for key in team if key in keys) for team in edxapp.teams(course.key))
        settings = replace(settings, teams=settings.teams + tuple(team for team in teams if len(team) > 1))

    # Within an epoch entries are only added, so their number stands for their content. Staff show in what is left.
    stored = np.count_nonzero(ledger.where(lambda fact: not isinstance(fact, Acted | Graded)))
    kept = [len(one.time) for one in (attempts, attempts.show_answer, attempts.exam_starts)]
    described = attempts.learners, attempts.exams, attempts.items, attempts.outline, attempts.unread
    return Material(assembled, settings, staff, digest((__version__, course.epoch, stored, kept, settings, described)))
