"""Real beat, real workers, Redis and MySQL, when nothing goes wrong."""

import pytest
from bs4 import BeautifulSoup
from django.urls import reverse

from collusion_edx import api
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.storage.running import queue_changed
from collusion_edx.tracking import Backend
from tests import lms, xblocks
from tests.faults.term import wait_until_scanned
from tests.lms import COURSE, Subsection, usage_key
from tests.plugin.events import submission
from tests.services import Pause, wait_for


@pytest.mark.parametrize("scheduler", ["collusion_edx.beat:OwnScheduler", "celery.beat:PersistentScheduler"])
def test_a_pair_who_answer_real_problems_alike_appears_on_the_staff_page(cluster, staff, client, scheduler):
    course = simulate(learners=24, exams=2, questions=25, ease=-0.5, groups=[Plant(2, share=1)])
    problems = [usage_key("problem", name) for name in ("midterm", "final")]
    lms.add_course(exams=[Subsection(usage_key("sequential", f"e{n}"), "Exam", {problems[n]: "Quiz"}) for n in (0, 1)])
    cluster.worker()
    cluster.beat(scheduler)

    users = lms.add_users(course.attempts.learners)
    for problem, key, choices in zip(
        problems, course.key.reshape(2, -1), course.choices.reshape(24, 2, -1).swapaxes(0, 1), strict=True
    ):
        for user, chosen in zip(users, choices, strict=True):
            block = xblocks.problem_block(user, problem, xblocks.multiple_choice(key))
            block.submit_problem(xblocks.form(block, chosen))

    wait_until_scanned()
    client.force_login(staff)
    page = BeautifulSoup(client.get(reverse("collusion_edx:overview", args=[COURSE])).content, "html.parser")
    assert {frozenset(user.username for user in users if user.username in page.text)} == course.truth
    assert api.get_course(COURSE).result.attempts == course.choices.size


def test_courses_fan_out_over_workers(cluster, learner):
    courses = [f"course-v1:Fernhill+SCI{number}+2026" for number in range(3)]
    for course_id in courses:
        Backend().send(submission(learner, course_id=course_id))
    pause = Pause(matching="collusion_edx_entry")
    busy = cluster.worker(pause=pause)
    queue_changed()
    pause.wait(busy)
    cluster.worker()
    wait_for(lambda: any(api.get_course(course_id).result for course_id in courses), "the second worker's scan")
    pause.resume()
    for course_id in courses:
        wait_until_scanned(course_id)
    assert [api.get_course(course_id).result.attempts for course_id in courses] == [1, 1, 1]
