"""Simulated courses, stored and scanned, and a way to read the tab's pages."""

from functools import cache

from bs4 import BeautifulSoup
from django.urls import reverse

from collusion_edx import api
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.report.courses import ReportedCourse
from tests import lms
from tests.storage.helpers import problem_of, submissions_of

GROUPS = (Plant(3, share=1), Plant(2, share=0.9, lag=900))


@cache
def simulated(learners=30, groups=GROUPS, course_id=lms.COURSE, seed=0, exams=3, questions=20, sheet_users=0):
    """The course, and its submissions."""
    course = simulate(
        learners=learners,
        exams=exams,
        questions=questions,
        groups=groups,
        ease=-0.8,
        course_id=course_id,
        seed=seed,
        sheet_users=sheet_users,
    )
    return course, submissions_of(course)


def store(edit=None, **shape):
    """`edit` may change each submission, or drop it by returning None."""
    course, records = simulated(**shape)
    lms.add_course_of(course.attempts)
    api.import_records(filter(None, map(edit, records)) if edit else records)
    api.scan_course(course.attempts.course_id)
    return course


def store_before_the_last_exam():
    """Returns all the submissions, to be imported later."""
    course, records = simulated()
    last_exam = {item.key.partition("#")[0] for item in course.attempts.items if item.exam == 2}
    store(lambda record: None if problem_of(record) in last_exam else record)
    return records


def reported(result, **more):
    return ReportedCourse(result.course_id, result.learners, result, **more)


def names(learners):
    return {learner.username for learner in learners}


def bystanders(course):
    return names(course.attempts.learners).difference(*course.truth)


def url(name, *arguments, course_id=lms.COURSE):
    return reverse(f"collusion_edx:{name}", args=[course_id, *arguments])


def body(response):
    assert response.status_code == 200
    return response.getvalue().decode()


def parsed(html):
    return BeautifulSoup(html, "html.parser")


def page(response):
    return parsed(body(response))


def text(response):
    return " ".join(page(response).body.get_text(" ").split())


def form_values(form):
    """What a browser would send for the form as it stands."""
    values = {field["name"]: field.get_text().removeprefix("\n") for field in form.select("textarea")}
    for field in form.select("input"):
        if field["type"] not in ("checkbox", "radio"):
            values[field["name"]] = field.get("value", "")
        elif field.has_attr("checked"):
            values.setdefault(field["name"], []).append(field.get("value", "on"))
    return values


def save_settings(client, **changes):
    form = form_values(page(client.get(url("settings"))).select_one(".cx-settings"))
    return client.post(url("settings"), form | changes, follow=True)


def save_limits(client, **changes):
    form = form_values(page(client.get(url("methods"))).select_one("#limits"))
    return client.post(url("methods"), form | changes, follow=True)
