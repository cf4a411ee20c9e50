"""Stored results equal a scan from scratch, however the events arrive."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from django.db import transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import Plant, simulate
from collusion_edx.demo.writers import write_log
from collusion_edx.models import Blob, Entry
from collusion_edx.storage import blobs, entries, scanning
from tests import lms
from tests.lms import COURSE
from tests.storage.helpers import (
    ADA,
    click,
    groups_of,
    problem_of,
    scan_of_files,
    small_records,
    stored_attempts,
    submissions,
    submissions_of,
)

pytestmark = pytest.mark.django_db

ARRIVALS = ("live", "imported", "during a scan", "committed late")


@pytest.fixture(scope="module")
def course_with_retries():
    course = simulate(learners=20, exams=2, questions=20, ease=-0.5, retries=True, groups=[Plant(2, share=1)])
    with tempfile.TemporaryDirectory() as folder:
        write_log(course, Path(folder, "a.log"))
        scratch = scan_of_files(Path(folder, "a.log"))
    records = submissions_of(course)
    return course, records, scratch


def uncommitted(records):
    """Takes ids for the records, and returns the function that makes their rows visible."""
    before = Entry.objects.order_by("id").values_list("id", flat=True).last() or 0
    for record in records:
        api.record(record)
    rows = list(Entry.objects.filter(id__gt=before))
    Entry.objects.filter(id__gt=before).delete()
    return lambda: Entry.objects.bulk_create(rows, ignore_conflicts=True)


@settings(
    max_examples=10,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(st.lists(st.sampled_from(ARRIVALS), min_size=3, max_size=5), st.integers(0, 1000), st.sampled_from([1, 300]))
def test_rolling_scans_end_where_a_scan_from_scratch_does(course_with_retries, monkeypatch, arrivals, seed, uncached):
    course, records, scratch = course_with_retries
    monkeypatch.setattr(scanning, "UNCACHED_ROWS", uncached)
    monkeypatch.setattr(entries, "PAGE", 200)
    rng = np.random.default_rng(seed)
    order = rng.permutation(np.r_[: len(records), rng.integers(len(records), size=100)])
    with transaction.atomic():
        lms.add_course_of(course.attempts)
        commits = []
        for arrival, numbers in zip(arrivals, np.array_split(order, len(arrivals)), strict=True):
            batch, meanwhile = [records[number] for number in numbers], []
            if arrival == "live":
                list(map(api.record, batch))
            elif arrival == "imported":
                api.import_records(batch)
            elif arrival == "during a scan":
                meanwhile = batch
            else:
                commits.append(uncommitted(batch))

            def arrive(stage, done, meanwhile=meanwhile):
                while meanwhile:
                    api.record(meanwhile.pop())

            api.scan_course(COURSE, progress=arrive)
        for commit in commits:
            commit()
        api.run_changed()

        result, expected = api.get_result(COURSE), scratch.result()
        assert result.attempts == len(records)
        assert result.overview == expected.overview
        assert result.verdict.cases == expected.verdict.cases
        assert groups_of(result) == course.truth
        assert api.get_method(COURSE, "intersection").value == scratch.method("intersection")
        matrices = api.get_matrices(COURSE)
        assert matrices.learners == scratch.learners
        np.testing.assert_array_equal(matrices.smc, scratch.matrices().smc)
        np.testing.assert_array_equal(matrices.mad, scratch.matrices().mad)
        assert api.run_changed() == {}
        transaction.set_rollback(True)


def test_a_row_that_commits_after_the_cache_has_passed_it_is_scanned(monkeypatch):
    monkeypatch.setattr(scanning, "UNCACHED_ROWS", 1)
    commit = uncommitted([click(problem="q1")])
    api.record(click(problem="q2"))
    assert api.scan_course(COURSE).attempts == 1
    assert Blob.objects.filter(name=blobs.LEDGER).exists()
    commit()
    assert api.scan_course(COURSE).attempts == 2


def test_values_larger_than_a_part_come_back_whole(stored, monkeypatch):
    monkeypatch.setattr(blobs, "PART_BYTES", 500)
    result = api.scan_course(COURSE)
    assert Blob.objects.filter(name=blobs.SUMMARY).count() > 2
    assert result == Scan(stored_attempts(), Settings()).result()


def test_activity_alone_updates_engagement_without_comparing_again(scanned, monkeypatch):
    before = api.get_engagement(COURSE)
    monkeypatch.setattr(scanning, "Scan", None)
    api.import_records(small_records())
    assert api.run_changed() == {COURSE: True}
    assert api.get_engagement(COURSE) != before


def test_a_dismissal_moves_its_members_to_another_cohort(scanned, django_capture_on_commit_callbacks):
    def in_cases():
        return api.get_engagement(COURSE).cohorts[0].learners

    assert in_cases() == 5
    case = api.get_course(COURSE).cases[0]
    with django_capture_on_commit_callbacks(execute=True):
        api.decide(COURSE, case.number, api.Status.DISMISSED, by=ADA, seen=case.revision)
    assert in_cases() == 5 - len(case.learners)


def test_a_window_restricts_the_scan(scanned, django_capture_on_commit_callbacks):
    first = scanned.attempts.exams[0]
    with django_capture_on_commit_callbacks(execute=True):
        api.save_settings(COURSE, api.CourseSettings(analysis=Settings(exams=(first.key,))))
    course = api.get_course(COURSE)
    assert [summary.exam.key for summary in course.result.exams] == [first.key]
    assert len(course.exams) == 3


def test_settings_saved_during_a_scan_are_those_of_its_result(stored, sent):
    left_out = Settings(excluded=tuple(name for group in stored.truth for name in group))
    result = api.scan_course(
        COURSE, progress=lambda *_: api.save_settings(COURSE, api.CourseSettings(analysis=left_out))
    )
    assert result.settings == left_out
    assert not api.get_course(COURSE).past_cases


def test_a_course_that_is_switched_off_shows_nothing_and_loses_nothing(scanned, sent):
    api.save_settings(COURSE, api.CourseSettings(enabled=False))
    api.record(replace(submissions()[0], learner="5", username="late"))
    api.run_changed()
    course = api.get_course(COURSE)
    assert (course.result, course.cases, api.get_matrices(COURSE), api.get_method(COURSE, "spectral").value) == (
        None,
        (),
        None,
        None,
    )
    with pytest.raises(api.NotFound):
        api.get_case(COURSE, 1)
    api.save_settings(COURSE, api.CourseSettings())
    assert api.scan_course(COURSE).learners == 31
    assert [case.number for case in api.get_course(COURSE).cases] == [1, 2]


def test_staff_and_their_masquerades_are_left_out(course, staff):
    api.import_records(
        [click(), click("own", str(staff.id), staff.username), click("as sam", username=staff.username, seconds=9)]
    )
    attempts = stored_attempts()
    assert [attempts.answers[answer] for answer in attempts.answer] == ["choice_1"]
    assert [learner.username for learner in attempts.learners] == ["sam"]


def test_the_outline_names_exams_and_leaves_out_practice():
    exam = lms.Subsection(lms.usage_key("sequential", "exam"), "Midterm", {problem_of(click()): "Tides"})
    drill = lms.Subsection(
        lms.usage_key("sequential", "drill"), "Drill", {problem_of(click(problem="q2")): "Moons"}, False
    )
    lms.add_course(exams=[exam, drill])
    for problem in ("q2", "q1", "unpublished"):
        api.record(click(problem=problem))
    attempts = stored_attempts()
    assert [(exam.title, exam.guessed) for exam in attempts.exams] == [("Midterm", False)]
    assert [attempts.items[item].title for item in attempts.item] == ["Tides"]


def test_the_platforms_teams_may_work_together_when_allowed(scanned, sent):
    lms.add_team(COURSE, lms.add_users(scanned.groups[0]))
    assert len(api.scan_course(COURSE).verdict.cases) == 2
    api.save_settings(COURSE, api.CourseSettings(allow_platform_teams=True))
    assert groups_of(api.scan_course(COURSE)) == {frozenset(member.username for member in scanned.groups[1])}
