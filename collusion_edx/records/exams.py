"""Which exam holds an item. A submission does not say, so a table, the clues in logs or the course's outline must."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from collusion_edx.analysis.arrays import Floats, Ints, joint_codes, last_rows, latest_before, renumbered
from collusion_edx.analysis.inputs import Exam, ProblemSettings

from . import keys
from .duplicates import SAME_CLICK_SECONDS
from .facts import Answered, Clue, Fact, Hinted, Placed, SatExam
from .identity import by_table
from .ledger import Ledger

# A link between two things: its kind, its ends, when it was last seen (0 where that is not to count) and how often.
_Vote = tuple[Clue, str, str, float, int]

BREAK_SECONDS = 3600  # Chosen: a longer pause ends a sitting.
MOST_PROBLEMS = 2000  # Past this, counting pairs of problems takes too much memory, and all form one group.


class Placement(Struct, frozen=True):
    """What the published course says of one problem."""

    exam: Exam
    title: str
    graded: bool
    randomised: bool
    settings: ProblemSettings = ProblemSettings()
    read: bool = True  # False for a block whose submissions are not recorded, such as an external tool.


def exams_by_item(answered: Ledger[Answered], ledger: Ledger[Fact], items: Iterable[str]) -> dict[str, Exam]:
    """The exams that tables name, and for other items those that the clues point to."""
    # An exam that a source names beats a guess, and a title beats none.
    placed = sorted(ledger.only(Placed).facts, key=lambda f: (not f.guessed, not f.exam.endswith(f.title), astuple(f)))
    exams = {fact.exam: Exam(fact.exam, fact.title, fact.guessed) for fact in placed}
    exam_of = {fact.item: exams[fact.exam] for fact in placed}
    unsure = [key for key in items if key not in exam_of or exam_of[key].guessed]
    hinted = _exams_by_problem(unsure, _votes(answered, ledger)) if unsure else {}
    for key in unsure:
        if (exam := hinted.get(keys.split_item_key(key)[0])) and (key not in exam_of or not exam.guessed):
            if exam.key not in exams or exams[exam.key].guessed > exam.guessed:
                exams[exam.key] = exam
            exam_of[key] = exam
    return {key: exams[exam.key] for key, exam in exam_of.items()}


def graded_exams(
    items: Iterable[str], exam_of: Mapping[str, Exam], outline: Mapping[str, Placement]
) -> dict[str, Exam | None]:
    """The items that are no ungraded practice, each with its exam if that is known."""
    graded = {place.exam.key: place.exam for place in outline.values() if place.graded}
    kept: dict[str, Exam | None] = {}
    for key in items:
        problem, exam = keys.split_item_key(key)[0], exam_of.get(key)
        if place := outline.get(problem):
            if place.graded:
                kept[key] = place.exam
        elif exam and exam.key in graded:
            kept[key] = graded[exam.key]
        elif not outline or keys.block(problem) is None:
            # A problem that has left the outline may have been practice. A table's items were never in it.
            kept[key] = exam
    return kept


def _votes(answered: Ledger[Answered], ledger: Ledger[Fact]) -> Iterator[_Vote]:
    hints = ledger.only(Hinted)
    last = np.zeros(len(hints.facts))
    np.fmax.at(last, hints.fact, hints.time)
    for hint, time in zip(hints.facts, last.tolist(), strict=True):
        yield hint.clue, hint.subject, hint.link, time, hint.seen

    pages, page = answered.coded(lambda fact: (keys.split_item_key(fact.item)[0], fact.page))
    for (problem, key), seen in zip(pages, np.bincount(page, minlength=len(pages)).tolist(), strict=True):
        if key and seen:
            yield Clue.UNIT if keys.block_of_type(key, "vertical") else Clue.REFERER, problem, key, 0, seen

    sat = ledger.only(SatExam)
    yield from ((Clue.TITLE, fact.exam, fact.title, time, 1) for _, fact, time in sat.rows() if fact.title)
    sat = sat.having(lambda fact: fact.end is not None)
    if len(sat):
        exams, exam = sat.coded(lambda fact: fact.exam)
        end = np.array([fact.end for fact in sat.facts], float)[sat.fact]
        by_end = np.lexsort((np.argsort(np.argsort(exams))[exam], end))  # So that equal starts have one order.
        found = latest_before(sat.account[by_end], sat.time[by_end], answered.account, answered.time)
        inside = (found >= 0) & (answered.time <= end[by_end[found]] + SAME_CLICK_SECONDS)
        window = np.where(inside, exam[by_end[found]], len(exams))
        pair, exams = joint_codes(page, window), [*exams, ""]
        for row, seen in zip(last_rows(pair).tolist(), np.bincount(pair).tolist(), strict=True):
            yield Clue.WINDOW, pages[page[row]][0], exams[window[row]], 0, seen


def _exams_by_problem(items: Iterable[str], votes: Iterable[_Vote]) -> dict[str, Exam]:
    """The best kind of clue decides."""
    votes = list(votes)
    calculated = defaultdict(list)
    for clue, transaction, link, _, _ in votes:
        if clue == Clue.CALCULATED_IN:
            calculated[transaction].append(link)
    votes += [
        (Clue.GRADED, problem, subsection, time, seen)
        for clue, transaction, problem, time, seen in votes
        if clue == Clue.SUBMITTED_IN
        for subsection in calculated.get(transaction, ())
    ]
    won = _winners(votes)
    inputs = map(keys.split_item_key, sorted(items))
    subsection = {problem: won[Clue.PAGE][name] for problem, name in inputs if name in won[Clue.PAGE]}
    subsection |= won[Clue.REFERER] | won[Clue.GRADED]

    unit = won[Clue.UNIT]
    neighbours = _winners((Clue.UNIT, unit[one], subsection[one], 0, 1) for one in unit.keys() & subsection.keys())
    of_unit = won[Clue.UNIT_VISIT] | won[Clue.UNIT_URL] | neighbours[Clue.UNIT]
    subsection = {problem: of_unit[key] for problem, key in unit.items() if key in of_unit} | subsection

    # A timed exam's window only suggests, so an exam known by nothing else is a guess.
    named = set(subsection.values())
    return {
        problem: Exam(key, won[Clue.TITLE].get(key) or keys.short_name(key), guessed=key not in named)
        for problem, key in (won[Clue.WINDOW] | subsection).items()
        if key
    }


def _winners(votes: Iterable[_Vote]) -> defaultdict[Clue, dict[str, str]]:
    """For each kind and subject, the link that was seen last or, without times, most often."""
    tally: dict[tuple[Clue, str, str], tuple[float, int]] = {}
    for clue, subject, link, time, seen in votes:
        latest, count = tally.get((clue, subject, link), (0, 0))
        tally[clue, subject, link] = max(latest, time), 0 if latest or time else count + seen
    won: defaultdict[Clue, dict[str, str]] = defaultdict(dict)
    for clue, subject, link in sorted(sorted(tally, reverse=True), key=tally.__getitem__):
        won[clue][subject] = link
    return won


def with_guessed_exams(
    exam_of: Mapping[str, Exam | None],
    answered: Ledger[Answered],
    item: Ints,
    problem_of: Ints,
    untimed: Mapping[str, int],
) -> list[Exam]:
    """Each item's exam. Where none is known, it is the sitting in which learners did it."""
    unplaced = np.array([exam is None for exam in exam_of.values()], bool)
    sitting = np.zeros(len(unplaced), np.intp)
    if unplaced.any():
        rows, problem = answered.take(unplaced[item]), np.zeros(len(unplaced), np.int32)
        used, problem[unplaced] = renumbered(problem_of[unplaced])
        sitting = 1 + _sat_together(rows.account, problem[item[unplaced[item]]], rows.time, len(used))[problem]
        sitting += [untimed.get(key, 0) for key in exam_of]
    return [
        exam or Exam(f"sitting-{number}", f"Sitting {number}", guessed=True)
        for exam, number in zip(exam_of.values(), sitting.tolist(), strict=True)
    ]


def _sat_together(learner: Ints, problem: Ints, time: Floats, problems: int) -> Ints:
    """The number of each problem's sitting, in order of time. Problems without times share the last.

    Two problems are linked if most of the learners who did both first tried them in the same sitting.
    """
    # Imported here: a course with an outline never needs scipy to be read.
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    timed = np.flatnonzero(~np.isnan(time))
    if not len(timed) or problems > MOST_PROBLEMS:
        return np.zeros(problems, np.intp)
    timed = timed[np.lexsort((time[timed], learner[timed]))]
    learner, problem, time = learner[timed], problem[timed], time[timed]
    sitting = np.cumsum(np.r_[False, (np.diff(learner) != 0) | (np.diff(time) > BREAK_SECONDS)])
    first = np.unique(learner.astype(np.int64) * problems + problem, return_index=True)[1]

    def shared(owner: Ints) -> csr_array:
        did = csr_array((np.ones(len(first), np.int32), (owner[first], problem[first])), (owner.max() + 1, problems))
        return did.T @ did

    count, group = connected_components(2 * shared(sitting) > shared(learner), directed=False)
    tries = np.bincount(group[problem[first]], minlength=count)
    total = np.bincount(group[problem[first]], time[first], minlength=count)
    mean_time = np.where(tries > 0, total / np.maximum(tries, 1), np.inf)
    rank = np.argsort(np.argsort(mean_time, kind="stable"))
    ranks: Ints = np.minimum(rank, np.count_nonzero(tries))[group]
    return ranks


def untimed_exams(ledger: Ledger[Fact]) -> dict[str, int]:
    """Numbers, from 0, the exams that tables without times hold, and gives each of their items its exam's number.

    A table in which the same learners answer other questions is the next exam. One of other learners is another form.
    """
    if len({fact.table for fact in ledger.facts if type(fact) is Answered}) < 2:
        return {}
    if not ledger.take(np.isnan(ledger.time)).of_kind(Answered).any():
        return {}
    answered = ledger.only(Answered)
    timed = {fact.item for fact in answered.take(~np.isnan(answered.time)).pruned().facts}
    exam_of: dict[str, int] = {}
    sat: list[set[int]] = []  # Each exam's learners.
    for _, rows in by_table(answered):
        if not (items := {fact.item for fact in rows.facts} - timed):
            continue
        learners = set(np.unique(rows.account).tolist())
        repeated = (exam_of[item] for item in items & exam_of.keys())
        exam = min(repeated, default=len(sat) - (bool(sat) and sat[-1].isdisjoint(learners)))
        if exam == len(sat):
            sat.append(set())
        sat[exam] |= learners
        exam_of = dict.fromkeys(items, exam) | exam_of
    return exam_of
