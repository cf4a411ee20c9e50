"""The mail that tells staff, at most once a day, that their courses have something new."""

from __future__ import annotations

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.contrib.auth import get_user_model
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone, translation

from collusion_edx import edxapp
from collusion_edx.analysis.inputs import Learner
from collusion_edx.conf import conf
from collusion_edx.models import CaseRecord, HistoryRecord, Job, Subscription
from collusion_edx.report.digest import CourseNews, News, digest_mail
from collusion_edx.review import CLOSED, Actor, Happening

from ..cases.listing import own_cases
from ..jobs import JobKind
from ..removal import courses_with_hearings
from .members import enabled_ids, stored_courses

log = logging.getLogger(__name__)

INTERVAL = timedelta(days=1)
COMMIT_DELAY = timedelta(hours=1)  # A scan dates its cases before it commits them.


class _Happened(NamedTuple):
    course_id: str
    number: int | None  # Of the case.
    at: datetime
    what: News


def gets_digest(user_id: int) -> bool:
    """Whether the user has asked for it."""
    return Subscription.objects.filter(user_id=user_id).exists()


def set_digest(user_id: int, wanted: bool) -> None:
    """The first digest tells of what happens from now on."""
    if wanted:
        Subscription.objects.get_or_create(user_id=user_id, defaults={"told_until": timezone.now()})
    else:
        Subscription.objects.filter(user_id=user_id).delete()


def send_digests() -> None:
    now = timezone.now()
    due = Subscription.objects.filter(Q(sent_at=None) | Q(sent_at__lte=now - INTERVAL))
    subscriptions = list(due)
    if not subscriptions:
        return
    happened = _since(min(one.told_until for one in subscriptions))
    titles = {key: key for key in courses_with_hearings()} | edxapp.course_titles({one.course_id for one in happened})
    users = get_user_model().objects.in_bulk([one.user_id for one in subscriptions] if happened else [])
    quiet = []
    for subscription in subscriptions:
        user = users.get(subscription.user_id)
        try:
            new = [one for one in happened if one.at > subscription.told_until and one.course_id in titles]
            theirs = {course_id for course_id in {one.course_id for one in new} if edxapp.may_review(user, course_id)}
            own = own_cases(Actor(str(user.pk), user.get_username()), theirs) if user and theirs else {}
            new = [one for one in new if one.course_id in theirs and one.number not in own.get(one.course_id, ())]
            if not new:
                quiet.append(subscription.pk)
            # Claimed before it is sent, so that two beats send one. After a failure the same news goes tomorrow.
            elif due.filter(pk=subscription.pk).update(sent_at=now):
                _send(user, new, titles)
                Subscription.objects.filter(pk=subscription.pk).update(told_until=max(one.at for one in new))
        except Exception:
            log.exception("Could not send the digest to user %s.", subscription.user_id)
    Subscription.objects.filter(pk__in=quiet, told_until__lt=now - COMMIT_DELAY).update(told_until=now - COMMIT_DELAY)


def _since(time: datetime) -> list[_Happened]:
    cases = CaseRecord.objects.filter(found_at__gt=time, rank__isnull=False).exclude(status__in=CLOSED)
    news: dict[str, News] = {Happening.REPLIED: News.REPLY, Happening.APPEALED: News.APPEAL}
    lines = HistoryRecord.objects.filter(at__gt=time, happening__in=news)
    failures = Job.objects.filter(finished_at__gt=time, name=JobKind.SCAN).exclude(failure="")
    happened = [
        *(
            _Happened(key, number, at, News.CASE)
            for key, number, at in cases.values_list("course__key", "number", "found_at")
        ),
        *(
            _Happened(key, number, at, news[what])
            for key, number, at, what in lines.values_list("case__course__key", "case__number", "at", "happening")
        ),
        *(_Happened(key, None, at, News.FAILURE) for key, at in failures.values_list("course__key", "finished_at")),
    ]
    shown = set(filter(conf.allows, enabled_ids(stored_courses({one.course_id for one in happened})).values()))
    return [one for one in happened if one.course_id in shown]


def _send(user: Any, happened: Sequence[_Happened], titles: dict[str, str]) -> None:
    if (contact := edxapp.contact(Learner(str(user.pk), user.get_username()))) is None:
        return
    counts: dict[str, Counter[News]] = defaultdict(Counter)
    for one in happened:
        counts[one.course_id][one.what] += 1
    courses = [CourseNews(titles[key], edxapp.tab_url(key), counts[key]) for key in sorted(counts)]
    with translation.override(contact.language):
        edxapp.send_mail(
            contact, *digest_mail(courses, edxapp.absolute_url(reverse("collusion_edx:site"), min(counts)))
        )
