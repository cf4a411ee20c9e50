"""The one way from a ledger to a course, for files and the database alike.

No step depends on how the facts were split among sources or on their order, except that the later of two tables has
the last word, that the earlier keeps its names for questions, and that rows without a time count in the order given.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from collusion_edx.analysis.arrays import (
    Bools,
    Ints,
    joint_codes,
    last_rows,
    latest_before,
    positions_equal,
    renumbered,
    stable_order,
)
from collusion_edx.analysis.inputs import (
    BLANK,
    Activity,
    Attempts,
    Exam,
    Grade,
    Item,
    Learner,
    Moments,
    Outline,
    UnreadWork,
)

from .answers import (
    with_fields_joined,
    without_anonymous_copies,
    without_empty_structures,
    without_starter_text,
    without_survey_marks,
)
from .duplicates import SAME_CLICK_SECONDS, each_click_once, latest_grades, without_copies
from .exams import Placement, exams_by_item, graded_exams, untimed_exams, with_guessed_exams
from .facts import Acted, Answered, AskedForAnswer, Fact, PartOf, Rescored, SatExam, Source, Unread, Wiped, is_written
from .identity import Directory, former_keys, identified, masquerades
from .keys import item_title, natural, split_item_key
from .ledger import Codes, Ledger
from .rescoring import rescored_marks
from .versions import marked_apart, named_apart, unversioned, with_real_variants

_PLACE_IN_PROBLEM = re.compile(r" \([\d.]+\)$")  # As `item_title` adds it.
_ROUNDING_SECONDS = 0.001  # Collectors cut an event's time to milliseconds.


@dataclass(frozen=True)
class AssembledCourse:
    course_id: str
    attempts: Attempts
    notes: tuple[str, ...]  # One line each, beginning with the course's id.
    masquerades: int  # Clicks that were dropped because staff made them in a learner's name.
    former_keys: Mapping[str, str] = field(repr=False)  # To the keys that those learners have now.
    answered: Ledger[Answered] = field(repr=False)  # A row for each attempt, as the LMS holds it for that learner.
    others: Ledger[Fact] = field(repr=False)  # The remaining facts.

    @cached_property
    def activity(self) -> Activity:
        acted = self.others.only(Acted)
        acted = without_copies(acted, acted.fact, _ROUNDING_SECONDS)
        used, learner = renumbered(acted.account)
        target = Codes({"": 0}).of(fact.target for fact in acted.facts)[acted.fact]
        keys = tuple(acted.accounts[number].key for number in used.tolist())
        return Activity(keys, learner, acted.column("action", np.int8), target, acted.time)

    @cached_property
    def grades(self) -> dict[str, Grade]:
        """By learner key."""
        return {who.key: Grade(fact.percent, fact.passed) for who, fact, _ in latest_grades(self.others).rows()}


def assemble(
    course_id: str,
    ledger: Ledger[Fact],
    directory: Directory,
    *,
    staff: Collection[Learner] = (),
    outline: Mapping[str, Placement] | None = None,
    on_record: Collection[str] = (),
) -> AssembledCourse:
    """Raises InputError where the sources contradict each other beyond repair.

    `staff` are left out, also where their username comes with a learner's id. With an `outline`, so is practice.
    `on_record` has the keys of learners who are in a case.
    """
    notes: list[str] = []
    fake, known = masquerades(ledger, directory)
    dropped = ledger.take(fake).only(Answered)
    ledger = ledger.take(~fake)
    if staff:
        keys, names = {one.key for one in staff}, {one.username for one in staff} - {""}
        is_learner = np.array([one.key not in keys and one.username not in names for one in ledger.accounts], bool)
        ledger, known = ledger.take(is_learner[ledger.account]), [one for one in known if one.username not in names]
    given = ledger.pruned()
    ledger = identified(given, sorted(known, key=lambda one: one.username), notes, on_record)
    former = former_keys(given, ledger)
    ledger = named_apart(ledger, notes)

    others = ledger.take(~ledger.of_kind(Answered)).with_used_facts()
    answered = each_click_once(without_anonymous_copies(ledger.only(Answered), notes))
    exam_of = exams_by_item(answered, others, _items(answered))
    graded = graded_exams(_items(answered), exam_of, outline or {})
    answered = without_empty_structures(answered.having(lambda fact: fact.item in graded))

    own, shared = rescored_marks(answered, others.only(Rescored))
    held, answered = _with_marks(answered, own), _with_marks(answered, shared)
    answered = with_fields_joined(answered, _problem_of(graded, others), notes)
    for correction in without_starter_text, marked_apart, with_real_variants, without_survey_marks:
        answered = correction(answered, notes)

    exams = {key: graded.get(key) or graded.get(unversioned(key)) for key in _items(answered.pruned())}
    attempts = attempts_of(course_id, answered, others, exams, outline or {}, untimed_exams(ledger))
    if guessed := sum(attempts.exams[item.exam].guessed for item in attempts.items):
        notes.append(
            f"the files do not say which exam holds {guessed:,} of {len(attempts.items):,} questions. "
            "As a fallback, those that learners answered in one sitting, or that have no times, count as one exam."
        )
    clicks = len(last_rows(joint_codes(dropped.account, dropped.time)))
    return AssembledCourse(course_id, attempts, tuple(f"{course_id}: {n}" for n in notes), clicks, former, held, others)


def _with_marks(answered: Ledger[Answered], correct: Ints) -> Ledger[Answered]:
    changed = np.flatnonzero(correct != answered.column("correct", np.int8))
    return answered.amended(changed, correct=correct[changed])


def _items(answered: Ledger[Answered]) -> set[str]:
    return {fact.item for fact in answered.facts}


def attempts_of(
    course_id: str,
    answered: Ledger[Answered],
    ledger: Ledger[Fact],
    exam_of: Mapping[str, Exam | None],
    outline: Mapping[str, Placement],
    untimed: Mapping[str, int],
) -> Attempts:
    """A row for each row of `answered`. `exam_of` lists its items, and `ledger` holds the other facts."""
    place = {problem: number for number, problem in enumerate(outline)}
    in_order = sorted(exam_of, key=lambda key: (place.get(split_item_key(key)[0], np.inf), natural(key)))
    exam_of = {key: exam_of[key] for key in in_order}
    numbers, problems, answers = {key: number for number, key in enumerate(exam_of)}, Codes[str](), Codes[str]()
    problem_of = problems.of(split_item_key(key)[0] for key in exam_of)
    used = answered.only(Answered)
    item = np.array([numbers[fact.item] for fact in used.facts], np.int32)[used.fact]
    answer = np.array([BLANK if fact.answer is None else answers[fact.answer] for fact in used.facts], np.int32)

    exams = with_guessed_exams(exam_of, answered, item, problem_of, untimed)
    order = {problem.exam.key: None for problem in outline.values() if problem.graded}
    position = {key: number for number, key in enumerate(order)}
    listed = sorted(set(exams), key=lambda one: (position.get(one.key, np.inf), one.guessed, natural(one.key)))
    exam_numbers = {exam.key: number for number, exam in enumerate(listed)}
    titles, labels = _wording(answered, numbers, outline)
    parts = _parts({key: titles[key] for key in numbers}, ledger, outline)

    written = {fact.item for fact in used.facts if is_written(fact)}

    shown = _show_answer(ledger.only(AskedForAnswer), problems, problem_of)
    starts = _moments(ledger.only(SatExam), "exam", exam_numbers)
    # Those who only watched or were graded would count towards the limit on a course's size.
    busy = np.zeros(len(ledger.accounts), bool)
    busy[answered.account] = busy[shown.learner] = True
    learner = np.cumsum(busy, dtype=np.int32) - 1
    started = busy[starts.learner]
    people = (ledger.accounts[number] for number in np.flatnonzero(busy).tolist())
    published = {key: outline[problem].settings for key in numbers if (problem := split_item_key(key)[0]) in outline}
    return Attempts(
        course_id=course_id,
        learners=tuple(one if one.username else Learner(one.key, one.key) for one in people),
        exams=tuple(listed),
        items=tuple(
            Item(key, titles[key], exam_numbers[exam.key], *parts.get(key, ("", "")), written=key in written)
            for key, exam in zip(numbers, exams, strict=True)
        ),
        answers=tuple(answers),
        labels=labels,
        learner=learner[answered.account],
        item=item,
        answer=answer[used.fact],
        correct=answered.column("correct", np.int8),
        time=answered.time,
        variant=answered.column("variant"),
        deleted=_deleted(answered, item, problem_of, _moments(ledger.only(Wiped), "problem", problems, 0)),
        first_lost=_first_lost(answered, item),
        show_answer=Moments(learner[shown.learner], shown.subject, shown.time),
        exam_starts=Moments(learner[starts.learner[started]], starts.subject[started], starts.time[started]),
        outline=Outline(tuple(order), published) if outline else None,
        unread=_unread(ledger.only(Unread), outline),
    )


def _unread(handed_in: Ledger[Unread], outline: Mapping[str, Placement]) -> dict[UnreadWork, int]:
    """Each learner's work on a problem counts once."""
    once = {(who.key, fact) for who, fact, _ in handed_in.rows()}
    counts = Counter(fact.work for _, fact in once if not (place := outline.get(fact.problem)) or place.graded)
    counts[UnreadWork.OTHER_BLOCKS] = sum(place.graded and not place.read for place in outline.values())
    return {work: counts[work] for work in UnreadWork if counts[work]}


def _wording(
    answered: Ledger[Answered], items: Mapping[str, int], outline: Mapping[str, Placement]
) -> tuple[dict[str, str], dict[tuple[str, str], str]]:
    """The latest title of each item, and the latest text that learners saw for each answer."""
    history = Source.LMS_HISTORY

    def wording(fact: Answered) -> tuple[str, str, bool, str | None, str]:
        # A blank, or the LMS's history, may have only the problem's name where others have the question's text.
        is_full = fact.answer is not None and fact.source != history
        return fact.item, fact.title, is_full, fact.shown and fact.answer, fact.shown

    said = [one for one in answered.by_last_use(wording) if one[0] in items]
    labels = {(item, answer): shown for item, _, _, answer, shown in said if answer}
    titles = {item: title for item, title, *_ in sorted(said, key=lambda one: one[2]) if title}
    inputs = Counter(split_item_key(key)[0] for key in items)
    for key in items.keys() - titles.keys():
        problem, input_id = split_item_key(key)
        titles[key] = item_title(outline[problem].title if problem in outline else "", input_id, inputs[problem]) or key
    return titles, labels


def _problem_of(items: Iterable[str], ledger: Ledger[Fact]) -> dict[str, str]:
    """The key of each item's problem. Where tables disagree, the later one counts."""
    stated = {fact.item: fact.problem for _, fact, _ in ledger.only(PartOf).rows()}
    return {key: stated.get(problem := split_item_key(key)[0], problem) for key in items}


def _parts(
    titles: Mapping[str, str], ledger: Ledger[Fact], outline: Mapping[str, Placement]
) -> dict[str, tuple[str, str]]:
    """The key and title of the problem, for each item that shares one with others. `titles` has the items in order."""
    problem_of = _problem_of(titles, ledger)
    sizes = Counter(problem_of.values())
    # Events that have a question's text lack the problem's name, so the first part's title may have to serve.
    names = {problem_of[key]: _PLACE_IN_PROBLEM.sub("", title) for key, title in reversed(list(titles.items()))}
    names |= {fact.problem: fact.title for fact in ledger.only(PartOf).facts}
    names |= {problem: place.title for problem, place in outline.items() if place.title}
    return {key: (problem, names[problem]) for key, problem in problem_of.items() if sizes[problem] > 1}


def _moments(
    ledger: Ledger[Fact], field: str, numbers: Mapping[str, int], seconds: float = SAME_CLICK_SECONDS
) -> Moments:
    """The rows whose `field` has a number, without copies within `seconds`. `learner` is the account."""
    by_fact = np.array([numbers.get(getattr(fact, field), -1) for fact in ledger.facts], np.int32)
    ledger = ledger.take((by_fact[ledger.fact] >= 0) & ~np.isnan(ledger.time))
    ledger = without_copies(ledger, by_fact[ledger.fact], seconds)
    return Moments(ledger.account, by_fact[ledger.fact], ledger.time)


def _show_answer(asked: Ledger[AskedForAnswer], problems: Mapping[str, int], problem_of: Ints) -> Moments:
    """One press shows the answers to all of a problem's items."""
    presses = _moments(asked, "problem", problems)
    items = stable_order(problem_of)
    press, at = positions_equal(problem_of[items], presses.subject)
    return Moments(presses.learner[press], items[at], presses.time[press])


def _deleted(answered: Ledger[Answered], item: Ints, problem_of: Ints, wipes: Moments) -> Bools:
    deleted = np.zeros(len(answered), bool)
    if len(wipes.time):
        rows = np.flatnonzero(np.isin(answered.account, wipes.learner) & ~np.isnan(answered.time))
        cell = joint_codes(np.r_[wipes.learner, answered.account[rows]], np.r_[wipes.subject, problem_of[item[rows]]])
        wiped, tried = np.split(cell, [len(wipes.time)])
        deleted[rows] = latest_before(wiped, -wipes.time, tried, -answered.time[rows]) >= 0
    return deleted


def _first_lost(answered: Ledger[Answered], item: Ints) -> Bools:
    """Where recording began, or a log starts, between two attempts at an item."""
    retry = answered.where(lambda fact: fact.retry or fact.attempt > 1)
    if not retry.any():
        return retry
    cell = joint_codes(answered.account, item)
    rows = np.flatnonzero((np.bincount(cell, retry) > 0)[cell])
    rows = rows[np.lexsort((retry[rows], answered.time[rows]))[::-1]]
    group = renumbered(cell[rows])[1]
    lost = np.zeros(len(answered), bool)
    lost[rows] = retry[rows[last_rows(group)]][group]
    return lost
