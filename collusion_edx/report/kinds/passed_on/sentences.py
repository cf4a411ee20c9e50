"""What points to answers being passed on, and what speaks against it, for one direction of a pair."""

from collections import Counter
from collections.abc import Iterator, Sequence

from django.utils.translation import pgettext

from collusion_edx.analysis.detectors.passed_on.evidence import Alone, Handover, LearntBy, Showing
from collusion_edx.analysis.findings import Amount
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
    """`doubts_in_a_copy` says each of these to a member."""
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


def reasons_in_a_copy(handover: Handover, reader: int, other: str) -> Iterator[str]:
    """The same points, said to one of the two, and without the counts from which a mark would follow."""
    closest = any(place.place == 1 for place in handover.places)
    if reader == handover.follower:
        found = [
            _(
                "Again and again, you answered a question soon after %(other)s had been marked right on it or had "
                "pressed Show Answer. The wait was at most %(window)s, and typically %(typical)s."
            ),
            _("On those questions, you were right more often than is expected of someone who works alone."),
            handover.alone is Alone.USUAL and _("On your other questions, you did not do far better than the class."),
            handover.guessing
            and _("The first attempts of %(other)s look like guesses, made in order to find the answer."),
            closest
            and _("In at least one exam, nobody outside this case answered as closely behind %(other)s as you did."),
        ]
    else:
        found = [
            _(
                "Again and again, %(other)s answered a question soon after you had been marked right on it or had "
                "pressed Show Answer. The wait was at most %(window)s, and typically %(typical)s."
            ),
            _("On those questions, %(other)s was right more often than is expected of someone who works alone."),
            handover.guessing and _("Your first attempts look like guesses, made in order to find the answer."),
            closest
            and _("In at least one exam, nobody outside this case answered as closely behind you as %(other)s did."),
        ]
    window, typical = duration(handover.window), duration(handover.typical_seconds)
    return (filled(words, other=other, window=window, typical=typical) for words in found if words)


def doubts_in_a_copy(handover: Handover, reader: int, other: str) -> Iterator[Doubt]:
    """The first is always there: its absence would say that the follower was right every time."""
    if reader == handover.follower:
        wrong = {
            Amount.NONE: _("Every one of those questions that you got wrong, if there is any, speaks for you."),
            Amount.SOME: _("You got several of those questions wrong, although %(other)s could have helped."),
            Amount.MANY: _("You got many of those questions wrong, although %(other)s could have helped."),
        }
        too_few = _("Too few other questions show how you do alone. You may simply know the subject.")
        well = _("You also did well on questions where %(other)s had not just found the answer.")
        rivals = _("In at least one exam, another classmate answered at least as closely behind %(other)s.")
    else:
        wrong = {
            Amount.NONE: _("Every one of those questions that %(other)s got wrong, if there is any, speaks for you."),
            Amount.SOME: _("%(other)s got several of those questions wrong, although you could have helped."),
            Amount.MANY: _("%(other)s got many of those questions wrong, although you could have helped."),
        }
        too_few = _("Too few other questions show how %(other)s does alone. They may simply know the subject.")
        well = _("%(other)s also did well on questions where you had not just found the answer.")
        rivals = _("In at least one exam, another classmate answered at least as closely behind you.")
    outline = handover.outline
    found = {
        "wrong_with_lead": wrong[outline.wrong_with_lead if outline else Amount.NONE],
        "nothing_alone": handover.alone is Alone.TOO_FEW and too_few,
        "strong_alone": handover.alone is Alone.WELL and well,
        "same_time": bool(outline and outline.ties)
        and _(
            "On some questions, the recorded times are not exact enough to tell who came first. Those were not counted."
        ),
        "closer_classmates": any(place.place > 1 for place in handover.places) and rivals,
    }
    return (Doubt(kind, filled(words, other=other)) for kind, words in found.items() if words)
