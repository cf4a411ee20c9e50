from smtplib import SMTPException
from unittest.mock import Mock

import pytest
from common.djangoapps.student.models import CourseAccessRole
from django.core.management import call_command
from django.utils import timezone

from collusion_edx import api, tasks
from collusion_edx.models import Course, HistoryRecord, Job
from collusion_edx.storage.packing import pack
from tests import lms
from tests.dashboard.sites import add_case, scanned_course
from tests.lms import COURSE, OTHER_COURSE

pytestmark = pytest.mark.django_db


@pytest.fixture
def science(staff):
    api.set_digest(staff.id, True)
    return scanned_course(COURSE, "Everyday Science")


@pytest.fixture
def pair():
    return lms.add_user("ann_alder"), lms.add_user("bo_birch")


def beat():
    tasks.scan_changed.delay()


def test_it_gives_counts_and_links_of_the_readers_courses_and_no_name(science, pair, other_staff, mailoutbox):
    add_case(scanned_course(OTHER_COURSE), *pair)
    add_case(science, *pair, status="dismissed")
    add_case(science, *pair)
    case = add_case(science, *pair)
    HistoryRecord.objects.create(case=case, happening="replied", at=timezone.now(), note="I am ann_alder.")
    Job.objects.create(course=science, name="scan", kind="scan", failure="refused", finished_at=timezone.now())
    beat()
    (mail,) = mailoutbox
    assert (mail.to, mail.subject) == (["a_teacher@example.com"], "Exam integrity: news in 1 course")
    assert mail.body.strip().splitlines() == [
        *("Everyday Science", "- 2 new cases", "- 1 new reply", "- The last scan failed"),
        *(f"http://testserver/exam-integrity/{COURSE}/", ""),
        *("You asked for this digest. See all your courses, or stop it, here:", "http://testserver/exam-integrity/"),
    ]


def test_it_tells_nothing_of_a_case_about_the_reader(science, staff, pair, mailoutbox):
    own = add_case(science, staff, pair[0])
    HistoryRecord.objects.create(case=own, happening="appealed", at=timezone.now())
    beat()
    assert mailoutbox == []


def test_it_comes_at_most_once_a_day_and_only_with_news(science, pair, mailoutbox, wait):
    def sent_after(**span):
        wait(**span)
        beat()
        return len(mailoutbox)

    assert sent_after(days=3) == 0
    add_case(science, *pair)
    assert sent_after(minutes=15) == 1
    add_case(science, *pair)
    assert [sent_after(hours=23), sent_after(hours=1), sent_after(days=5)] == [1, 2, 2]
    assert all("- 1 new case\n" in mail.body for mail in mailoutbox)


def test_cron_sends_it_too(science, pair, mailoutbox):
    add_case(science, *pair)
    call_command("collusion_scan", "--changed")
    assert len(mailoutbox) == 1


@pytest.mark.parametrize("change", ["role", "account", "stopped", "retired", "switched off", "left out"])
def test_access_is_checked_when_it_is_sent(science, staff, pair, mailoutbox, settings, change):
    add_case(science, *pair)
    {
        "role": CourseAccessRole.objects.all().delete,
        "account": lambda: type(staff).objects.update(is_active=False, is_staff=True),
        "stopped": lambda: api.set_digest(staff.id, False),
        "retired": lambda: api.retire(staff.id, staff.username),
        "switched off": lambda: Course.objects.update(settings=pack(api.CourseSettings(enabled=False))),
        "left out": lambda: setattr(settings, "COLLUSION_EDX_ORGS", ["Oakdale"]),
    }[change]()
    beat()
    assert mailoutbox == []


def test_news_that_could_not_be_sent_goes_the_next_day_and_holds_up_nobody(
    science, pair, mailoutbox, wait, monkeypatch
):
    api.set_digest(lms.make_officer(lms.add_user("officer")).id, True)
    add_case(science, *pair)
    with monkeypatch.context() as patch:
        patch.setattr("django.core.mail.EmailMessage.send", send := Mock(side_effect=[SMTPException(), 1]))
        beat()
        beat()
    wait(days=1)
    beat()
    assert (send.call_count, [mail.to for mail in mailoutbox]) == (2, [["a_teacher@example.com"]])
