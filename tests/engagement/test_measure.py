import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from scipy import stats

from collusion_edx.analysis.engagement.measure import Participation
from collusion_edx.analysis.engagement.results import Cohort, Engagement, Measure
from collusion_edx.analysis.inputs import Action, Activity, Grade
from collusion_edx.demo.simulator import DAY, TERM_START, Plant, simulate
from collusion_edx.demo.writers import write_log
from collusion_edx.reading.files import read_files

COURSE = simulate(learners=50, exams=3, questions=8, groups=[Plant(4), Plant(3)], retries=True, ease=-2.5, seed=3)
MEMBERS = {member.key for group in COURSE.groups for member in group}
PASSED = {key for key, grade in COURSE.grades.items() if grade.percent >= 0.8}
GRADES = {key: Grade(grade.percent, key in PASSED) for key, grade in COURSE.grades.items()}
COHORTS = {
    Cohort.IN_CASES: MEMBERS,
    Cohort.PASSED: PASSED - MEMBERS,
    Cohort.NOT_PASSED: GRADES.keys() - PASSED - MEMBERS,
}


def measured(
    attempts=COURSE.attempts, activity=COURSE.activity, grades=GRADES, in_cases=MEMBERS, excluded=(), **options
):
    return Participation(attempts, activity, excluded).by_cohort(grades, in_cases, **options)


def by_cohort(engagement):
    return {figures.cohort: figures for figures in engagement.cohorts}


def diaries():
    """Each learner's actions, one by one: what, which video, and on which day."""
    done = defaultdict(list)
    activity, attempts = COURSE.activity, COURSE.attempts
    for row, action, video, time in zip(activity.learner, activity.action, activity.target, activity.time, strict=True):
        done[activity.learners[row]].append((action, video, int(time // DAY)))
    for row, time in zip(attempts.learner, attempts.time, strict=True):
        done[attempts.learners[row].key].append(("submit", None, int(time // DAY)))
    return done


DIARIES = diaries()


def known(measure, cohort):
    count = {
        Measure.CONTENT: lambda diary: sum(what in (Action.PAGE, Action.VIDEO) for what, _, _ in diary),
        Measure.VIDEOS: lambda diary: len({video for what, video, _ in diary if what == Action.VIDEO}),
        Measure.PROBLEMS: lambda diary: sum(what == "submit" for what, _, _ in diary),
        Measure.FORUM: lambda diary: sum(what == Action.FORUM for what, _, _ in diary),
        Measure.ACTIVE_DAYS: lambda diary: len({day for _, _, day in diary}),
    }[measure]
    return [count(DIARIES[key]) for key in COHORTS[cohort]]


def box(values):
    return pytest.approx((np.mean(values), stats.tstd(values), *np.quantile(values, [0.1, 0.25, 0.5, 0.75, 0.9])))


@pytest.mark.parametrize("cohort", COHORTS)
def test_figures_equal_the_known_counts(cohort):
    engagement = measured()
    figures, keys = by_cohort(engagement)[cohort], COHORTS[cohort]
    assert figures.learners == len(keys)
    for measure in Measure:
        assert msgspec.structs.astuple(figures.measures[measure]) == box(known(measure, cohort))
    assert msgspec.structs.astuple(figures.grades.box) == box([GRADES[key].percent for key in keys])
    assert figures.grades.pass_rate == pytest.approx(len(keys & PASSED) / len(keys))

    everyone = [day for diary in DIARIES.values() for _, _, day in diary]
    theirs = Counter(day for key in keys for _, _, day in DIARIES[key])
    means = [theirs[day] / len(keys) for day in range(min(everyone), max(everyone) + 1)]
    assert engagement.first_day == min(everyone) * DAY
    assert figures.daily.means == pytest.approx(means)
    assert (figures.daily.mean, figures.daily.variance) == pytest.approx((np.mean(means), stats.tvar(means)))


def test_the_tests_equal_scipys():
    differences = measured().differences
    assert len(differences) == 15
    for test in differences:
        first, second = known(test.measure, test.first), known(test.measure, test.second)
        welch = stats.ttest_ind(first, second, equal_var=False)
        assert (test.t, test.degrees_of_freedom, test.p) == pytest.approx((welch.statistic, welch.df, welch.pvalue))
        cohens_d = stats.ttest_ind(first, second).statistic * np.sqrt(1 / len(first) + 1 / len(second))
        assert test.effect == pytest.approx(cohens_d * (1 - 3 / (4 * (len(first) + len(second)) - 9)))
        holm = max(min(1, one.p * sum(two.p >= one.p for two in differences)) for one in differences if one.p <= test.p)
        assert test.adjusted_p == pytest.approx(holm)


def test_a_log_given_twice_gives_the_same_figures(tmp_path):
    write_log(COURSE, tmp_path / "tracking.log")
    (tmp_path / "copy.log").write_bytes((tmp_path / "tracking.log").read_bytes())
    (course,) = read_files([tmp_path]).courses
    read, simulated = measured(course.attempts, course.activity, course.grades), measured(grades=COURSE.grades)
    assert [(c.learners, c.daily) for c in read.cohorts] == [(c.learners, c.daily) for c in simulated.cohorts]
    for got, want in zip(read.cohorts, simulated.cohorts, strict=True):
        for measure, wanted in want.measures.items():
            assert msgspec.structs.astuple(got.measures[measure]) == pytest.approx(msgspec.structs.astuple(wanted))
    assert read.measures == tuple(Measure)
    assert read.exams == simulated.exams


def test_exam_dates_are_the_days_of_their_sittings():
    engagement = measured()
    dates = [[(engagement.first_day - TERM_START) / DAY + day for day in exam.days] for exam in engagement.exams]
    assert dates == [[11, 12], [25, 26], [39, 40]]


def test_a_small_cohort_has_no_figures_and_no_tests():
    engagement = measured(in_cases=sorted(MEMBERS)[:4])
    small = by_cohort(engagement)[Cohort.IN_CASES]
    assert (small.learners, small.measures, small.grades, small.daily) == (4, {}, None, None)
    assert {(test.first, test.second) for test in engagement.differences} == {(Cohort.PASSED, Cohort.NOT_PASSED)}


def test_a_cohort_with_few_grades_shows_none():
    grades = {key: grade for key, grade in GRADES.items() if key not in sorted(MEMBERS)[:3]}
    figures = by_cohort(measured(grades=grades))[Cohort.IN_CASES]
    assert figures.measures
    assert figures.grades is None


def test_without_grades_the_others_are_one_cohort():
    engagement = measured(activity=None, grades={})
    assert [(one.cohort, one.learners) for one in engagement.cohorts] == [(Cohort.IN_CASES, 7), (Cohort.OTHERS, 43)]
    assert engagement.measures == (Measure.PROBLEMS, Measure.ACTIVE_DAYS)


def test_the_pass_mark_decides_only_where_the_source_does_not():
    silent = {one.username: Grade(GRADES[one.key].percent, None) for one in COURSE.attempts.learners}
    engagement = measured(grades=silent, pass_mark=0.8)
    assert engagement.cohorts == measured(pass_mark=0.1).cohorts
    assert (engagement.assumed_pass_mark, measured().assumed_pass_mark) == (0.8, None)


def test_excluded_accounts_and_mere_visitors_count_nowhere():
    activity = COURSE.activity
    visitor = Activity(
        (*activity.learners, "9"),
        np.r_[activity.learner, len(activity.learners)],
        np.r_[activity.action, Action.PAGE],
        np.r_[activity.target, 0],
        np.r_[activity.time, TERM_START - 20 * DAY],
    )
    assert measured(activity=visitor) == measured()
    assert by_cohort(measured(excluded=[COURSE.groups[0][0].username]))[Cohort.IN_CASES].learners == 6


def test_a_visit_years_later_does_not_stretch_the_term():
    time = COURSE.activity.time.copy()
    time[0] += 2000 * DAY
    assert len(measured(activity=replace(COURSE.activity, time=time)).cohorts[0].daily.means) < 50


def test_inputs_sent_together_are_one_submission():
    attempts = replace(COURSE.attempts, time=COURSE.attempts.time // (7 * DAY) * (7 * DAY))
    assert measured(attempts).cohorts[0].measures[Measure.PROBLEMS].mean == 3


def test_without_times_there_is_no_calendar():
    attempts = replace(COURSE.attempts, time=np.full(len(COURSE.attempts.time), np.nan))
    engagement = measured(attempts, None)
    assert (engagement.first_day, engagement.exams, engagement.cohorts[0].daily) == (None, (), None)
    assert engagement.cohorts[0].measures == {Measure.PROBLEMS: measured().cohorts[0].measures[Measure.PROBLEMS]}


def test_the_result_survives_storage():
    assert msgspec.json.decode(msgspec.json.encode(measured()), type=Engagement) == measured()


def test_pages_can_show_it_without_heavy_libraries():
    code = (
        "import sys, collusion_edx.report.pages.engagement; print({'scipy', 'pandas', 'sklearn'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_cohorts_hold_those_who_sat_more_than_half_of_the_exams():
    attempts = simulate(learners=60, exams=4, questions=3, absence=0.4).attempts
    sat = defaultdict(set)
    for learner, item in zip(attempts.learner, attempts.item, strict=True):
        sat[learner].add(attempts.items[item].exam)
    counts = Counter(map(len, sat.values()))
    engagement = measured(attempts, None, {}, ())
    assert by_cohort(engagement)[Cohort.OTHERS].learners == counts[3] + counts[4]
    assert engagement.sat_too_few == counts[1] + counts[2] > counts[1]
