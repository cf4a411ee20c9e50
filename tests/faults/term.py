"""A course in mid-term, with decided cases and more exams to come, and its state after an undisturbed run."""

from functools import cache

from django.db import connection

from collusion_edx import api, edxapp
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.demo.writers import events
from collusion_edx.models import Entry
from collusion_edx.storage.packing import pack
from collusion_edx.tracking import Backend
from tests import lms
from tests.lms import COURSE
from tests.services import wait_for
from tests.storage.helpers import ADA, groups_of, write_lines

DECISIONS = {1: (api.Status.REFERRED, "For the committee."), 2: (api.Status.ALLOWED, "Lab partners.")}


@cache
def simulated():
    """More entries than one batch of an import takes. The third group starts in the second half."""
    groups = [Plant(3, share=1), Plant(2, share=1), Plant(2, share=1, exams=2)]
    return simulate(learners=40, exams=4, questions=30, ease=-0.5, groups=groups)


@cache
def halves():
    lines = list(events(simulated()))
    middle = len(lines) // 2
    return lines[:middle], lines[middle:]


def state():
    """All that staff can see or have decided, and all that was recorded, without the clock times of scans."""
    course = api.get_course(COURSE)
    cases = [(case.number, case.status, case.learners) for case in course.cases + course.past_cases]
    decisions = [
        (number, line.actor, line.status, line.note, line.has_file)
        for number, *_ in cases
        for line in api.get_case(COURSE, number).history
        if line.happening in (api.Happening.DECIDED, api.Happening.REFERRED)
    ]
    return {
        "entries": sorted(Entry.objects.values_list("digest", flat=True)),
        "result": api.get_result(COURSE),
        "cases": cases,
        "decisions": decisions,
        "matrices": pack(api.get_matrices(COURSE)),
        "engagement": pack(api.get_engagement(COURSE)),
    }


def wait_until_scanned(course_id=COURSE):
    def done():
        course = api.get_course(course_id)
        return course.result and not course.changed and course.scan.state is api.JobState.DONE

    wait_for(done, "a complete scan")


def sit_the_rest():
    backend = Backend()
    for event in halves()[1]:
        backend.send(event)


def begin(folder):
    """Stores and scans the first half, and decides two cases."""
    if not edxapp.course_exists(COURSE):
        lms.add_course_of(simulated().attempts)
        lms.add_users(simulated().attempts.learners)
    api.import_files([write_lines(folder / "first.log", halves()[0])])
    api.scan_course(COURSE)
    for number, (status, note) in DECISIONS.items():
        assert api.decide(COURSE, number, status, by=ADA, note=note, seen=api.get_case(COURSE, number).case.revision)
    api.scan_course(COURSE)


class Undisturbed:
    """The state that `run` leaves, and the number of SQL statements that it takes at least. It removes the course."""

    def __init__(self, run):
        self.statements = 0
        with connection.execute_wrapper(self._count):
            run()
        self.state = state()
        assert groups_of(self.state["result"]) == simulated().truth
        assert len(self.state["decisions"]) == len(DECISIONS)
        api.purge_course(COURSE, force=True)

    def _count(self, execute, sql, *args):
        # Progress is reported by the clock, so another run may report less often.
        self.statements += "collusion_edx_" in sql and "`progress` =" not in sql
        return execute(sql, *args)
