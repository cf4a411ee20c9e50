"""Removes a retired user from everything stored, and keeps them out."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from functools import cache

from django.db import transaction
from django.db.models import Q
from msgspec.structs import replace

from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.settings import Settings
from collusion_edx.models import Course, Entry, Job, Retired, Subscription
from collusion_edx.records.keys import name_key

from . import blobs, directory, jobs
from .access_log import strike_from_settings
from .blobs import StoredScan
from .cases.forgetting import courses_involving, forget_in_access_log, forget_in_cases
from .courses import ensure_course, locked, mark_changed, settings_of
from .jobs import JobKind
from .packing import digest, pack, unpack


class RetiredUsers:
    """Those who retired here, and any `others`."""

    def __init__(self, others: Iterable[Learner] = ()) -> None:
        digests = {*Retired.objects.values_list("digest", flat=True), *map(_tombstone, _keys(others))}
        self._has = cache(lambda key: bool(digests) and _tombstone(key) in digests)

    def includes(self, key: str, username: str) -> bool:
        return self._has(key) or self._has(name_key(username))

    def remove_again(self, learners: Sequence[Learner]) -> bool:
        """Removes those of the learners who had retired, and says whether there were any."""
        # Ids and names apart: after a masquerade the two are of different people.
        found = [Learner(one.key, "") for one in learners if self._has(one.key)]
        found += [Learner("", one.username) for one in learners if self._has(name_key(one.username))]
        if found:
            _remove(found)
        return bool(found)


def retire(user_id: int, *usernames: str) -> None:
    """Removes the user from every course. Pass each name that they are known by; those stored are found too."""
    Subscription.objects.filter(user_id=user_id).delete()
    key = str(user_id)
    stored = directory.own_names(key)
    # A name that other ids have too is that of staff who viewed the course as this learner.
    elsewhere = Entry.objects.filter(username__in=stored).exclude(learner__in=[key, *map(name_key, stored)])
    stored -= set(elsewhere.values_list("username", flat=True).distinct())
    names = {*usernames, *stored} - {""}
    _remove([Learner(key, name) for name in {"", *names, *(one for name in names for one in _spellings(name))}])


def _spellings(name: str) -> list[str]:
    """The name as tables have it. The LMS ignores case, so a scan takes "ANA" for "ana"."""
    starts = [""]
    for letter in name:  # Down the index, which a comparison that ignores case would have to read whole.
        longer = [start + one for start in starts for one in {letter, letter.lower(), letter.upper()}]
        starts = [
            start
            for start in longer
            if Entry.objects.filter(learner__gte=start, learner__lt=start + chr(sys.maxunicode)).exists()
        ]
    return starts


def _tombstone(key: str) -> str:
    return digest(key.casefold())


def _remove(learners: Sequence[Learner]) -> None:
    gone = _Gone(learners)
    theirs = Q(learner__in=gone.keys) | Q(username__in=gone.names)
    with transaction.atomic():
        Retired.objects.bulk_create([Retired(digest=_tombstone(key)) for key in gone.keys], ignore_conflicts=True)
        studied = set(Entry.objects.filter(theirs).values_list("course", flat=True).distinct())
        # In one order, so that two retirements cannot deadlock.
        for course_id in sorted(studied | _courses_naming(gone)):
            with locked(ensure_course(course_id)) as course:
                Entry.objects.filter(theirs, course=course_id).delete()
                _clear_course(course, gone)
                forget_in_cases(course, gone.keys, gone.names)
                mark_changed(course, void_running_jobs=True)
        directory.forget(gone.keys, gone.names)
        strike_from_settings(gone.words)
        forget_in_access_log(gone.keys)


def _keys(learners: Iterable[Learner]) -> set[str]:
    """Every key under which these learners could be stored."""
    return {key for learner in learners for key in (learner.key, name_key(learner.username)) if key}


def _courses_naming(gone: _Gone) -> set[str]:
    """Where they decided a case or were typed into a form, with or without entries of their own."""
    configured = [(course.key, settings_of(course)) for course in Course.objects.filter(settings__isnull=False)]
    compared = Job.objects.filter(kind=JobKind.COMPARISON).values_list("course__key", "arguments")
    return {
        *courses_involving(gone.keys),
        *(key for key, chosen in configured if gone.from_settings(chosen.analysis) != chosen.analysis),
        *(key for key, arguments in compared if not gone.words.isdisjoint(unpack(arguments, tuple[str, ...]))),
    }


def _clear_course(course: Course, gone: _Gone) -> None:
    chosen = settings_of(course)
    if course.settings:
        settings = pack(replace(chosen, analysis=gone.from_settings(chosen.analysis)))
        Course.objects.filter(pk=course.pk).update(settings=settings)
    for job in Job.objects.filter(course=course, kind=JobKind.COMPARISON):
        if not gone.words.isdisjoint(unpack(job.arguments, tuple[str, ...])):
            job.delete()
    jobs.forget_requested(course)

    # Engagement holds totals only. The heatmaps have a row for each learner, named or not; the next scan draws anew.
    blobs.drop_results(course, keep=(blobs.SUMMARY, blobs.ENGAGEMENT))
    if summary := blobs.get(course, blobs.SUMMARY, StoredScan):
        result = summary.result
        overview = result.overview and replace(result.overview, answers_heatmap=None, time_heatmap=None)
        result = replace(result, overview=overview, settings=gone.from_settings(result.settings))
        blobs.put(course, blobs.SUMMARY, replace(summary, result=result))


class _Gone:
    """Copies of values without these learners."""

    def __init__(self, learners: Sequence[Learner]) -> None:
        self.keys = _keys(learners)
        self.names = {learner.username for learner in learners} - {""}
        self.words = self.keys | self.names

    def from_settings(self, settings: Settings) -> Settings:
        def kept(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if name not in self.words)

        return replace(settings, excluded=kept(settings.excluded), teams=tuple(filter(None, map(kept, settings.teams))))
