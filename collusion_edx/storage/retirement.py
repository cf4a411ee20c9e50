"""Removes a retired user from everything stored, and keeps them out."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cache

from django.db import transaction
from django.db.models import Q
from msgspec.structs import replace

from collusion_edx import edxapp
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.settings import Settings
from collusion_edx.models import Course, Entry, Job, Member, Retired, Subscription
from collusion_edx.records.keys import name_key, user_id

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
        others, stored = list(others), set(Retired.objects.values_list("digest", flat=True))
        digests = {*stored, *map(_tombstone, _keys(others))}
        self._has = cache(lambda key: bool(digests) and _tombstone(key) in digests)
        # Of those who retired before the plugin came, the LMS may know only the id.
        self._nameless = {
            one.key for one in others if edxapp.is_retired_name(one.username) and _tombstone(one.key) not in stored
        }

    def includes(self, key: str, username: str) -> bool:
        """By the id alone too, which is right only for what belongs to no course."""
        return self._has(key) or self._has(name_key(username))

    def keys_in(self, course_id: str, accounts: Collection[Learner]) -> set[str]:
        """Those of the accounts' keys that are of retired users in this course."""
        hit = [one for one in accounts if self._has(one.key)]
        doubtful = {one.key for one in hit if one.username} - self._nameless
        doubtful -= {one.key for one in hit if self._has(name_key(one.username))}
        return {key for key in {one.key for one in hit} if key not in doubtful or _is_local(course_id, key)}

    def remove_again(self, course_id: str, learners: Sequence[Learner]) -> bool:
        """Removes those of a course's learners who had retired, and says whether there were any."""
        # Ids and names apart: after a masquerade the two are of different people.
        keys = self.keys_in(course_id, learners)
        names = {one.username for one in learners if self._has(name_key(one.username))}
        if keys or names:
            _remove(_Gone(keys, names), {course_id})
        return bool(keys or names)


def retire(user_id: int, *usernames: str) -> None:
    """Removes the user from every course. Pass each name that they are known by; those stored are found too."""
    Subscription.objects.filter(user_id=user_id).delete()
    names, own_courses = traces_of(str(user_id), usernames)
    _remove(_Gone({str(user_id)}, names), own_courses)


def traces_of(key: str, usernames: Collection[str]) -> tuple[set[str], set[str]]:
    """Every name under which a user is stored, and the courses in which their id stands for them."""
    given = {name.casefold() for name in usernames}
    accounts = {
        *Entry.objects.filter(learner=key).values_list("course", "username").distinct(),
        *Member.objects.filter(learner=key).values_list("case__course__key", "username"),
    }
    doubtful = {course for course, name in accounts if given and name}
    doubtful -= {course for course, name in accounts if name.casefold() in given}
    own = {course for course in dict(accounts) if course not in doubtful or _is_local(course, key)}
    strangers = {name for course, name in accounts if course not in own}
    stored = directory.own_names(key) - (strangers - {name for course, name in accounts if course in own})
    # A name that other ids have too is that of staff who viewed the course as this learner.
    elsewhere = Entry.objects.filter(username__in=stored).exclude(learner__in=[key, *map(name_key, stored)])
    stored -= set(elsewhere.values_list("username", flat=True).distinct())
    names = {*usernames, *stored} - {""}
    return {*names, *(one for name in names for one in _spellings(name))}, own


def _is_local(course_id: str, key: str) -> bool:
    """Files may be from another site, whose user 1010 is not ours. Under another name, ours must have studied here."""
    number = user_id(key)
    if number is None or not edxapp.available():
        return True
    return edxapp.was_studied(course_id, number) or directory.recorded_here(course=course_id, learner=key)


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


def _remove(gone: _Gone, own_courses: Collection[str]) -> None:
    """Their ids count as a learner's only in `own_courses`, and their names in all."""
    named = _Gone((), gone.names)
    by_name = Q(learner__in=named.keys) | Q(username__in=gone.names)
    with transaction.atomic():
        Retired.objects.bulk_create([Retired(digest=_tombstone(key)) for key in gone.keys], ignore_conflicts=True)
        studied = set(Entry.objects.filter(by_name).values_list("course", flat=True).distinct())
        foreign = set(Entry.objects.filter(learner__in=gone.keys).values_list("course", flat=True).distinct())
        foreign -= set(own_courses)
        # In one order, so that two retirements cannot deadlock.
        for course_id in sorted({*own_courses, *studied, *_courses_naming(gone)}):
            here = named if course_id in foreign else gone
            with locked(ensure_course(course_id)) as course:
                Entry.objects.filter(by_name | Q(learner__in=here.keys), course=course_id).delete()
                _clear_course(course, here)
                forget_in_cases(course, here.keys, gone.keys, gone.names)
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

    def __init__(self, keys: Iterable[str], names: Iterable[str]) -> None:
        self.names = set(names)
        self.keys = {*keys, *map(name_key, self.names)}
        self.words = self.keys | self.names

    def from_settings(self, settings: Settings) -> Settings:
        def kept(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if name not in self.words)

        return replace(settings, excluded=kept(settings.excluded), teams=tuple(filter(None, map(kept, settings.teams))))
