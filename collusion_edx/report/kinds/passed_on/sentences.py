"""What points to answers being passed on, and what speaks against it, for one direction of a pair."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from django.utils.translation import pgettext

from collusion_edx.analysis.detectors.passed_on.evidence import Alone, Handover, LearntBy, Showing
from collusion_edx.report.formats import _, duration, filled, ngettext, number
from collusion_edx.report.kinds.presenter import Doubt


def reasons(handover: Handover, source: str, follower: str) -> Iterator[str]:
    names = {"source": source, "follower": follower}
    yield _(
        "On %(followed)s of %(questions)s questions, %(follower)s answered soon after %(source)s had been marked right "
        "or had pressed Show Answer. The wait was at most %(window)s, and typically %(typical)s.",
        **names,
        followed=handover.followed,
        questions=handover.questions,
        window=duration(handover.window),
        typical=duration(handover.typical_seconds),
    )
    if handover.with_lead:
        words = _(
            "%(follower)s got %(right)s of those %(questions)s questions right at the first attempt. "
            "An average classmate got %(usual)s right."
        )
        yield filled(words, **names, **_counts(handover.with_lead))
    else:
        yield _(
            "On those questions, %(follower)s was right more often than is expected of someone who works alone.",
            **names,
        )
    if handover.without_lead and handover.alone is Alone.USUAL:
        words = _(
            "On %(questions)s other questions, where %(source)s had not just found the answer, %(follower)s got "
            "%(right)s right at the first attempt. An average classmate got %(usual)s right."
        )
        yield filled(words, **names, **_counts(handover.without_lead))
    if handover.guessing and handover.source_alone:
        words = _(
            "%(source)s got only %(right)s of %(questions)s questions right at the first attempt, without Show Answer. "
            "An average classmate got %(usual)s right. That looks like guessing in order to find the answer."
        )
        yield filled(words, **names, **_counts(handover.source_alone))
    elif handover.guessing:
        yield _("The first attempts of %(source)s look like guesses, made in order to find the answer.", **names)
    if closest := sum(place.place == 1 for place in handover.places):
        yield ngettext(
            "In %(count)s exam, nobody outside this case answered as closely behind %(source)s as %(follower)s did.",
            "In %(count)s exams, nobody outside this case answered as closely behind %(source)s as %(follower)s did.",
            closest,
            **names,
        )


def doubts(handover: Handover, source: str, follower: str) -> Iterator[Doubt]:
    """`copy.py` says each of these to a member."""
    names = {"source": source, "follower": follower}

    def counted(kind: str, words: str, part: int, whole: int) -> Doubt:
        return Doubt(kind, filled(words, **names, part=part, whole=whole), part, whole)

    if (led := handover.with_lead) and led.right < led.questions:
        words = _(
            "%(follower)s was wrong on %(part)s of the %(whole)s questions on which %(source)s could have helped."
        )
        yield counted("wrong_with_lead", words, led.questions - led.right, led.questions)
    if (alone := handover.without_lead) and handover.alone is Alone.TOO_FEW:
        words = _("Too few other questions show how %(follower)s does alone. They may simply know the subject.")
        yield counted("nothing_alone", words, alone.questions, handover.questions)
    elif alone and handover.alone is Alone.WELL:
        words = _(
            "%(follower)s also did well on %(questions)s other questions, where %(source)s had not just found the "
            "answer, and got %(right)s right at the first attempt. An average classmate got %(usual)s right."
        )
        yield Doubt("strong_alone", filled(words, **names, **_counts(alone)), alone.right, alone.questions)
    if handover.ties:
        words = _(
            "On %(part)s of the %(whole)s questions, the recorded times are not exact enough to tell who came first. "
            "Those questions were not counted."
        )
        yield counted("same_time", words, handover.ties, handover.questions)
    if rivalled := sum(place.place > 1 for place in handover.places):
        words = _(
            "In %(part)s of these %(whole)s exams, another classmate answered at least as closely behind %(source)s."
        )
        yield counted("closer_classmates", words, rivalled, len(handover.places))


def pair_doubts(pair: Sequence[Handover]) -> Iterator[Doubt]:
    """Those that hold for both directions. They read as well to a member."""
    handover = pair[0]
    if not all(one.settings_known for one in pair):
        words = _(
            "The problems' settings are not known, so it is not certain that anyone saw a result or an answer. "
            "The platform records a press of Show Answer even when it shows nothing."
        )
        yield Doubt("settings_unknown", words)
    if count := handover.look_alikes:
        words = ngettext(
            "At least %(count)s other pair in this course answered about as close together, with no sign of help.",
            "At least %(count)s other pairs in this course answered about as close together, with no sign of help.",
            count,
        )
        yield Doubt("look_alikes", words, count)
    if not handover.guessing:
        words = _("Friends who work side by side can answer this close together without passing anything on.")
        yield Doubt("side_by_side", words)
    words = _(
        "The records cannot show messages, or who used either account. "
        "A learner's screen can also be seen without their knowing."
    )
    yield Doubt("no_message", words)


def lesson_words(way: LearntBy | None) -> str:
    return {
        LearntBy.FIRST_ATTEMPT: pgettext("what one learner did", "Right at the first attempt"),
        LearntBy.RETRY: _("Right at a later attempt"),
        LearntBy.SHOW_ANSWER: _("Was shown the answer"),
        LearntBy.PRESSED: _("Pressed Show Answer"),
        None: _("Was right or pressed Show Answer"),
    }[way]


def lesson_counts(handover: Handover) -> list[tuple[str, str]]:
    """What the source did on the questions followed, commonest first."""
    ways = Counter(one.lesson.way for one in handover.exchanges if one.followed and one.lesson)
    return [(lesson_words(way), number(count)) for way, count in ways.most_common()]


def _counts(showing: Showing) -> dict[str, float]:
    return {"questions": showing.questions, "right": showing.right, "usual": showing.class_right}
