"""Removes a retired user from everything stored, and keeps them out."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cache

import numpy as np
from django.db import transaction
from django.db.models import Q
from msgspec.structs import replace

from collusion_edx import edxapp
from collusion_edx.analysis.detectors.patterns.evidence import Pattern, shared_passages
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.settings import Settings
from collusion_edx.models import Course, Entry, Job, Member, Retired, Subscription
from collusion_edx.records.facts import Fact
from collusion_edx.records.identity import Directory
from collusion_edx.records.keys import name_key, user_id
from collusion_edx.records.ledger import Ledger
from collusion_edx.report.names import STRUCK_OUT

from . import blobs, directory, jobs
from .access_log import strike_from_settings
from .blobs import StoredScan
from .cases.forgetting import courses_involving, forget_in_access_log, forget_in_cases
from .courses import ensure_course, locked, mark_changed, settings_of
from .entries import Change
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
        return {key for key in {one.key for one in hit} if key not in doubtful or directory.is_local(course_id, key)}

    def removed_from(self, course_id: str, ledger: Ledger[Fact], known: Directory) -> Ledger[Fact]:
        """The rows of everyone else. Theirs go also where a file has their name alone."""
        accounts = (*known, *ledger.accounts)
        keys = self.keys_in(course_id, accounts)
        names = {one.username for one in accounts if one.key in keys} - {""}
        bearers = {one for one in accounts if one.key not in keys and self._has(name_key(one.username))}
        bearers -= _with_their_tables(directory.namesakes(course_id, bearers, ledger, known), bearers)
        gone = [
            one.key in keys or one in bearers or (one.username in names and user_id(one.key) is None)
            for one in ledger.accounts
        ]
        return ledger.take(~np.array(gone, bool)[ledger.account])

    def remove_again(self, course_id: str, learners: Sequence[Learner]) -> bool:
        """Removes those of a course's learners who had retired, and says whether there were any."""
        # Ids and names apart: after a masquerade the two are of different people.
        keys = self.keys_in(course_id, learners)
        bearers = {one for one in learners if self._has(name_key(one.username))}
        namesakes = directory.stored_namesakes(keys, {one.username for one in bearers})[course_id]
        names = {one.username for one in bearers - _with_their_tables(namesakes, bearers)}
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
    own = {course for course in dict(accounts) if course not in doubtful or directory.is_local(course, key)}
    strangers = {name for course, name in accounts if course not in own}
    stored = directory.own_names(key) - (strangers - {name for course, name in accounts if course in own})
    # A name that other ids have too is that of staff who viewed the course as this learner.
    elsewhere = Entry.objects.filter(username__in=stored).exclude(learner__in=[key, *map(name_key, stored)])
    stored -= set(elsewhere.values_list("username", flat=True).distinct())
    names = {*usernames, *stored} - {""}
    return {*names, *(one for name in names for one in _spellings(name))}, own


def names_in_course(names: Collection[str], namesakes: Collection[Learner]) -> set[str]:
    """Those of a user's names that stand for them in a course. One that a namesake has there is not among them."""
    taken = {one.username.casefold() for one in namesakes}
    return {name for name in names if name.casefold() not in taken}


def under_names(names: Collection[str], namesakes: Collection[Learner]) -> Q:
    """The entries of a course that are a user's by their name, with those that they made as another learner."""
    own = names_in_course(names, namesakes)
    spared = {*(one.key for one in namesakes), *(name_key(name) for name in names if name not in own)}
    return (Q(learner__in=set(map(name_key, own))) | Q(username__in=names)) & ~Q(learner__in=spared)


def _with_their_tables(namesakes: Collection[Learner], bearers: Collection[Learner]) -> set[Learner]:
    """The namesakes, and the accounts without an id that a scan takes for them."""
    own = names_in_course([one.username for one in bearers], namesakes)
    return {*namesakes, *(one for one in bearers if user_id(one.key) is None and one.username not in own)}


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
    """Their ids count as a learner's only in `own_courses`, and their names wherever no namesake has them."""
    with transaction.atomic():
        Retired.objects.bulk_create([Retired(digest=_tombstone(key)) for key in gone.keys], ignore_conflicts=True)
        namesakes = directory.stored_namesakes(gone.ids, gone.names)
        studied = set(Entry.objects.filter(under_names(gone.names, ())).values_list("course", flat=True).distinct())
        staged = Course.objects.filter(blob__name__startswith=blobs.IMPORTS).values_list("key", flat=True).distinct()
        foreign = set(Entry.objects.filter(learner__in=gone.ids).values_list("course", flat=True).distinct())
        foreign -= set(own_courses)
        involved = {*own_courses, *studied, *_courses_naming(gone)}
        for course_id in sorted({*involved, *staged}):  # In one order, so that two retirements cannot deadlock.
            here = _Gone(() if course_id in foreign else gone.ids, names_in_course(gone.names, namesakes[course_id]))
            with locked(ensure_course(course_id)) as course:
                _clear_imports(course)
                if course_id not in involved:
                    continue
                theirs = Q(learner__in=here.keys) | under_names(gone.names, namesakes[course_id])
                Entry.objects.filter(theirs, course=course_id).delete()
                _clear_course(course, here)
                forget_in_cases(course, here.keys, gone.keys, here.names)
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


def _clear_imports(course: Course) -> None:
    """Those that are not finished hold rows that have yet to become entries."""
    for name in blobs.names(course, blobs.IMPORTS):
        if change := blobs.get(course, name, Change):
            retired, ledgers = RetiredUsers(), (change.replaced, *change.parts)
            known = directory.about(one for part in ledgers for one in part.accounts)
            replaced, *parts = (retired.removed_from(course.key, part, known).pruned() for part in ledgers)
            blobs.put(course, name, Change(parts, replaced))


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
        patterns = tuple(map(_without_quotations, result.patterns))
        result = replace(result, overview=overview, patterns=patterns, settings=gone.from_settings(result.settings))
        blobs.put(course, blobs.SUMMARY, replace(summary, result=result))


def _without_quotations(pattern: Pattern) -> Pattern:
    """A pattern does not say whose text it quotes, and in a course that is switched off no scan would replace it."""
    passages = tuple(replace(one, text=STRUCK_OUT) for one in shared_passages(pattern))
    return replace(pattern, passages=passages) if passages else pattern


class _Gone:
    """Copies of values without these learners."""

    def __init__(self, keys: Iterable[str], names: Iterable[str]) -> None:
        self.ids, self.names = set(keys), set(names)
        self.keys = {*self.ids, *map(name_key, self.names)}
        self.words = self.keys | self.names

    def from_settings(self, settings: Settings) -> Settings:
        def kept(names: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(name for name in names if name not in self.words)

        return replace(settings, excluded=kept(settings.excluded), teams=tuple(filter(None, map(kept, settings.teams))))
