import dataclasses

import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.cluster.hierarchy import cophenet, leaves_list, linkage
from scipy.spatial.distance import pdist, squareform

from collusion_edx.analysis.inputs import Outline, ProblemSettings
from collusion_edx.analysis.published.distances import AnswerDistance, TimeDistance
from collusion_edx.analysis.published.figures import SHOWN, UNKNOWN, dendrogram, heatmap, pair_plot
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.demo.simulator import Plant, simulate

from .courses import _, random_course, scan_of, usernames


def figures(overview):
    return overview.answers_heatmap, overview.time_heatmap, overview.answers_tree, overview.time_tree


def test_learners_whom_only_the_rule_or_a_cluster_holds_are_counted_but_not_named():
    course = simulate(ease=2.5)
    result = Scan(course.attempts, Settings()).result()
    assert result.verdict.cases == ()
    assert result.distances.rule.outside_cases == result.distances.rule.in_groups > 0
    assert b"username" not in msgspec.json.encode(result)


@pytest.mark.parametrize("learners", [100, 400, 2100])
def test_figures_name_the_cases_alone_and_fit_a_page(learners):
    course = simulate(learners=learners, questions=24, groups=[Plant(3), Plant(2, share=0.85, lag=900)])
    result = Scan(course.attempts, Settings()).result()
    overview, cases = result.overview, result.verdict.cases
    members = [member for case in cases for member in case.members]
    assert usernames(cases) == course.truth
    assert overview.shown == learners if learners <= SHOWN else SHOWN // 2 <= overview.shown <= SHOWN
    for tree in figures(overview)[2:]:
        assert len(tree.merges) + 1 == result.distances.rule.in_groups
    assert [point.similarity > 0.8 for point in overview.case_points] == [True, True]
    for figure in figures(overview)[:2]:
        assert len(figure.labels) == overview.shown
        assert set(figure.labels) == {*members, None}
        assert set(figure.labels[:5]) == set(members)
        assert figure.groups[:2] == tuple(len(case.members) for case in cases)
    assert overview.pairs.sampled == (learners > 2000)
    plotted = 1000 if overview.pairs.sampled else learners
    assert np.sum(overview.pairs.counts) == plotted * (plotted - 1) // 2
    assert result.distances.rule.in_groups - result.distances.rule.outside_cases == 3


def test_heatmap_cells_stand_for_the_distances():
    rows, groups = np.arange(4), [np.array([2, 0])]
    figure = heatmap(
        AnswerDistance(np.array([[0, 0, 0, 0], [1, 1, 1, 0], [0, 0, 0, 1], [_, _, _, 0]]), 2), groups, rows, {}
    )
    assert (figure.far, figure.close, figure.groups) == (0, 1, (2,))
    assert list(figure.cells[:8]) == [254, 190, 0, UNKNOWN, 190, 254, 64, UNKNOWN]

    figure = heatmap(TimeDistance(np.array([[1000], [100_000], [0], [np.nan]])), groups, rows, {})
    assert (figure.far, figure.close, figure.logarithmic) == (100_000, 10, True)
    assert list(figure.cells[:4]) == [254, 127, 0, UNKNOWN]


def test_a_dendrogram_is_scipys_with_leaves_numbered_from_the_left():
    answers, _times = random_course(0, learners=30)
    tree, rows = dendrogram(AnswerDistance(answers, 1), np.arange(30))
    expected = linkage(pdist(answers, "hamming"), "average")
    merges = np.column_stack([tree.merges, expected[:, 3]])
    assert leaves_list(merges).tolist() == list(range(30))
    assert_allclose(squareform(cophenet(merges)), squareform(cophenet(expected))[np.ix_(rows, rows)])


def test_the_pair_plot_puts_pairs_on_the_rules_side_of_its_thresholds():
    plot = pair_plot(np.array([0, 0.09, 3 / 30, 1, np.nan]), np.array([0, 299, 300, 1e9, 5]), sampled=False)
    counts = np.array(plot.counts)
    row, column = plot.similarity_edges.index(0.9), plot.seconds_edges.index(300)
    assert counts.shape == (len(plot.similarity_edges) - 1, len(plot.seconds_edges) - 1)
    assert (counts[row:, :column].sum(), counts[row - 1, column], counts[0, -1], counts.sum()) == (2, 1, 1, 4)


def test_a_course_without_times_has_only_the_figures_of_answers():
    overview = scan_of(random_course(0, learners=20)[0]).result().overview
    assert [figure is None for figure in figures(overview)] == [False, True, True, True]
    assert (overview.pairs.seconds_edges, np.shape(overview.pairs.counts)[1]) == ((), 1)
    assert np.sum(overview.pairs.counts) == 190


def test_an_allowed_team_that_the_rule_matches_is_counted_as_one():
    course = simulate(groups=[Plant(3, share=1)])
    team = tuple(member.username for member in course.groups[0])
    rule = Scan(course.attempts, Settings(teams=(team,))).distances.rule
    assert (rule.outside_cases, rule.teammates) == (3, 3)


def test_what_the_settings_leave_out_is_counted():
    attempts = simulate(learners=20, exams=3).attempts
    first, second, third = attempts.exams
    settings = Settings(
        excluded=(attempts.learners[0].username, "stranger"),
        exams=(first.key, second.key),
        excluded_exams=(first.title,),
    )
    result = Scan(attempts, settings).result(figures=False)
    assert (result.left_out.accounts, result.left_out.exams, result.overview) == (1, (first, third), None)


def test_an_exam_is_due_when_its_last_question_is():
    attempts = simulate(learners=10, exams=2, questions=2).attempts
    problems = {
        item.key: ProblemSettings(due=due) for item, due in zip(attempts.items, (20, 10, 30, None), strict=True)
    }
    outlined = dataclasses.replace(attempts, outline=Outline(tuple(exam.key for exam in attempts.exams), problems))
    assert [summary.due for summary in Scan(outlined, Settings()).result(figures=False).exams] == [20, None]


def test_exams_are_summarised():
    result = scan_of([[0, 1, 0, _], [0, 0, _, _], [1, 0, _, _]], [[10, 99], [30, np.nan], [20, np.nan]]).result()
    assert (result.learners, result.questions, result.attempts) == (3, 3, 7)
    assert [msgspec.structs.astuple(exam)[1:6] for exam in result.exams] == [(3, 2, 4 / 6, 10, 30), (1, 1, 1, 99, 99)]


@pytest.mark.parametrize("learners", [100, 300])
def test_a_methods_heatmap_puts_its_largest_group_first_and_names_only_its_groups(learners):
    course = simulate(learners=learners, questions=24, groups=[Plant(2, share=1), Plant(4)])
    figure = Scan(course.attempts, Settings()).method("intersection").heatmap
    assert figure.groups == (4, 2)
    assert [set(figure.labels[:4]), set(figure.labels[4:6])] == [set(group) for group in course.groups[::-1]]
    assert set(figure.labels[6:]) == {None}
