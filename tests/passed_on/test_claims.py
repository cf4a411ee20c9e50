"""Every sentence and table of a case, recomputed from the raw answers. An unknown sentence fails."""

import os
import re
from dataclasses import replace

import numpy as np
import pytest

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.inputs import Moments
from collusion_edx.report.formats import duration

from .courses import Term, detect
from .test_page import shown, words

SECONDS = {"s": 1, "min": 60, "h": 3600}


class Raw:
    """One direction of a pair, worked out from the attempts with no part of the product."""

    def __init__(self, attempts, source, follower, window, members):
        rows = sorted(
            zip(attempts.time, attempts.learner, attempts.item, attempts.correct, strict=True), key=lambda r: r[0]
        )
        self.firsts = {(who, item): (time, right) for time, who, item, right in reversed(rows)}
        presses = attempts.show_answer
        presses = [*zip(presses.time, presses.learner, presses.subject, strict=True)]
        lessons = sorted([*presses, *(row[:3] for row in rows if row[3])], reverse=True)
        self.learnt = {item: time for time, who, item in lessons if who == source}
        self.asked = {
            item for time, who, item in presses if who == source and time < self.firsts.get((who, item), [np.inf])[0]
        }
        self.window, self.source, self.follower = window, source, follower
        self.classmates = {*range(len(attempts.learners))} - members
        self.waits, self.lags = self.waits_of(follower), self.lags_of(follower)
        self.alone = [item for item in self.items(follower) if not 0 <= self.waits.get(item, -1) <= 10 * window]
        self.exams = {item // 15 for item in self.lags}

    def items(self, who):
        return {item for one, item in self.firsts if one == who}

    def waits_of(self, who):
        return {item: self.firsts[who, item][0] - at for item, at in self.learnt.items() if (who, item) in self.firsts}

    def lags_of(self, who):
        return {item: wait for item, wait in self.waits_of(who).items() if 0 < wait <= self.window}

    def usual(self, items):
        return round(
            sum(np.mean([right for (_, at), (_, right) in self.firsts.items() if at == item]) for item in items)
        )

    def right(self, who, items):
        return sum(self.firsts[who, item][1] for item in items)

    def closest_in(self, exam):
        def closeness(who):
            return sum(1 - lag / (2 * self.window) for item, lag in self.lags_of(who).items() if item // 15 == exam)

        return all(closeness(who) < closeness(self.follower) - 1e-3 for who in self.classmates)

    def guesses(self):
        """By item: whether the first attempt was right, or None where Show Answer came first."""
        return {item: self.firsts[self.source, item][1] for item in self.items(self.source)} | dict.fromkeys(self.asked)

    def sentences(self, source, follower, guessing):
        """Those that must be on the page."""
        led, alone, questions = len(self.lags), len(self.alone), len(self.items(self.follower))
        typical = duration(np.median([*self.lags.values()]))
        right, right_alone = self.right(self.follower, self.lags), self.right(self.follower, self.alone)
        yield (
            f"On {led} of {questions} questions, {follower} answered soon after {source} had been marked right or had "
            f"pressed Show Answer. The wait was at most {duration(self.window)}, and typically {typical}."
        )
        average = "An average classmate got {} right.".format
        usual = self.usual(self.lags)
        yield f"{follower} got {right} of those {led} questions right at the first attempt. {average(usual)}"
        if right < led:
            yield f"{follower} was wrong on {led - right} of the {led} questions on which {source} could have helped."
        others, usual = f"{alone} other questions, where {source} had not just found the answer", self.usual(self.alone)
        got = f"got {right_alone} right at the first attempt. {average(usual)}"
        if alone < 5:
            yield f"Too few other questions show how {follower} does alone. They may simply know the subject."
        elif alone - right_alone <= (alone - usual) / 2:
            yield f"{follower} also did well on {others}, and {got}"
        else:
            yield f"On {others}, {follower} {got}"
        if tied := sum(wait == 0 for wait in self.waits.values()):
            yield (
                f"On {tied} of the {questions} questions, the recorded times are not exact enough to tell who came "
                "first. Those questions were not counted."
            )
        if guessing:
            guesses = self.guesses()
            yield (
                f"{source} got only {sum(filter(None, guesses.values()))} of {len(guesses)} questions right at the "
                f"first attempt, without Show Answer. {average(self.usual(guesses))} "
                "That looks like guessing in order to find the answer."
            )
        if closest := sum(map(self.closest_in, self.exams)):
            exams = "1 exam" if closest == 1 else f"{closest} exams"
            yield f"In {exams}, nobody outside this case answered as closely behind {source} as {follower} did."
        if rivalled := len(self.exams) - closest:
            exams = f"{rivalled} of these {len(self.exams)} exams"
            yield f"In {exams}, another classmate answered at least as closely behind {source}."


def only_when_stuck(term):
    term.second_account(where=term.choices[term.middling[-1]] != term.key)
    return term.attempts()


def with_an_error_and_a_close_friend(term):
    learner, _ = term.second_account(where=np.arange(75) % 5 > 0)
    term.choices[learner, 1] = (term.key[1] + 1) % 4
    term.times[term.ranked[5], :15] = term.times[learner, :15] - 5
    return term.attempts()


def taking_turns(term):
    term.taking_turns()
    return term.attempts()


def serving_three(term):
    learner, _ = term.second_account()
    for other in term.middling[:2]:
        term.trails(other, learner)
        term.is_right(other)
    return term.attempts()


def clock_in_minutes(term):
    term.second_account(ahead=40)
    return term.attempts(tick=60)


def pressing_before_answering(term):
    _, account = term.second_account()
    attempts, items = term.attempts(), np.arange(0, 75, 4, dtype=np.int32)
    presses = attempts.show_answer
    more = np.r_[presses.learner, [account] * len(items)], np.r_[presses.subject, items]
    return replace(attempts, show_answer=Moments(*more, np.r_[presses.time, term.times[account, items] - 1]))


def retries_alone(term):
    _, account = term.second_account()
    term.retrying[account], term.second[account] = True, term.key
    return replace(term.attempts(), show_answer=Moments())


# Each with what it is there for, so that it cannot pass by no longer bringing that about.
SHAPES = {
    only_when_stuck: "also did well",
    with_an_error_and_a_close_friend: "at least as closely",
    taking_turns: "Friends who work side by side",
    serving_three: "In 5 exams, nobody outside",
    clock_in_minutes: "not exact enough",
    pressing_before_answering: "Pressed Show Answer before answering",
    retries_alone: "Right at a later attempt",
}
GENERAL = "The problems' settings are not known|Friends who work side by side|The records cannot show messages|At least"


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES, int(os.environ.get("FIRST_SEED", "1")))))
def test_every_statement_is_true(seed, shape):
    attempts = shape(Term(81, seed))  # In a class of odd size, no average ends in a half, which could round either way.
    case = Case.of(detect(attempts).findings)
    page, row = shown(case), {one.username: row for row, one in enumerate(attempts.learners)}
    assert SHAPES[shape] in words(page)
    members, true = {row[one.username] for one in case.members}, []
    for follower, source, length, unit in re.findall(
        r"(\w+) answered soon after (\w+) had been [^.]+\. The wait was at most (\d+) (\w+)", words(page)
    ):
        raw = Raw(attempts, row[source], row[follower], int(length) * SECONDS[unit], members)
        true += raw.sentences(source, follower, shape is not taking_turns)
        table = page.find("h2", string=f"Every question: {follower} after {source}").parent
        waits = {line.th.text: line.select_one(".cx-led small").text for line in table.select("tr:has(.cx-led)")}
        assert waits == {attempts.items[item].title: f"{duration(lag)} later" for item, lag in raw.lags.items()}
    said = [words(item) for item in page.select(".cx-sides li")]
    assert sorted(sentence for sentence in said if not re.match(GENERAL, sentence)) == sorted(true)

    marks = [(line.th.contents[0], line.b and line.b.text == "✓") for line in page.select(".cx-guesses tbody tr")]
    guesses = [(attempts.items[item].title, right) for item, right in sorted(raw.guesses().items())]
    assert marks == ([] if shape is taking_turns else guesses)
