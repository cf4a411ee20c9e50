"""The papers' figures, any method's result, and how it agrees with the cases."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from collusion_edx.analysis.inputs import Learner
from collusion_edx.analysis.published import DEFAULT
from collusion_edx.analysis.results import CourseResult, MethodResult
from collusion_edx.report import wording
from collusion_edx.report.figures import Figure, HtmlTable
from collusion_edx.report.figures.closeness import Labels, dendrogram_figure, heatmap_figure, label_groups
from collusion_edx.report.figures.pair_plot import pair_figure
from collusion_edx.report.formats import _, ngettext, people_of


def closeness_context(result: CourseResult, group_labels: Labels) -> dict[str, object]:
    """For `_closeness.html`: the figures of Jaramillo-Morillo et al. Only the members of cases have `group_labels`."""
    if (figures := result.overview) is None or result.distances is None:
        return {}
    heatmaps = [
        figures.answers_heatmap and heatmap_figure(figures.answers_heatmap, group_labels, _("Heatmap of answers")),
        figures.time_heatmap and heatmap_figure(figures.time_heatmap, group_labels, _("Heatmap of times"), timed=True),
    ]
    trees = [
        figures.answers_tree and dendrogram_figure(figures.answers_tree, _("Dendrogram of answers")),
        figures.time_tree and dendrogram_figure(figures.time_tree, _("Dendrogram of times"), timed=True),
    ]
    return {
        "learners": result.learners,
        "shown": figures.shown,
        "heatmaps": list(filter(None, heatmaps)),
        "pairs": pair_figure(figures.pairs, (), result.settings),
        "rule": result.distances.rule,
        "rule_words": wording.rule(result.distances.rule, result.settings),
        "trees": list(filter(None, trees)),
        "in_trees": figures.answers_tree and len(figures.answers_tree.merges) + 1,
    }


def method_summary(name: str, result: MethodResult | None) -> dict[str, object]:
    """What can be said of a method without naming anyone."""
    return {
        "name": name,
        "title": wording.method_title(name),
        "about": wording.method_about(name),
        "trust": wording.method_trust(name),
        "statistics": wording.method_statistics(result) if result else [],
        "opens_cases": name == DEFAULT,
    }


def method_heatmap(result: MethodResult, group_labels: Labels, title: str) -> Figure | None:
    if result.heatmap is None:
        return None
    figure = heatmap_figure(result.heatmap, group_labels, title)
    part = _(
        "It shows %(count)s learners, the largest groups first; in a large class, only those and their neighbours.",
        count=len(result.heatmap.labels),
    )
    return replace(figure, caption=f"{figure.caption} {part}")


def method_context(
    result: MethodResult, shown: Iterable[int] | None = None, *, hide_names: bool = False
) -> dict[str, object]:
    """For `_method.html`, which names the method's groups. `shown` indexes those to list; by default all."""
    groups = result.groups
    group_labels = label_groups(enumerate((group.members for group in groups), start=1), hide_names=hide_names)
    return method_summary(result.method, result) | {
        "count": len(groups),
        "groups": [
            (
                at + 1,
                groups[at],
                ", ".join(member.name for member in people_of(groups[at].members, hide_names=hide_names)),
            )
            for at in (range(len(groups)) if shown is None else shown)
        ],
        "heatmap": method_heatmap(result, group_labels, _("Heatmap of answers")),
    }


def _finding(learners: Sequence[Learner], result: MethodResult, group_of: Mapping[str, int]) -> str:
    counts = Counter(group_of[learner.key] for learner in learners if learner.key in group_of)
    group, together = (counts.most_common(1) or [(0, 0)])[0]
    if together < 2:
        return _("Not grouped")
    if together < len(learners):
        return _("%(count)s of %(total)s together", count=together, total=len(learners))
    if others := len(result.groups[group].members) - together:
        return ngettext("Together, with %(count)s other", "Together, with %(count)s others", others)
    return _("The same group")


def agreement(cases: Sequence[tuple[int, Sequence[Learner]]], result: MethodResult) -> HtmlTable:
    """What a method made of each case's members."""
    group_of = {learner.key: at for at, group in enumerate(result.groups) for learner in group.members}
    rows = [(_("Case %(number)s", number=str(case)), _finding(learners, result, group_of)) for case, learners in cases]
    return HtmlTable((_("Case"), _("Its members, by this method")), rows)
