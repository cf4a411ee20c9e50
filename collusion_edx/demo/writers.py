"""A simulated course as the files that an LMS and its staff would hold."""

import csv
import heapq
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from opaque_keys.edx.keys import CourseKey

from collusion_edx.analysis.inputs import NO_VARIANT, Action, Learner
from collusion_edx.reading.tables.headers import COLUMNS

from .essays import TITLE
from .simulator import SimulatedCourse

Event = dict[str, Any]


def write_log(course: SimulatedCourse, path: Path) -> None:
    """A tracking log, one JSON object to a line."""
    with path.open("wb") as log:
        log.writelines(msgspec.json.encode(event) + b"\n" for event in events(course))


def write_table(course: SimulatedCourse, path: Path) -> None:
    """An answer table, with exams and items under their titles."""
    attempts = course.attempts
    items = [(attempts.exams[item.exam].title, item.title) for item in attempts.items]
    columns = (attempts.learner, attempts.item, attempts.answer, attempts.correct, attempts.time)
    presses = attempts.show_answer
    cells = zip(presses.learner.tolist(), presses.subject.tolist(), strict=True)
    shown = dict(zip(cells, map(_iso, presses.time.tolist()), strict=True))
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow([*COLUMNS, "answer_shown_at"] if shown else COLUMNS)
        for learner, item, answer, correct, time in zip(*(column.tolist() for column in columns), strict=True):
            username = attempts.learners[learner].username
            row = [attempts.course_id, username, *items[item], attempts.answers[answer], correct, _iso(time)]
            table.writerow([*row, shown.get((learner, item), "")] if shown else row)


def events(course: SimulatedCourse) -> Iterator[Event]:
    """Everything that the LMS would log, in the shape of a log's lines and in order of time."""
    lms = _Lms(course)
    streams = [lms.exam_events(), lms.presses(), lms.study_events(), lms.essays()]
    if course.calculations:
        streams.append(_Lms(replace(course, attempts=course.calculations)).exam_events())
    return heapq.merge(*streams, key=lambda event: event["time"])


def _iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="microseconds")


class _Lms:
    def __init__(self, course: SimulatedCourse) -> None:
        self.course = course
        self.attempts = course.attempts
        self.key = CourseKey.from_string(course.attempts.course_id)

    def event(self, name: str, source: str, payload: object, learner: Learner, time: float, **context: object) -> Event:
        course_id = self.attempts.course_id
        return {
            "name": name,
            "context": {"course_id": course_id, "org_id": self.key.org, "user_id": int(learner.key), **context},
            "username": learner.username,
            "host": "lms.example.org",
            "referer": "",
            "event": payload,
            "time": _iso(time),
            "event_type": name,
            "event_source": source,
            "page": None,
        }

    def study_events(self) -> Iterator[Event]:
        activity = self.course.activity
        for row in np.argsort(activity.time).tolist():
            learner, time = self.attempts.learners[activity.learner[row]], activity.time[row]
            if activity.action[row] == Action.VIDEO:
                video = json.dumps({"id": f"video{activity.target[row]}", "code": "html5", "currentTime": 0})
                yield self.event("play_video", "browser", video, learner, time)
            elif activity.action[row] == Action.FORUM:
                yield self.event("edx.forum.thread.created", "server", {"id": f"{row:024x}"}, learner, time)
            else:
                unit = self.key.make_usage_key("vertical", f"reading{row % 40}")
                yield self.event(f"/xblock/{unit}", "server", '{"GET": {}, "POST": {}}', learner, time)

    def essays(self) -> Iterator[Event]:
        """An open response in the last exam."""
        block = str(self.key.make_usage_key("openassessment", "essay"))
        for learner, text, time in self.course.essays:
            submitted = {"attempt_number": 1, "submitted_at": _iso(time), "answer": {"parts": [{"text": text}]}}
            module = {"display_name": TITLE, "usage_key": block}
            yield self.event("openassessmentblock.create_submission", "server", submitted, learner, time, module=module)
            graded = {"course_id": self.attempts.course_id, "event_transaction_id": f"essay-{learner.key}"}
            yield self.event("edx.grades.problem.submitted", "server", graded | {"problem_id": block}, learner, time)
            subsection = graded | {"block_id": self.attempts.exams[-1].key}
            yield self.event("edx.grades.subsection.grade_calculated", "server", subsection, learner, time)

    def presses(self) -> Iterator[Event]:
        """Of Show Answer."""
        presses = self.attempts.show_answer
        for row in np.argsort(presses.time, kind="stable").tolist():
            learner, time = self.attempts.learners[presses.learner[row]], presses.time[row]
            problem = self.attempts.items[presses.subject[row]].key.partition("#")[0]
            module = {"display_name": "Multiple Choice", "usage_key": problem}
            yield self.event("showanswer", "server", {"problem_id": problem}, learner, time, module=module)

    def exam_events(self) -> Iterator[Event]:
        attempts = self.attempts
        order = np.argsort(attempts.time, kind="stable").tolist()
        sitting = [(attempts.learner[row], attempts.items[attempts.item[row]].exam) for row in range(len(order))]
        ends_sitting = set({sitting[row]: row for row in order}.values())
        ends_course = set({attempts.learner[row]: row for row in order}.values())
        tries: Counter[tuple[int, int]] = Counter()
        for row in order:
            learner, time = attempts.learners[attempts.learner[row]], attempts.time[row]
            tries[attempts.learner[row], attempts.item[row]] += 1
            yield from self.click(row, tries[attempts.learner[row], attempts.item[row]])
            about = {"user_id": learner.key, "course_id": attempts.course_id}
            if row in ends_sitting:
                exam = attempts.exams[sitting[row][1]]
                ended = {"exam_content_id": exam.key, "exam_name": exam.title, "attempt_user_id": int(learner.key)}
                yield self.event("edx.special_exam.timed.attempt.submitted", "server", ended, learner, time)
            if row in ends_course:
                grade = self.course.grades[learner.key]
                graded = about | {"percent_grade": grade.percent, "letter_grade": "Pass" if grade.passed else ""}
                yield self.event("edx.grades.course.grade_calculated", "server", graded, learner, time)

    def click(self, row: int, attempt: int) -> Iterator[Event]:
        """The lines that follow one press of Submit."""
        attempts = self.attempts
        learner, item = attempts.learners[attempts.learner[row]], attempts.items[attempts.item[row]]
        answer, points, time = attempts.answers[attempts.answer[row]], int(attempts.correct[row]), attempts.time[row]
        problem, field = item.key.split("#")
        correctness = "correct" if points else "incorrect"
        transaction = {
            "user_id": learner.key,
            "course_id": attempts.course_id,
            "event_transaction_id": f"{field}-{row}",
        }
        seed = int(attempts.variant[row])
        typed = seed != NO_VARIANT
        scored = transaction | {"problem_id": problem, "weighted_earned": points, "weighted_possible": 1}
        shown = {
            "question": item.title,
            "answer": answer if typed else attempts.labels[item.key, answer],
            "response_type": "numericalresponse" if typed else "multiplechoiceresponse",
            "input_type": "textline" if typed else "choicegroup",
            "correct": bool(points),
            "variant": seed if typed else "",
        }
        checked = {
            "state": {"seed": seed if typed else 1, "student_answers": {}, "correct_map": {}, "done": None},
            "problem_id": problem,
            "answers": {field: answer},
            "grade": points,
            "max_grade": 1,
            "correct_map": {field: {"correctness": correctness, "npoints": None, "queuestate": None}},
            "success": correctness,
            "attempts": attempt,
            "submission": {field: shown},
        }
        module = {"display_name": "Numerical Input" if typed else "Multiple Choice", "usage_key": problem}
        subsection = transaction | {"block_id": attempts.exams[item.exam].key}
        yield self.event("problem_check", "browser", f"input_{field}={answer}", learner, time)
        yield self.event("edx.grades.problem.submitted", "server", scored, learner, time)
        yield self.event("problem_check", "server", checked, learner, time, module=module)
        yield self.event("edx.grades.subsection.grade_calculated", "server", subsection, learner, time)
