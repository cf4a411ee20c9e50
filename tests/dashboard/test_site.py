import csv
import io
import stat
from datetime import UTC, date, datetime
from functools import partial

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import Group
from django.core.management import call_command
from django.test import Client
from django.utils import timezone

from collusion_edx import api
from collusion_edx.models import Course, Job
from collusion_edx.storage.packing import pack
from collusion_edx.views.base import HIDE_NAMES
from tests import lms
from tests.services import queries_of

from .sites import add_case, fill_site, scanned_course

pytestmark = pytest.mark.django_db

PAGE, CSV, DIGEST = "/exam-integrity/", "/exam-integrity/cases.csv", "/exam-integrity/digest"
SCIENCE, MATHS, ART = "course-v1:Fernhill+SCI+2026", "course-v1:Fernhill+MATH+2026", "course-v1:Oakdale+ART+2026"
LONG_AGO = datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC)


@pytest.fixture
def people():
    return [lms.add_user(name) for name in ("ann_alder", "bo_birch", "cy_cedar", "dee_dale")]


@pytest.fixture
def courses():
    return [scanned_course(course_id) for course_id in (SCIENCE, MATHS, ART)]


@pytest.fixture
def officer(client):
    client.force_login(user := lms.make_officer(lms.add_user("officer")))
    return user


def page_of(client):
    return BeautifulSoup(client.get(PAGE).content, "html.parser")


def rows(page, section):
    return [[" ".join(cell.text.split()) for cell in row(["th", "td"])] for row in page.select(f"#{section} tbody tr")]


def exported(client):
    return list(csv.DictReader(io.StringIO(client.get(CSV).content.decode("utf-8-sig"))))


def in_officers_group(user):
    user.groups.add(lms.make_officer(Group.objects.create(name="Integrity office")))


def flagged(**flags):
    return lambda user: type(user).objects.filter(pk=user.pk).update(**flags)


def role(name, course_id=SCIENCE, **options):
    return partial(lms.add_role, course_id=course_id, role=name, **options)


ROLES = {
    "learner": (lambda user: None, []),
    **{name: (role(name), []) for name in ("beta_testers", "data_researcher", "ccx_coach")},
    "organisation's data researcher": (role("data_researcher", whole_org=True), []),
    "superuser": (flagged(is_superuser=True), []),
    **{name: (role(name), [SCIENCE]) for name in ("staff", "limited_staff", "instructor")},
    **{f"organisation's {name}": (role(name, whole_org=True), [SCIENCE, MATHS]) for name in ("staff", "instructor")},
    "other organisation's staff": (role("staff", ART, whole_org=True), [ART]),
    "global staff": (flagged(is_staff=True), [SCIENCE, MATHS, ART]),
    "officer": (lms.make_officer, [SCIENCE, MATHS, ART]),
    "officer by group": (in_officers_group, [SCIENCE, MATHS, ART]),
}


@pytest.mark.parametrize(("grant", "visible"), ROLES.values(), ids=ROLES)
def test_nothing_of_another_course_reaches_a_user_not_even_as_a_count(client, courses, people, grant, visible):
    for course in courses:
        add_case(course, *people[:2])
    grant(user := lms.add_user("visitor"))
    client.force_login(user)
    tabs = [course.key for course in courses if client.get(f"{PAGE}{course.key}/jobs/scan").status_code != 404]
    assert tabs == visible
    if not visible:
        assert [client.get(PAGE).status_code, client.get(CSV).status_code, client.post(DIGEST).status_code] == [404] * 3
        return

    def seen():
        return page_of(client).text, exported(client)

    assert {row["course"] for row in exported(client)} == set(visible)
    assert [row[1] for row in rows(page_of(client), "recurring")] == [str(len(visible))] * 3 * (len(visible) > 1)
    with_the_others = seen()
    for course in Course.objects.exclude(key__in=visible):
        lms.delete_course(course.key)
        course.delete()
    assert seen() == with_the_others


def test_an_anonymous_visitor_is_asked_to_sign_in(client, courses):
    for response in (client.get(PAGE), client.get(CSV), client.post(DIGEST)):
        assert (response.status_code, response.url.partition("?")[0]) == (302, "/login")


def test_an_officer_gets_the_tab_in_its_frame(client, officer):
    lms.add_course(ART)
    assert b'id="tab-exam_integrity"' in client.get(f"{PAGE}{ART}/").content


def test_a_course_that_is_switched_off_or_left_out_shows_nothing(client, officer, courses, people, settings):
    for course in courses:
        add_case(course, *people[:2])
    settings.COLLUSION_EDX_ORGS = ["Fernhill"]
    Course.objects.filter(key=MATHS).update(settings=pack(api.CourseSettings(enabled=False)), patterns=3)
    page = page_of(client)
    assert rows(page, "courses")[1:] == [[f"Title of MATH{MATHS}", *"\N{EN DASH}" * 4, "Scanning is off"]]
    assert (rows(page, "recurring"), {row["course"] for row in exported(client)}) == ([], {SCIENCE})


def test_courses_are_ranked_by_what_they_need(client, officer, people):
    ann, bo, cy, dee = people
    names = ("old", "two", "new", "failed", "patterns", "small", "quiet")
    columns = {"patterns": {"patterns": 2}, "small": {"can_tell": False}}
    made = {name: scanned_course(f"course-v1:A+{name}+1", name, **columns.get(name, {})) for name in reversed(names)}
    lms.add_course("course-v1:A+empty+1", "empty")
    add_case(made["two"], ann, bo)
    add_case(
        made["two"], (cy, {"state": "invited", "due": date(2020, 1, 1)}), (dee, {"state": "invited", "due": date.max})
    )
    add_case(made["old"], (ann, {"since": LONG_AGO}), bo)
    add_case(made["new"], ann, bo)
    add_case(made["quiet"], (ann, {"state": "cleared"}), (bo, {"referred": True}))
    add_case(made["quiet"], cy, dee, rank=None)
    Job.objects.create(course=made["failed"], name="scan", kind="scan", failure="error")

    table = {row[0].partition("course-v1")[0]: row[1:] for row in rows(page_of(client), "courses")}
    assert tuple(table) == (*names, "empty")
    assert [table[name][0] for name in ("two", "old", "quiet", "small", "empty")] == [*"210", *"\N{EN DASH}" * 2]
    assert (table["old"][1], table["two"][2], table["patterns"][3]) == ("6 May 2024", "2 (1 is late)", "2")
    assert ["Scan failed" in table["failed"][4], "Cannot tell" in table["small"][4]] == [True, True]


@pytest.mark.parametrize(
    ("case", "member", "counts"),
    [
        ({}, {}, True),
        ({"rank": None}, {"state": "upheld"}, True),
        ({"status": "dismissed"}, {}, False),
        ({"status": "allowed"}, {}, False),
        ({}, {"state": "cleared"}, False),
        ({"rank": None}, {"referred": True}, False),
        ({}, {"position": None, "state": "invited", "due": date.max}, False),
    ],
)
def test_only_a_suspicion_that_stands_follows_a_learner_to_other_courses(courses, people, case, member, counts):
    ann, bo, cy, _ = people
    add_case(courses[0], ann, bo)
    add_case(courses[0], bo, cy)
    add_case(courses[1], (ann, member), people[3], **case)
    site = api.get_site([SCIENCE, MATHS])
    assert ([one.learners[0].username for one in site.learners], site.pairs) == (["ann_alder"] * counts, [])


def test_a_pair_recurs_only_where_they_share_a_case_and_names_can_be_hidden(client, officer, courses, people):
    ann, bo, cy, dee = people
    lms.set_profile(ann, name="Ann <i>Alder</i>")
    add_case(courses[0], ann, bo, cy)
    add_case(courses[1], (bo, {"learner": "bo_birch"}), (ann, {"state": "warned"}))  # A table knew Bo by name alone.
    add_case(courses[1], cy, dee)
    *learners, pair = rows(page_of(client), "recurring")
    assert [row[0] for row in learners] == ["ann_alder Ann <i>Alder</i>", "bo_birch", "cy_cedar"]
    assert all(name in pair[0] for name in ("ann_alder", "bo_birch"))
    client.cookies[HIDE_NAMES] = "1"
    assert not any(word in str(page_of(client)) for word in ("ann_", "Alder", "bo_", "cy_"))


def test_without_an_lms_one_id_under_two_names_is_two_people(courses, people, no_platform):
    ann, bo, *_ = people
    add_case(courses[0], ann, bo)
    add_case(courses[1], (ann, {"username": "someone"}), bo)
    assert [one.learners[0].username for one in api.get_site([SCIENCE, MATHS]).learners] == ["bo_birch"]


def test_totals_go_by_year_and_outcome(client, officer, courses, people):
    ann, bo, cy, _ = people
    add_case(courses[0], (ann, {"state": "upheld", "referred": True}), (bo, {"state": "cleared"}), found_at=LONG_AGO)
    add_case(courses[2], (ann, {"referred": True}), bo, cy)
    assert rows(page_of(client), "totals") == [[str(timezone.now().year), *"20010003"], ["2024", *"00011012"]]


def test_the_csv_has_a_row_for_each_learner_and_case_and_the_command_writes_the_same(
    client, officer, courses, people, tmp_path
):
    ann, bo, *_ = people
    decided = {
        "state": "warned",
        "since": LONG_AGO,
        "decided_at": LONG_AGO,
        "decider_name": "teacher",
        "sanction": "=1+1 é",
    }
    add_case(courses[0], (ann, decided), (bo, {"score": 5}), found_at=LONG_AGO)
    add_case(courses[2], ann, kind="raised")
    first, second, raised = exported(client)
    assert first == {
        **{"course": SCIENCE, "case": "1", "user_id": str(ann.id), "username": "ann_alder", "kind": "shared-answers"},
        **{"strength": "very strong", "still_found": "yes", "case_status": "open", "state": "warned", "reply_due": ""},
        **{"referred": "no", "outcome": "warned", "sanction": "'=1+1 é", "decided_by": "teacher"},
        **{"outcome_told": "no", "appeal": ""},
        **dict.fromkeys(("found_at", "state_since", "decided_at"), "2024-05-06T07:08:09+00:00"),
    }
    assert [(row["strength"], row["state"], row["outcome"]) for row in (second, raised)] == [
        ("strong", "to_review", ""),
        ("", "to_review", ""),
    ]
    assert [len(api.get_access_log(course.key)) for course in courses] == [1, 0, 1]

    call_command("collusion_scan", "--export", stdout=(out := io.StringIO()))
    call_command("collusion_scan", "--export", file := tmp_path / "out.csv")
    assert out.getvalue().encode() == file.read_bytes() == client.get(CSV).content
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


@pytest.mark.parametrize("grant", [lms.make_officer, role("staff", whole_org=True)], ids=["officer", "staff"])
def test_a_thousand_courses_take_as_many_queries_as_ten(client, people, grant):
    client.force_login(grant(lms.add_user("visitor")))

    def queries_with(count):
        fill_site(count, people[:2])
        assert page_of(client).select(".cx-facts dd")[1].text == f"{count:,}"
        return queries_of(partial(client.get, PAGE))

    assert queries_with(10) == queries_with(1000)
    assert len(client.get(PAGE).content) < 400_000


def test_the_digest_is_asked_for_and_stopped_on_the_page(client, officer, courses):
    for wanted in (True, False):
        switch = page_of(client).select_one("#digest button")
        client.post(DIGEST, {switch["name"]: switch["value"]})
        assert api.gets_digest(officer.id) is wanted
    (strict := Client(enforce_csrf_checks=True)).force_login(officer)
    assert (strict.post(DIGEST, {"wanted": 1}).status_code, client.get(DIGEST).status_code) == (403, 405)
