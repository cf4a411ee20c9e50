"""Small courses, and the plain way to their result that the stored one is held against."""

import zlib
from datetime import UTC, datetime, timedelta
from functools import cache

import msgspec
import numpy as np
from django.apps import apps
from django.utils import timezone

from collusion_edx import api
from collusion_edx.analysis.inputs import BLANK
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.demo.writers import events
from collusion_edx.models import Course
from collusion_edx.reading.events import parse_event
from collusion_edx.reading.files import read_files
from collusion_edx.reading.records import Input, Submission
from collusion_edx.storage.ledger import Ledger
from collusion_edx.storage.material import gather
from tests.lms import COURSE, usage_key

ADA, BEN = api.Actor("1", "teacher_ada"), api.Actor("2", "teacher_ben")
NOON = datetime(2026, 3, 2, 12, tzinfo=UTC)


@cache
def small_course():
    """Thirty learners, with a group of three and a pair."""
    return simulate(learners=30, exams=3, questions=20, ease=-0.5, groups=[Plant(3, share=1), Plant(2, share=1)])


@cache
def small_records():
    return tuple(filter(None, map(parse_event, events(small_course()))))


def submissions():
    return [record for record in small_records() if isinstance(record, Submission)]


def click(answer="choice_1", learner="7", username="sam", problem="q1", seconds=0.25, course=COURSE, correct=False):
    return Submission(
        course=course,
        learner=learner,
        username=username,
        time=NOON + timedelta(seconds=seconds),
        problem=usage_key("problem", problem),
        inputs=(Input(f"{problem}_2_1", answer, correct),),
    )


def write_lines(path, lines):
    path.write_bytes(b"".join(msgspec.json.encode(line) + b"\n" for line in lines))
    return path


def scan_of_files(*paths, settings=None):
    (course,) = read_files(paths).courses
    return Scan(course.attempts, settings or Settings())


def stored_attempts(course_id=COURSE):
    """What a scan would analyse now."""
    course = Course.objects.get_or_create(key=course_id)[0]
    return gather(course, Ledger().caught_up(course).with_pending(course)).attempts


def stored_answers(course_id=COURSE):
    attempts = stored_attempts(course_id)
    answers = attempts.answer[np.argsort(attempts.time, kind="stable")]
    return [None if answer == BLANK else attempts.answers[answer] for answer in answers]


def groups_of(result):
    return {frozenset(member.username for member in case.members) for case in result.verdict.cases}


def tables():
    return {
        model.__name__: list(model.objects.values_list()) for model in apps.get_app_config("collusion_edx").get_models()
    }


def tables_holding(text):
    """Looks inside compressed values too."""

    def plain(value):
        if isinstance(value, bytes | memoryview):
            return zlib.decompress(value[1:]) if value else b""
        return str(value).encode()

    return {name for name, rows in tables().items() if any(text.encode() in plain(v) for row in rows for v in row)}


def ago(**interval):
    return timezone.now() - timedelta(**interval)
