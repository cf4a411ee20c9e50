"""A learner stays one learner, and an exam one exam, over renamings and separate imports."""

import random

import pytest
from django.contrib.auth.models import User
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.settings import Settings
from collusion_edx.errors import InputError
from collusion_edx.models import StudentId
from collusion_edx.records.facts import Source
from tests import lms
from tests.lms import COURSE
from tests.storage.helpers import ADA, click, groups_of, stored_attempts, submissions

pytestmark = pytest.mark.django_db

CLASS = [f"s{number}@uni.edu" for number in range(40)]


@pytest.fixture
def add(no_platform, tmp_path):
    def import_exam(seed, pair=("gus@uni.edu", "hal@uni.edu"), ids=None, course="Biology", others=CLASS):
        """The pair hand in the same answers, half of them wrong."""
        rng = random.Random(seed)
        key = rng.choices("ABCD", k=60)

        def sheet(right):
            return [one if rng.random() < right else rng.choice("ABCD") for one in key]

        shared = sheet(0.4)
        people = [*((name, shared) for name in pair), *((name, sheet(rng.uniform(0.4, 0.8))) for name in others)]
        rows = [["student", "Student ID", *(f"q{number}" for number in range(60))], ["key", "", *key]]
        rows += [[name, (ids or {}).get(name, ""), *answers] for name, answers in people]
        (path := tmp_path / f"{seed}.csv").write_text("\n".join(map(",".join, rows)))
        api.import_files([path], course_id=course)
        return api.scan_course(course or "unnamed")

    return import_exam


def keys(course="Biology"):
    return {learner.key for learner in stored_attempts(course).learners} - set(CLASS)


def test_another_spelling_in_a_later_file_leaves_the_case_as_it_is(add):
    add(1)
    add(2, pair=("Gus@uni.edu", "hal@uni.edu"))
    course = api.get_course("Biology")
    assert [(case.number, {one.key for one in case.learners}) for case in course.cases] == [(1, keys())]
    assert (keys(), course.past_cases) == ({"gus@uni.edu", "hal@uni.edu"}, ())


@pytest.mark.parametrize("course", ["Biology", "Chemistry"])
def test_namesakes_in_separate_imports_are_told_apart_by_their_ids(add, course):
    add(1, ("Sam Lee", "Hal"), {"Sam Lee": "A1", "Hal": "A7"})
    for _ in range(2):
        add(2, ("Sam Lee", "Hal"), {"Sam Lee": "A2", "Hal": "A7"}, course)
        assert keys("Biology") | keys(course) == {"Sam Lee", "Sam Lee (A2)", "Hal"}
    assert ("Sam Lee" in keys(course)) == (course == "Biology")


def test_a_student_id_follows_a_change_of_name_within_its_course_alone(add):
    add(1, ("Ann Ash", "Hal"), {"Ann Ash": "A1"})
    add(2, ("Ann Birch", "Hal"), {"Ann Birch": "A1"})
    add(3, ("Bob", "Hal"), {"Bob": "A1"}, "Chemistry")
    assert (keys(), keys("Chemistry")) == ({"Ann Ash", "Hal"}, {"Bob", "Hal"})


def test_ids_that_only_number_the_rows_swap_nobody(add):
    add(1, ("Ann", "Hal"), {"Ann": "1", "Hal": "2", CLASS[0]: "3"})
    result = add(2, ("Ann", "Hal"), {"Ann": "3", "Hal": "1", CLASS[0]: "2"})
    assert (keys(), groups_of(result)) == ({"Ann", "Hal"}, {frozenset(["Ann", "Hal"])})


def test_a_retirement_takes_the_student_id_along(add):
    add(1, ("ann", "hal"), {"ann": "A1", "hal": "A2"})
    api.retire(77, "ann")
    add(2, ("ann", "hal"), {"ann": "A1", "hal": "A2"})
    assert list(StudentId.objects.values_list("student_id", flat=True)) == ["A2"]


def test_a_final_after_a_midterm_is_a_second_exam_and_renames_nothing(add):
    add(1)
    midterm = stored_attempts("Biology")
    for seed in (2, 1, 2):
        add(seed, others=CLASS if seed == 1 else [*CLASS, "late"])
        both = stored_attempts("Biology")
        assert [exam.key for exam in both.exams] == ["sitting-1", "sitting-2"]
        assert [item for item in both.items if item.exam == 0] == list(midterm.items)


def test_a_file_without_a_course_makes_no_second_one(add):
    add(1)
    with pytest.raises(InputError, match=r"--course\. Stored so far: Biology\.$"):
        add(2, course=None)
    assert api.course_ids() == ["Biology"]


def test_a_team_holds_when_a_member_is_renamed(stored):
    team = stored.groups[0]
    api.save_settings(COURSE, api.CourseSettings(analysis=Settings(teams=(tuple(one.username for one in team),))))
    last = [record for record in submissions() if record.learner == team[0].key][-1]
    api.record(replace(last, username="renamed", time=last.time + 3600))
    assert groups_of(api.scan_course(COURSE)) == {frozenset(one.username for one in stored.groups[1])}


def test_only_this_sites_own_user_is_followed_to_a_new_name(stored):
    member, live, foreign = stored.groups[0][0], Learner("7", "sam"), Learner("8", "abroad")
    lms.add_users([member, live, Learner(foreign.key, "somebody_else")])
    api.record(click())
    logged = click(learner=foreign.key, username=foreign.username)
    api.import_records([replace(logged, facts=(replace(logged.facts[0], source=Source.LOG),))])
    api.scan_course(COURSE)
    for one in (member, live):
        User.objects.filter(pk=one.key).update(username=f"new_{one.key}")
        assert api.named_now(one) == Learner(one.key, f"new_{one.key}")
    assert api.named_now(foreign) == foreign


def test_a_decision_outlives_the_joining_of_names_to_user_ids(add):
    add(1, ("Gus", "hal"))
    api.decide("Biology", 1, api.Status.DISMISSED, by=ADA, seen=0)
    api.import_records(
        click(learner=key, username=name, course="Biology") for key, name in (("7", "gus"), ("8", "hal"))
    )
    api.scan_course("Biology")
    (case,) = api.get_course("Biology").cases
    assert (case.number, case.status, {one.key for one in case.learners}) == (1, "dismissed", {"7", "8"})
