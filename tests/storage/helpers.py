"""Small courses, and the plain way to their result that the stored one is held against."""

import zlib
from datetime import UTC, datetime, timedelta
from functools import cache

import msgspec
import numpy as np
from django.apps import apps
from django.utils import timezone

from collusion_edx import api
from collusion_edx.analysis.inputs import BLANK, NO_VARIANT
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.demo.writers import events
from collusion_edx.models import Course, Pulse
from collusion_edx.reading.files import read_files
from collusion_edx.reading.logs.events import parse_event
from collusion_edx.records.facts import Answered, Record, Source
from collusion_edx.storage.entries import StoredLedger
from collusion_edx.storage.scanning import gather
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


def is_submission(record):
    return record is not None and isinstance(record.facts[0], Answered)


def submissions_of(course):
    """The clicks of a simulated course."""
    return list(filter(is_submission, map(parse_event, events(course))))


def submissions():
    return list(filter(is_submission, small_records()))


def problem_of(record):
    return record.facts[0].item.partition("#")[0]


def click(
    answer="choice_1", learner="7", username="sam", problem="q1", seconds=0.25, course=COURSE, correct=False, attempt=0
):
    item = f"{usage_key('problem', problem)}#{problem}_2_1"
    fact = Answered(item, answer, int(correct), NO_VARIANT, Source.LIVE, attempt=attempt)
    return Record(course, learner, username, NOON.timestamp() + seconds, (fact,))


def write_lines(path, lines):
    path.write_bytes(b"".join(msgspec.json.encode(line) + b"\n" for line in lines))
    return path


def scan_of_files(*paths, settings=None):
    (course,) = read_files(paths).courses
    return Scan(course.attempts, settings or Settings())


def stored_attempts(course_id=COURSE):
    return stored_course(course_id).attempts


def stored_course(course_id=COURSE):
    """What a scan would analyse now."""
    course = Course.objects.get_or_create(key=course_id)[0]
    return gather(course, StoredLedger().caught_up(course).with_pending(course)).assembled


def stored_answers(course_id=COURSE):
    attempts = stored_attempts(course_id)
    answers = attempts.answer[np.argsort(attempts.time, kind="stable")]
    return [None if answer == BLANK else attempts.answers[answer] for answer in answers]


def groups_of(result):
    return {frozenset(member.username for member in case.members) for case in result.verdict.cases}


def tables():
    """All that hold anything of a course or a person."""
    models = apps.get_app_config("collusion_edx").get_models()
    return {model.__name__: list(model.objects.values_list()) for model in models if model is not Pulse}


def tables_holding(text):
    """Looks inside compressed values too."""

    def plain(value):
        if isinstance(value, bytes | memoryview):
            return zlib.decompress(value[1:]) if value else b""
        return str(value).encode()

    return {name for name, rows in tables().items() if any(text.encode() in plain(v) for row in rows for v in row)}


def ago(**interval):
    return timezone.now() - timedelta(**interval)
