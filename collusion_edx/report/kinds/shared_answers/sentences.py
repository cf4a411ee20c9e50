"""What can be said of one pair, for and against. The sentences never conclude guilt.

In a member's copy a link has an `outline` instead of counts, and the sentences speak to that member. `other` is the
name under which they know the second of the pair.
"""

from collections.abc import Sequence

from collusion_edx.analysis.detectors.shared_answers.evidence import (
    FEW_ERRORS,
    Likeness,
    Link,
    LinkOutline,
    MatchCounts,
    PairInExam,
    SharedAnswers,
    Sign,
    counting,
    showing,
)
from collusion_edx.analysis.findings import Amount
from collusion_edx.report.formats import _, apart, cut_apart, filled, listed, ngettext
from collusion_edx.report.kinds.presenter import SMALL_CLASS, Doubt

from . import traces

# These only choose what is printed.
EXAMS_BY_NAME = 3
LONGEST_TITLE = 60
CLOSE, VERY_CLOSE = 0.1, 0.01  # Shares of the class's pairs.
LARGE_GROUP = 5


def unproven(likeness: Likeness) -> tuple[str, str]:
    """The heading and the reason, for a pair whose match is not strong enough for a case."""
    cannot_tell = _("Cannot tell")
    return {
        Likeness.CHANCE: (
            _("Within chance"),
            _(
                "In a class of this size, two learners who work alone can be this alike. "
                "That does not prove that nothing was shared, because a few shared answers leave no trace."
            ),
        ),
        Likeness.SLIGHT: (
            _("A slight match"),
            _(
                "The answers are unusually alike, but not enough for a case. Studying together can do that, "
                "and now and then so can chance."
            ),
        ),
        Likeness.OUTSIDE_CAUSE: (
            _("A common source could explain it"),
            _(
                "The answers are more alike than chance explains, but two strangers with the same notes, tutor, "
                "chatbot or habit can be just as alike. That is no evidence of working together."
            ),
        ),
        Likeness.TEAMMATES: (
            _("Allowed teammates"),
            _("The course's settings allow this pair to work together, so their matching answers are no evidence."),
        ),
        Likeness.CLASS_TOO_SMALL: (
            cannot_tell,
            _("Too few learners have answered to show which answers are common and which are rare."),
        ),
        Likeness.TOO_FEW_ANSWERS: (cannot_tell, _("At least one of the two gave too few answers to be checked.")),
        Likeness.TOO_FEW_SHARED: (cannot_tell, _("The two answered too few of the same questions.")),
        Likeness.TOO_FEW_ERRORS: (
            cannot_tell,
            _("The two were wrong so seldom that even identical answers could be chance."),
        ),
    }[likeness]


def in_step(link: Link) -> list[PairInExam]:
    """The exams in which a pair's match shows and they kept step. Only these speak of working together."""
    return (
        [part for part in counting(link) if part.kept_pace] if link.steps and link.likeness is Likeness.LINKED else []
    )


def claim(finding: SharedAnswers) -> str:
    """What the finding shows. A few strangers who follow one chatbot cannot be told from learners who copy."""
    if any(map(traces.has_direction, finding.links)):
        return _("Some answers that one learner gave were worked out from the figures that another was given.")
    stepping = [bool(in_step(link)) for link in finding.links if link.likeness is Likeness.LINKED]
    if all(stepping):
        return _("The answers point to one source, and their timing points to working together during the exam.")
    words = _(
        "The answers point to one source. That may be one of these learners, or something outside that only they "
        "used, such as the same notes, tutor or chatbot."
    )
    return f"{words} {_('For some pairs, the timing also points to working together.')}" if any(stepping) else words


def where(finding: SharedAnswers, link: Link, parts: Sequence[PairInExam]) -> str:
    """Some of a pair's exams, to follow "in"."""
    if len(parts) <= EXAMS_BY_NAME:
        titles = cut_apart([exam.exam.title for exam in finding.exams], LONGEST_TITLE)
        return listed([titles[part.exam] for part in parts])
    words = _("all %(total)s exams") if len(parts) == len(link.exams) else _("%(count)s of %(total)s exams")
    return filled(words, count=len(parts), total=len(link.exams))


def attempts(link: Link, a: str, b: str, reader: int | None) -> str:
    """Which attempts were compared, unless they are the first."""
    if link.last_of is None:
        return ""
    first, last = (b, a) if link.last_of == link.a else (a, b)
    if reader is None:
        words = _("The first attempts of %(first)s are compared here with the last attempts of %(last)s.")
    elif reader == link.last_of:
        words = _("Your last attempts are compared here with the first attempts of %(first)s.")
    else:
        words = _("Your first attempts are compared here with the last attempts of %(last)s.")
    return filled(words, first=first, last=last)


def agreement(finding: SharedAnswers, link: Link, a: str, b: str) -> list[str]:
    """What the two have in common, and how much of that chance would explain."""
    if not (counts := link.counts):
        return []
    if not counts.shared:
        return [_("%(a)s and %(b)s have no question in common.", a=a, b=b)]
    if finding.marks_only:
        same = _("%(a)s and %(b)s had the same mark on %(same)s of the %(shared)s questions that both answered.")
        wrong = ngettext(
            "Both were wrong on %(count)s question.", "Both were wrong on %(count)s questions.", counts.same_wrong
        )
    elif finding.randomised:
        same = _("%(a)s and %(b)s match on %(same)s of the %(shared)s questions that both answered.")
        wrong = ngettext(
            "They made the same mistake on %(count)s question.",
            "They made the same mistake on %(count)s questions.",
            counts.same_wrong,
        )
    else:
        same = _("%(a)s and %(b)s gave the same answer to %(same)s of the %(shared)s questions that both answered.")
        wrong = ngettext(
            "They gave the same wrong answer to %(count)s question.",
            "They gave the same wrong answer to %(count)s questions.",
            counts.same_wrong,
        )
    if (expected := link.expected_errors) is not None:
        wrong += " " + (
            _("If they had answered independently, the expected number would be less than 1.")
            if expected < 1
            else _("If they had answered independently, the expected number would be about %(count)s.", count=expected)
        )
    return [filled(same, a=a, b=b, same=counts.same, shared=counts.shared), *([] if link.only_traces else [wrong])]


def reasons(finding: SharedAnswers, link: Link) -> list[str]:
    """What else points to one source. Nothing comes from an exam that shows no sign of the match."""
    if link.likeness is not Likeness.LINKED:
        return []
    found = _exams(finding, link)
    if not link.only_traces and (rare := sum(part.counts.rare for part in counting(link) if part.counts)):
        found.append(
            ngettext(
                "In the exams that show the match, they share %(count)s rare mistake. "
                "Fewer than 1 in 10 classmates made it.",
                "In the exams that show the match, they share %(count)s rare mistakes. "
                "Fewer than 1 in 10 classmates made each of them.",
                rare,
            )
        )
    return [*found, *_timing(finding, link)]


def _exams(finding: SharedAnswers, link: Link) -> list[str]:
    if not (parts := showing(link)):
        return []
    exams = where(finding, link, parts)
    if parts[0].sign is Sign.SLIGHT:
        return [_("No single exam shows the match clearly, but weak signs add up in %(exams)s.", exams=exams)]
    sentence = _("The match is clear in %(exams)s.", exams=exams)
    counts = [part.counts for part in parts if part.counts]
    if counts and len(parts) < len(link.exams):
        same, shared = sum(one.same for one in counts), sum(one.shared for one in counts)
        sentence += " " + _("There they match on %(same)s of %(shared)s questions.", same=same, shared=shared)
    return [sentence]


def _timing(finding: SharedAnswers, link: Link) -> list[str]:
    found, stepping = [], in_step(link)
    if stepping and (steps := link.steps):
        words = (
            _("In %(exams)s you two moved from question to question in step, and typically answered %(time)s apart.")
            if link.outline
            else _("In %(exams)s they moved from question to question in step, and typically answered %(time)s apart.")
        )
        sentences = [filled(words, exams=where(finding, link, stepping), time=_gaps(finding, stepping))]
        if len(stepping) == sum(part.kept_pace for part in link.exams):  # Else it counts other exams too.
            words = _(
                "The move to the next question came together %(together)s times out of %(moves)s. For two learners "
                "who each keep their own pace, that would happen about %(expected)s times out of %(moves)s."
            )
            sentences.append(filled(words, together=steps.together, moves=steps.moves, expected=steps.expected))
        found.append(" ".join([*sentences, _("Studying together before the exam does not explain that.")]))
    if close := [part for part in counting(link) if part not in stepping and _within(part, VERY_CLOSE)]:
        words = _(
            "In %(exams)s the answers were typically %(time)s apart, which is closer in time than for 99 in 100 pairs "
            "of learners. Friends who start together can be this close too."
        )
        found.append(filled(words, exams=where(finding, link, close), time=_gaps(finding, close)))
    return found


def _gaps(finding: SharedAnswers, parts: Sequence[PairInExam]) -> str:
    gaps = sorted((part.gap or 0, finding.exams[part.exam].clock) for part in parts)
    least, most = apart(*gaps[0]), apart(*gaps[-1])
    return least if least == most else _("%(least)s to %(most)s", least=least, most=most)


def _within(part: PairInExam, share: float) -> bool:
    return part.gap is not None and part.closer_pairs is not None and part.closer_pairs <= share


def doubts(finding: SharedAnswers, link: Link, other: str = "") -> list[Doubt]:
    """A member's copy has every one that staff see: in words, where a count would give away the other's mark."""
    found = _doubts_in_counts(finding, link.counts) if link.counts else []
    found += _doubts_in_words(finding, link.outline, other) if link.outline else []
    if link.only_traces:  # The others are about shared errors.
        found = [doubt for doubt in found if doubt.kind == "different_answers"]
    if without := [part for part in link.exams if part.sign is Sign.NONE]:
        words = _("There is no sign of a match in %(exams)s.", exams=where(finding, link, without))
        found.append(Doubt("exams_without", words, len(without), len(link.exams)))
    timed = [part for part in link.exams if part.closer_pairs is not None]
    if far := [part for part in timed if not part.kept_pace and not _within(part, CLOSE)]:
        words = _("In %(exams)s the answers were not unusually close in time.", exams=where(finding, link, far))
        found.append(Doubt("apart_in_time", words, len(far), len(timed)))
    if link.exams and link.seconds_apart is None and all(part.gap is None for part in link.exams):
        words = _("The records have no times of day, so they cannot show whether anyone worked side by side.")
        found.append(Doubt("no_times", words))
    if link.company:
        words = ngettext(
            "At least %(count)s other learner made many of these mistakes too, perhaps from an outside source.",
            "At least %(count)s other learners made many of these mistakes too, perhaps from an outside source.",
            link.company,
        )
        found.append(Doubt("company", words, link.company))
    if link.only_traces or traces.has_direction(link):
        return [*found, traces.doubt(link)]
    if in_step(link):
        words = _("The records do not show who took from whom. A learner's screen can be seen without their knowing.")
        return [*found, Doubt("who_took", words)]
    words = _(
        "Studying together, or using the same notes, tutor or chatbot, can also lead to the same mistakes. "
        "The records cannot rule that out."
    )
    return [*found, Doubt("outside_source", words)]


def _doubts_in_counts(finding: SharedAnswers, counts: MatchCounts) -> list[Doubt]:
    errors = counts.same_wrong
    candidates = (
        (
            "different_answers",
            counts.shared - counts.same,
            counts.shared,
            _("They differ on %(count)s of the %(total)s questions that both answered."),
        ),
        (
            "few_errors",
            errors if errors <= FEW_ERRORS else 0,
            counts.shared,
            _("They made the same mistake on only %(count)s of %(total)s questions."),
        ),
        (
            "common_errors",
            0 if finding.marks_only else counts.commonest,
            errors,
            # Format 1 counted the members' own answers with the class's.
            _("In %(count)s of the %(total)s mistakes that they share, they gave the class's most common wrong answer.")
            if finding.was_format_1
            else _(
                "In %(count)s of the %(total)s mistakes that they share, "
                "they gave the wrong answer that is most common among their classmates."
            ),
        ),
        (
            "set_aside",
            counts.set_aside,
            errors,
            _(
                "An innocent cause, such as a habit, could explain %(count)s of the %(total)s mistakes that they "
                "share. The scan did not count those."
            ),
        ),
    )
    found = [
        Doubt(kind, filled(words, count=part, total=whole), part, whole)
        for kind, part, whole, words in candidates
        if part
    ]
    if counts.shared and not errors:
        words = _("They share no wrong answer, and good learners naturally give the same right answers.")
        found.append(Doubt("few_errors", words, 0, counts.shared))
    return found


def _doubts_in_words(finding: SharedAnswers, outline: LinkOutline, other: str) -> list[Doubt]:
    """The first is always there: its absence would say that the two have the same mark."""
    differences = {
        Amount.NONE: _("Every question that you and %(other)s answered differently, if there is any, speaks for you."),
        Amount.SOME: _("You and %(other)s answered several questions differently."),
        Amount.MANY: _("You and %(other)s answered many questions differently."),
    }
    commonest = {
        Amount.SOME: _("Some of the wrong answers that you share are also the most common ones in the class."),
        Amount.MANY: _("Many of the wrong answers that you share are also the most common ones in the class."),
    }
    set_aside = {
        Amount.SOME: _("An innocent cause, such as a habit, could explain some of the mistakes that you share."),
        Amount.MANY: _("An innocent cause, such as a habit, could explain many of the mistakes that you share."),
    }
    candidates = {
        "different_answers": differences[outline.differences],
        "few_errors": outline.few_errors and _("You and %(other)s share only a few mistakes, if any."),
        "common_errors": not finding.marks_only and commonest.get(outline.commonest),
        "set_aside": set_aside.get(outline.set_aside),
    }
    return [Doubt(kind, filled(words, other=other)) for kind, words in candidates.items() if words]


def group_doubts(finding: SharedAnswers) -> list[Doubt]:
    """Those that hold for every pair of the finding."""
    found = []
    if finding.judged is not None and finding.judged < SMALL_CLASS:
        words = _("With only %(count)s learners, it is hard to know how rare an answer is.", count=finding.judged)
        found.append(Doubt("small_class", words, finding.judged))
    if (size := len(finding.members)) >= LARGE_GROUP and len(finding.pairs()) == len(finding.links):
        words = _("When %(count)s learners answer alike, a shared tutor or study guide could explain it.", count=size)
        found.append(Doubt("large_group", words, size))
    return found
