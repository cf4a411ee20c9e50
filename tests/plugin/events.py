"""Tracking events as the LMS hands them to a backend."""

from django.test import TestCase
from django.utils import timezone

from collusion_edx.tracking import Backend
from tests.lms import COURSE, usage_key


def event(user, name, data, course_id=COURSE, **context):
    known = {"user_id": user.id, "username": user.username, "course_id": course_id, "event_source": "server"}
    return {"name": name, "timestamp": timezone.now(), "data": data, "context": {**known, **context}}


def submission(user, problem="q1", answer="choice_0", course_id=COURSE, **context):
    """One click on a problem with one question, with every field that the LMS sends."""
    key, input_id = usage_key("problem", problem, course_id), f"{problem}_2_1"
    mark = {"correctness": "incorrect", "npoints": None, "msg": "", "hint": "", "hintmode": None, "queuestate": None}
    shown = {"question": "2+2?", "answer": "3", "correct": False, "variant": "", "group_label": ""}
    kind = {"response_type": "multiplechoiceresponse", "input_type": "choicegroup"}
    before = {"seed": 1, "student_answers": {}, "has_saved_answers": False, "correct_map": {}, "done": False}
    data = {
        "problem_id": key,
        "attempts": 1,
        "grade": 0,
        "max_grade": 1,
        "success": "incorrect",
        "answers": {input_id: answer},
        "correct_map": {input_id: {**mark, "answervariable": None}},
        "submission": {input_id: {**shown, **kind}},
        "state": {**before, "correct_map_history": [], "input_state": {input_id: {}}},
    }
    module = {"display_name": "Sums", "usage_key": key}
    return event(user, "problem_check", data, course_id, module=module, **context)


def request(user):
    """What the LMS emits for nearly every request."""
    return event(user, f"/api/courseware/course/{COURSE}", '{"GET": {}, "POST": {}}')


def send(event):
    """Hands the event to our backend, which stores it when the request's transaction commits."""
    with TestCase.captureOnCommitCallbacks(execute=True):
        Backend().send(event)
