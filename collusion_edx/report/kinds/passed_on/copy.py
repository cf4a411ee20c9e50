"""The same points as `sentences`, said to one of the two, and without the counts from which a mark would follow."""

from __future__ import annotations

from collections.abc import Iterator

from collusion_edx.analysis.detectors.passed_on.evidence import Alone, Handover
from collusion_edx.analysis.findings import Amount
from collusion_edx.report.formats import _, duration, filled
from collusion_edx.report.kinds.presenter import Doubt


def reasons(handover: Handover, reader: int, other: str) -> Iterator[str]:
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


def doubts(handover: Handover, reader: int, other: str) -> Iterator[Doubt]:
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
