"""`collusion-edx compare`."""

import sys
from argparse import Namespace
from pathlib import Path

from collusion_edx.analysis.inputs import Attempts
from collusion_edx.analysis.published import METHODS
from collusion_edx.analysis.published.scoring import Score, score
from collusion_edx.analysis.results import MethodResult
from collusion_edx.analysis.scan import Scan
from collusion_edx.errors import InputError
from collusion_edx.library.options import check_names, settings_from
from collusion_edx.library.outputs import Outputs, confidential, write_private
from collusion_edx.reading.files import Reading, every_note
from collusion_edx.reading.tables.columns import read_columns
from collusion_edx.report import without_a_site, wording
from collusion_edx.report.courses import counted
from collusion_edx.report.figures import HtmlTable
from collusion_edx.report.formats import number
from collusion_edx.report.kinds.presenter import fields
from collusion_edx.report.progress import note, progress_bar
from collusion_edx.report.public_json import write_json
from collusion_edx.report.terminal import Terminal

from .arguments import options_of
from .scan import read

_LEGEND = (
    "Power and type I error count the largest group alone, as in Peng (2024). "
    "Precision, recall and F1 count everyone whom a method names."
)
_PAIR_LEGEND = "Pair F1 counts the pairs that it puts into one group."
_SCORES = "method flagged absent named largest power type_one_error precision recall f1"
_PAIR_SCORES = "pair_precision pair_recall pair_f1"


@without_a_site()
def run(args: Namespace) -> int:
    report, truth = Outputs(args.report).report, _read_truth(args.truth)
    reading = read(args)
    notes = every_note(reading.notes, reading.courses)
    course = _only_course(reading)
    settings = settings_from(options_of(args), [course])
    for line in filter(None, [reading.staff_note, *check_names(settings, [course])]):
        notes.append(line)
        note(line, sys.stderr)
    with progress_bar(sys.stderr) as bar:
        scan = Scan(course, settings, bar.stage)
        listed = [learner.username in truth for learner in scan.learners]
        if truth and not any(listed):
            raise InputError(f"Nobody in {args.truth} has a submission in {course.course_id}.")
        if truth and all(listed):
            raise InputError(f"{args.truth} lists the whole class. List only those who worked together.")
        results, refused = _run_methods(scan, figures=bool(report))
    scores = [score(result, scan.learners, truth) for result in results]
    table = _table(scores, pairs=any(truth.values()))
    if report:
        from collusion_edx.report.pages.offline import comparison_report  # Django's templates are slow to load.

        write_private(report, comparison_report(course.course_id, results, table))
        note(confidential(report), sys.stderr)

    if absent := scores[0].absent:
        note(f"Of the {len(truth):,} learners in {args.truth}, {absent:,} have no submission here.", sys.stderr)
    if args.json:
        methods = [
            fields(one, f"{_SCORES} {_PAIR_SCORES}") | {"facts": result.statistics}
            for one, result in zip(scores, results, strict=True)
        ]
        document = {"course_id": course.course_id, "learners": len(scan.learners), "methods": methods}
        write_json(document | {"refused": refused, "notes": notes}, sys.stdout)
        return 0
    out = Terminal(sys.stdout)
    out.heading(course.course_id, counted(learner=len(scan.learners), **{"flagged learner": scores[0].flagged}))
    out.table(table.head[:1], table.head[1:], [[[cell] for cell in row] for row in table.rows])
    out.say(
        _LEGEND,
        _PAIR_LEGEND if any(truth.values()) else "",
        *(f"{result.method}: {line}" for result in results for line in wording.method_statistics(result)),
        *(f"{name} did not run: {reason}" for name, reason in refused.items()),
    )
    return 0


def _read_truth(path: Path) -> dict[str, str]:
    """Username to group, which is empty where the file gives none."""
    columns = read_columns(path, ["username"], ["group"])
    names = columns["username"]
    truth: dict[str, str] = {}
    for name, group in zip(names, columns.get("group", [""] * len(names)), strict=True):
        if name and truth.setdefault(name, group) != group:
            raise InputError(f"{path} puts {name} into two groups.")
    return truth


def _only_course(reading: Reading) -> Attempts:
    courses = [course.attempts for course in reading.courses if len(course.attempts.learner)]
    if not courses:
        raise InputError("The files hold no submissions.")
    if len(courses) > 1:
        some = ", ".join(course.course_id for course in courses[:10])
        raise InputError(f"The files hold {len(courses)} courses. Choose one with --course, such as: {some}.")
    return courses[0]


def _run_methods(scan: Scan, *, figures: bool) -> tuple[list[MethodResult], dict[str, str]]:
    results, refused = [], {}
    for name in METHODS:
        try:
            results.append(scan.method(name, figures=figures))
        except InputError as error:
            refused[name] = str(error)
    if not results:
        raise InputError(next(iter(refused.values())))
    return results, refused


def _table(scores: list[Score], *, pairs: bool) -> HtmlTable:
    head = ["Method", "Named", "Largest", "Power", "Type I", "Precision", "Recall", "F1", "Pair F1"]
    rows = []
    for one in scores:
        ratios = (one.power, one.type_one_error, one.precision, one.recall, one.f1, one.pair_f1)
        rows.append([one.method, number(one.named), number(one.largest), *(number(ratio, 3) for ratio in ratios)])
    columns = slice(None if pairs else -1)
    return HtmlTable(head[columns], [row[columns] for row in rows])
