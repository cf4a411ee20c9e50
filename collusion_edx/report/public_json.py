"""Results as the JSON that `scan --json` prints. Its keys are spelled out, so that they outlive renamed fields."""

import json
from collections.abc import Sequence
from typing import TextIO

from collusion_edx.analysis.findings import CaseKind, Reach
from collusion_edx.analysis.published import DEFAULT
from collusion_edx.analysis.results import CourseResult, MethodResult
from collusion_edx.analysis.settings import Settings
from collusion_edx.version import __version__

from . import wording
from .courses import ReportedCourse
from .formats import names
from .headline import left_out
from .kinds import KINDS, case_json
from .kinds.presenter import Json, exam_json, fields
from .patterns import pattern_summaries
from .questions import advice_summaries

_MEANS = "similarity seconds_apart"
_RULE = "eligible by_answers by_time in_both_sets in_groups outside_cases teammates"
_EXAM = "learners questions share_right first_time last_time"


def reported_summary(course: ReportedCourse) -> Json:
    if course.method:
        held = _method(course.method)
    elif course.result and not course.refusal:
        held = _verdict(course.result, course.headline.words)
    else:
        held = {"refused": course.refusal, "groups": []}
    return {"course_id": course.course_id, "learners": course.learners, **held, "notes": course.notes}


def write_summaries(courses: Sequence[Json], notes: Sequence[str], file: TextIO) -> None:
    write_json({"version": __version__, "courses": courses, "notes": notes}, file)


def write_json(document: Json, file: TextIO) -> None:
    """In ASCII, so that no terminal acts on a name and no encoding spoils one."""
    file.write(json.dumps(document, indent=2 if file.isatty() else None, check_circular=False) + "\n")


def _verdict(result: CourseResult, headline: str) -> Json:
    """The calibrated verdict, of a result with its distances. Only members of cases are named."""
    verdict, distances = result.verdict, result.distances
    assert distances
    return {
        "method": DEFAULT,
        "headline": headline,
        "caution": str(wording.CAUTION),
        "groups": [
            case_json(case) | fields(means, _MEANS)
            for case, means in zip(verdict.cases, distances.case_means, strict=True)
        ],
        "patterns": pattern_summaries(result.patterns),
        "advice": advice_summaries(result.review.advice),
        "reach": _reach(CaseKind.SHARED_ANSWERS, verdict.reach),
        "checked": {kind.value: _reach(kind, reach) for kind, reach in verdict.reaches.items()},
        "left_out": {
            "accounts": result.left_out.accounts,
            "exams": list(map(exam_json, result.left_out.exams)),
            "words": " ".join(left_out(result)),
        },
        "judged": verdict.judged,
        "unjudged": {reason.value: count for reason, count in verdict.unjudged.items()},
        "fixed_rule": fields(distances.rule, _RULE) | {"words": wording.rule(distances.rule, result.settings)},
        **fields(result, "questions attempts lost_firsts"),
        "exams": [{"exam": exam_json(one.exam)} | fields(one, _EXAM) for one in result.exams],
        "settings": _settings(result.settings),
    }


def _method(method: MethodResult) -> Json:
    """Another method's groups, after the line that says how often it names honest learners."""
    return {
        "method": method.method,
        "caution": " ".join([wording.method_trust(method.method), *wording.method_statistics(method)]),
        "facts": method.statistics,
        "groups": [{"members": names(group.members)} | fields(group, _MEANS) for group in method.groups],
    }


def _reach(kind: CaseKind, reach: Reach) -> Json:
    return {
        **fields(reach, "sharing_all sharing_most can_tell searched sharing_working"),
        "remedies": [remedy.value for remedy in reach.remedies],
        "words": KINDS[kind].reach_words(reach),
    }


def _settings(settings: Settings) -> Json:
    return {
        **fields(settings, "false_alarm_rate exams excluded_exams since until"),
        # Counts, since these learners are in no case.
        "excluded": len(settings.excluded),
        "teams": len(settings.teams),
        **fields(settings, "max_distance max_minutes min_shared neighbours clusters gbt_alpha gbt_on_options"),
        **fields(settings, "ddclone_decay ddclone_cutoff ddclone_alpha seed"),
    }
