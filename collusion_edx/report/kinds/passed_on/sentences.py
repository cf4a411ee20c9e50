"""What points to answers being passed on, and what speaks against it, for one direction of a pair."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from django.utils.translation import pgettext

from collusion_edx.analysis.detectors.passed_on.evidence import Exchange, Handover, LearntBy, Showing
from collusion_edx.report.formats import _, duration, filled, ngettext, number
from collusion_edx.report.kinds.presenter import Doubt

HARDEST = 5
# Fewer questions than this say nothing of how a learner does alone.
LEAST_ALONE = 5


def reasons(handover: Handover, source: str, follower: str) -> Iterator[str]:
    names = {"source": source, "follower": follower}
    yield _(
        "On %(followed)s of %(questions)s questions, %(follower)s first answered within %(window)s after %(source)s "
        "was marked right or pressed Show Answer; typically %(typical)s after.",
        **names,
        followed=handover.followed,
        questions=handover.questions,
        window=duration(handover.window),
        typical=duration(handover.typical_seconds),
    )
    if handover.with_lead:
        yield _(
            "%(follower)s was right first time on %(right)s of those %(questions)s. The class averaged %(usual)s.",
            **names,
            **_counts(handover.with_lead),
        )
    else:
        yield (
            _(
                "On those questions, %(follower)s was right more often than is expected of a learner who works alone.",
                **names,
            )
        )
    if (alone := handover.without_lead) and alone.questions >= LEAST_ALONE and not _did_well(alone):
        yield _(
            "On %(questions)s other questions, whose answers %(source)s had not just learnt, %(follower)s was right "
            "first time on %(right)s. The class averaged %(usual)s.",
            **names,
            **_counts(alone),
        )
    if handover.guessing and handover.source_alone:
        yield _(
            "%(source)s was right first time, before any press of Show Answer, on %(right)s of %(questions)s "
            "questions. The class averaged %(usual)s. That looks like guessing to get at the answer.",
            **names,
            **_counts(handover.source_alone),
        )
    elif handover.guessing:
        yield _("The first attempts of %(source)s look like guesses made to get at the answer.", **names)
    if closest := sum(place.place == 1 for place in handover.places):
        yield ngettext(
            "In %(count)s exam, no classmate outside this case followed %(source)s as closely as %(follower)s did.",
            "In %(count)s exams, no classmate outside this case followed %(source)s as closely as %(follower)s did.",
            closest,
            **names,
        )


def doubts(handover: Handover, source: str, follower: str) -> Iterator[Doubt]:
    names = {"source": source, "follower": follower}

    def counted(kind: str, words: str, part: int, whole: int) -> Doubt:
        return Doubt(kind, filled(words, **names, part=part, whole=whole), part, whole)

    if (led := handover.with_lead) and led.right < led.questions:
        words = _(
            "%(follower)s was wrong on %(part)s of the %(whole)s questions on which %(source)s could have helped."
        )
        yield counted("wrong_with_lead", words, led.questions - led.right, led.questions)
    if (alone := handover.without_lead) and alone.questions < LEAST_ALONE:
        words = _("Too few other questions show how %(follower)s does alone. They may simply know the subject.")
        yield Doubt("nothing_alone", filled(words, **names), alone.questions, handover.questions)
    elif alone and _did_well(alone):
        words = _(
            "%(follower)s also did well on %(questions)s other questions, whose answers %(source)s had not just "
            "learnt: right first time on %(right)s, where the class averaged %(usual)s."
        )
        yield Doubt("strong_alone", filled(words, **names, **_counts(alone)), alone.right, alone.questions)
    if tied := sum(one.seconds == 0 for one in handover.exchanges):
        words = _(
            "On %(part)s of the %(whole)s questions, the clock is too coarse to tell who came first. "
            "Those count neither for %(follower)s nor against."
        )
        yield counted("same_time", words, tied, handover.questions)
    if rivalled := sum(place.place > 1 for place in handover.places):
        words = _("In %(part)s of these %(whole)s exams, a classmate followed %(source)s at least as closely.")
        yield counted("closer_classmates", words, rivalled, len(handover.places))


def pair_doubts(pair: Sequence[Handover]) -> Iterator[Doubt]:
    """Those that hold for both directions."""
    handover = pair[0]
    if not all(one.settings_known for one in pair):
        words = _(
            "The problems' settings are not known, so it is not certain that a verdict or an answer was shown. "
            "The platform also records a press of Show Answer that it refuses."
        )
        yield Doubt("settings_unknown", words)
    if count := handover.look_alikes:
        words = ngettext(
            "At least %(count)s other pair in this course follows about as closely, with no sign of help.",
            "At least %(count)s other pairs in this course follow about as closely, with no sign of help.",
            count,
        )
        yield Doubt("look_alikes", words, count)
    if not handover.guessing:
        yield Doubt(
            "side_by_side", _("Friends who work side by side can keep such a pace without passing anything on.")
        )
    words = _(
        "The records cannot show messages, or who used either account. "
        "A learner's screen can also be seen without their knowing."
    )
    yield Doubt("no_message", words)


def hardest(handover: Handover) -> list[Exchange]:
    """The questions followed and got right on which the class did worst."""
    right = [one for one in handover.exchanges if one.followed and one.reply.right]
    return sorted(right, key=lambda one: one.class_right)[:HARDEST]


def lesson_words(way: LearntBy | None) -> str:
    return {
        LearntBy.FIRST_ATTEMPT: pgettext("what one learner did", "Right first time"),
        LearntBy.RETRY: _("Right on a retry"),
        LearntBy.SHOW_ANSWER: _("Was shown the answer"),
        LearntBy.PRESSED: _("Pressed Show Answer"),
        None: _("Was right or pressed Show Answer"),
    }[way]


def lesson_counts(handover: Handover) -> list[tuple[str, str]]:
    """What the source did on the questions followed, commonest first."""
    ways = Counter(one.lesson.way for one in handover.exchanges if one.followed and one.lesson)
    return [(lesson_words(way), number(count)) for way, count in ways.most_common()]


def _did_well(showing: Showing) -> bool:
    """With at most half the class's errors."""
    return showing.questions - showing.right <= (showing.questions - showing.class_right) / 2


def _counts(showing: Showing) -> dict[str, float]:
    return {"questions": showing.questions, "right": showing.right, "usual": showing.class_right}
