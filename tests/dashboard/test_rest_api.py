"""The REST API, with the real Django REST framework and the LMS's own authentication."""

import csv
from datetime import timedelta
from functools import partial

import jsonschema
from django.test import Client
from django.utils import timezone
from edx_rest_framework_extensions.auth.jwt.tests.utils import generate_jwt
from openapi_spec_validator import validate

from collusion_edx import api
from collusion_edx.analysis.settings import Settings
from collusion_edx.models import Access
from tests import lms
from tests.lms import COURSE, OTHER_COURSE
from tests.services import queries_of
from tests.storage.helpers import ADA

from .courses import names, store
from .sites import fill_site

ROOT = "/api/exam-integrity/v1/"
SISTER = "course-v1:Fernhill+SCI102+2026"
ALL = {COURSE, SISTER, OTHER_COURSE}


def with_jwt(user, **claims):
    return Client(headers={"Authorization": f"JWT {generate_jwt(user, **claims)}"})


def with_session(user):
    (client := Client()).force_login(user)
    return client


def results(client, path, **query):
    response = client.get(ROOT + path, query)
    assert response.status_code == 200, response.content
    return response.json()["results"]


def paths(course_id=COURSE):
    return ["courses/", f"courses/{course_id}/cases/", f"courses/{course_id}/cases/1/", "members/", "schema/"]


def flagged(user, **flags):
    vars(user).update(flags)
    user.save()
    return user


ROLES = {
    "staff": (lambda user: lms.add_role(user, COURSE), {COURSE}),
    "limited staff": (lambda user: lms.add_role(user, COURSE, "limited_staff"), {COURSE}),
    "admin": (lambda user: lms.add_role(user, OTHER_COURSE, "instructor"), {OTHER_COURSE}),
    "an organisation's staff": (lambda user: lms.add_role(user, COURSE, whole_org=True), {COURSE, SISTER}),
    "global staff": (partial(flagged, is_staff=True), ALL),
    "officer": (lms.make_officer, ALL),
    "learner": (lambda user: user, set()),
    "beta tester": (lambda user: lms.add_role(user, COURSE, "beta_testers"), set()),
    "data researcher": (lambda user: lms.add_role(user, COURSE, "data_researcher"), set()),
    "superuser": (partial(flagged, is_superuser=True), set()),
}


def test_each_role_gets_its_own_courses_and_nothing_of_the_others(db):
    for course_id in ALL:
        store(course_id=course_id)
    for role, (grant, allowed) in ROLES.items():
        for sign_in in (with_jwt, with_session):
            user = grant(lms.add_user(f"{role} {sign_in.__name__}"))
            client = sign_in(user)
            for course_id in ALL:
                own = [*paths(course_id)[1:3], f"members/?course={course_id}"]
                statuses = {client.get(ROOT + path).status_code for path in own}
                assert statuses == {200 if course_id in allowed else 404}, (role, course_id)
            if allowed:
                assert {one["course_id"] for one in results(client, "courses/")} == allowed
                assert {one["course"] for one in results(client, "members/")} == allowed
            else:
                assert {client.get(ROOT + path).status_code for path in paths()} == {404}
            assert set(Access.objects.filter(actor_key=user.pk).values_list("course__key", flat=True)) == allowed


def test_strangers_inactive_users_restricted_clients_and_writers_are_refused(scanned):
    inactive, boss = lms.add_user("gone", is_staff=True, is_active=False), lms.add_user("boss", is_staff=True)
    garbled = Client(headers={"Authorization": "JWT not.a.token"})
    refused = [(Client(), 401), (garbled, 401), (with_jwt(inactive), 403), (with_session(inactive), 401)]
    for client, status in [*refused, (with_jwt(boss, is_restricted=True), 403)]:
        assert {client.get(ROOT + path).status_code for path in paths()} == {status}
    for method in ("post", "put", "patch", "delete"):
        assert {getattr(with_jwt(boss), method)(ROOT + path).status_code for path in paths()} == {405}
    assert api.get_access_log(COURSE) == ()


def test_a_course_that_is_off_or_left_out_names_nobody(teacher, scanned, settings):
    api.save_settings(COURSE, api.CourseSettings(enabled=False))
    assert results(teacher, "members/") == results(teacher, paths()[1]) == []
    assert teacher.get(ROOT + paths()[2]).status_code == 404
    settings.COLLUSION_EDX_ORGS = ["Oakdale"]
    assert {teacher.get(ROOT + path).status_code for path in paths()} == {404}


def test_a_member_who_became_staff_does_not_get_their_own_case(scanned):
    client = with_jwt(lms.add_role(*lms.add_users(scanned.groups[0][:1]), COURSE))
    assert client.get(ROOT + paths()[2]).status_code == 403
    assert [case["number"] for case in results(client, paths()[1])] == [2]
    assert {row["username"] for row in results(client, "members/")} == names(scanned.groups[1])


def test_members_are_the_rows_of_the_sites_csv_page_by_page(teacher, scanned):
    address, rows = ROOT + "members/?page_size=2", []
    while address:
        response = teacher.get(address)
        assert "no-store" in response["Cache-Control"]
        address, rows = response.json()["next"], rows + response.json()["results"]
    downloaded = teacher.get("/exam-integrity/cases.csv").content.decode("utf-8-sig").splitlines()
    as_text = [{name: "" if value is None else str(value) for name, value in row.items()} for row in rows]
    assert (len(rows), as_text) == (5, list(csv.DictReader(downloaded)))
    assert [line.detail for line in api.get_access_log(COURSE)][1:] == ["API: members"] * 3


def test_filters(teacher, scanned, wait):
    def found(query):
        return {row["username"] for row in teacher.get(f"{ROOT}members/?{query}").json()["results"]}

    wait(hours=1)
    since, (first, *_) = timezone.now() - timedelta(minutes=1), api.get_case(COURSE, 1).case.members
    assert found(f"changed_since={since.isoformat()}") == set()
    api.set_outcome(COURSE, 1, [first.id], "warned", by=ADA, seen=0)
    api.add_note(COURSE, 2, "It changes no row.", by=ADA)
    for query in (f"changed_since={since.isoformat()}", f"changed_since={since:%Y-%m-%dT%H:%MZ}", "state=warned"):
        assert found(query) == {first.learner.username}
    assert len(found("state=warned&state=to_review")) == len(found("changed_since=2020-01-01")) == 5
    api.save_settings(COURSE, api.CourseSettings(analysis=Settings(excluded=tuple(names(scanned.groups[0])))))
    wait(hours=1)
    api.scan_course(COURSE)
    (lapsed,) = results(teacher, "members/", changed_since=timezone.now())
    assert (lapsed["username"], lapsed["still_found"]) == (first.learner.username, "no")
    for bad in ({"state": "guilty"}, {"changed_since": "yesterday"}, {"changed_since": ""}):
        response = teacher.get(ROOT + "members/", bad)
        assert (response.status_code, response.json().keys()) == (400, bad.keys())


def test_a_member_who_was_invited_first_is_among_the_referred(teacher, scanned):
    first = api.get_case(COURSE, 1).case.members[0]
    api.invite(COURSE, 1, {first.id: "Please reply."}, timezone.localdate() + timedelta(days=7), by=ADA, seen=0)
    api.refer(COURSE, 1, [first.id], by=ADA, seen=1)
    (row,) = results(teacher, "members/", state="referred")
    assert (row["username"], row["state"]) == (first.learner.username, "invited")


def test_a_referred_member_is_no_longer_among_those_to_review(teacher, scanned):
    api.decide(COURSE, 1, api.Status.REFERRED, by=ADA, seen=0)
    for state, group in zip(("referred", "to_review"), scanned.groups, strict=True):
        assert {row["username"] for row in results(teacher, "members/", state=state)} == names(group)


def test_cases_come_page_by_page_in_the_order_of_their_numbers(teacher, scanned):
    pages = [results(teacher, paths()[1], page=page, page_size=1) for page in (1, 2)]
    found = [(case["number"], {member["learner"] for member in case["members"]}) for (case,) in pages]
    assert found == list(enumerate(map(names, scanned.groups), start=1))


def test_the_schema_is_valid_and_says_exactly_what_is_returned(teacher, scanned):
    api.decide(COURSE, 2, api.Status.DISMISSED, by=ADA, seen=0)
    schema = teacher.get(ROOT + "schema/").json()
    validate(schema)
    assert schema["servers"] == [{"url": ROOT.rstrip("/")}]
    for one in schema["components"]["schemas"].values():
        one["additionalProperties"] = False
    for path, about in schema["paths"].items():
        expected = about["get"]["responses"]["200"]["content"]["application/json"]["schema"]
        answer = teacher.get(ROOT + path.format(course_id=COURSE, number=1)[1:]).json()
        assert answer.get("results") or set(answer["evidence"]["members"]) == names(scanned.groups[0])
        jsonschema.validate(answer, expected | {"components": schema["components"]})
    assert [line.kind for line in api.get_access_log(COURSE)] == ["downloaded", "exported", "downloaded"]


def test_a_thousand_courses_take_as_many_queries_as_ten(db):
    client = with_jwt(lms.add_role(lms.add_user("visitor"), COURSE, whole_org=True))
    pair = lms.add_user("ann"), lms.add_user("bo")

    def queries_with(count):
        fill_site(count, pair)
        assert client.get(ROOT + "members/").json()["count"] == 2 * count
        asked = ("courses/", "members/", "members/?changed_since=2020-01-01", "courses/course-v1:Fernhill+C1+1/cases/")
        return [queries_of(partial(client.get, ROOT + path)) for path in asked]

    assert queries_with(10) == queries_with(1000)
