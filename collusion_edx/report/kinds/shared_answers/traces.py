"""What is said of randomised problems, and of answers that lead from one learner to the other."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from django.utils import formats

from collusion_edx.analysis.detectors.shared_answers.evidence import Given, Link, SharedAnswers, Trace, TraceKind
from collusion_edx.report.formats import _, filled, ngettext
from collusion_edx.report.kinds.presenter import Doubt, Prompt


def variant(given: Given) -> str:
    """Which figures a learner had. Empty if everyone has the same."""
    if given.variant is None:
        return ""
    if given.key is None:
        return _("Variant %(seed)s, which nobody got right", seed=str(given.variant))
    return _("Variant %(seed)s, right answer %(key)s", seed=str(given.variant), key=given.key)


def factor(given: Given) -> str:
    if given.factor is None:
        return ""
    return _("%(factor)s times the right answer", factor=formats.number_format(f"{given.factor:.3g}"))


def has_direction(link: Link) -> bool:
    return any(trace.kind is TraceKind.OTHER_FIGURES for trace in link.traces)


def reasons(link: Link, names: Mapping[int, str]) -> Iterator[str]:
    """For staff. `names` are by member."""
    fitting = Counter(trace.typed_by for trace in link.traces if trace.kind is TraceKind.OTHER_FIGURES)
    for typist, count in fitting.most_common():
        yield ngettext(
            "In %(count)s problem, %(a)s gave an answer that is wrong for their own figures, but right for the figures "
            "that %(b)s was given. So that answer went from the problem of %(b)s to %(a)s.",
            "In %(count)s problems, %(a)s gave an answer that is wrong for their own figures, but right for the "
            "figures that %(b)s was given. So these answers went from the problems of %(b)s to %(a)s.",
            count,
            a=names[typist],
            b=names[link.other(typist)],
        )
    if link.next_best_fit is not None:
        yield _(
            "No other learner's figures fit more than %(count)s of those answers.",
            count=link.next_best_fit,
        )
    kinds = Counter(trace.kind for trace in link.traces)
    if count := kinds[TraceKind.SAME_NUMBER]:
        yield ngettext(
            "In %(count)s problem, the two typed the very same wrong number, although they had different figures.",
            "In %(count)s problems, the two typed the very same wrong number, although they had different figures.",
            count,
        )
    if count := kinds[TraceKind.SAME_DIGITS]:
        yield (
            ngettext(
                "In %(count)s problem, both typed a right answer with the same unusual last digits.",
                "In %(count)s problems, both typed a right answer with the same unusual last digits.",
                count,
            )
            + " "
            + _("At most 1 in 10 of the right answers there had those digits.")
        )


def reasons_for(reader: int, link: Link, other: str) -> list[str]:
    """For a member's copy, which has no counts."""
    words = {
        (TraceKind.OTHER_FIGURES, True): _(
            "Some of your answers are wrong for your own figures, but right for the figures that %(other)s was given."
        ),
        (TraceKind.OTHER_FIGURES, False): _(
            "Some answers of %(other)s are wrong for their own figures, but right for the figures that you were given."
        ),
        (TraceKind.SAME_NUMBER, False): _(
            "You and %(other)s typed the very same wrong number, although you had different figures."
        ),
        (TraceKind.SAME_DIGITS, False): _("You and %(other)s typed right answers with the same unusual last digits."),
    }
    shown = {(one.kind, one.kind is TraceKind.OTHER_FIGURES and one.typed_by == reader) for one in link.traces}
    return [filled(text, other=other) for about, text in words.items() if about in shown]


def doubt(link: Link) -> Doubt:
    if has_direction(link):
        words = _(
            "The records do not show whether the learner whose figures were used knew of it. "
            "A learner's screen or notes can be seen without their knowing."
        )
        return Doubt("source_unaware", words)
    words = _(
        "The records do not show who took from whom. Both may also have used one outside source, such as a worked "
        "example or a spreadsheet."
    )
    return Doubt("outside_source", words)


def meaning(trace: Trace, names: Mapping[int, str], other: int, reader: int | None) -> str:
    """What one answer shows, in a few words."""
    if trace.kind is TraceKind.SAME_NUMBER:
        return _("Typed by both, and wrong for both")
    if trace.kind is TraceKind.SAME_DIGITS:
        return _("Typed by both, with the same last digits")
    if reader == trace.typed_by:
        return _("Typed by you, and right for %(b)s", b=names[other])
    if reader == other:
        return _("Typed by %(a)s, and right for you", a=names[trace.typed_by])
    return _("Typed by %(a)s, and right for %(b)s", a=names[trace.typed_by], b=names[other])


class TraceRow(NamedTuple):
    trace: Trace
    exam: str
    question: str
    meaning: str
    keys: list[tuple[str, str]]  # Whose, and the right answer for their figures.


def rows(finding: SharedAnswers, link: Link, names: Mapping[int, str], reader: int | None) -> Iterator[TraceRow]:
    titles = _titles(finding)
    for trace in link.traces:
        if trace.key in titles:
            other = link.other(trace.typed_by)
            keys = ((trace.typed_by, trace.own_key), (other, trace.others_key))
            known = [(_("You") if member == reader else names[member], key) for member, key in sorted(keys) if key]
            yield TraceRow(trace, *titles[trace.key], meaning(trace, names, other, reader), known)


def prompts(finding: SharedAnswers, link: Link, member: int) -> Iterator[tuple[str, Prompt]]:
    """By question. What only the other typed is not this member's to explain."""
    why = {
        TraceKind.OTHER_FIGURES: _(
            "It is wrong for their own figures, and right for those of another learner in the case."
        ),
        TraceKind.SAME_NUMBER: _("Another learner in the case typed this wrong number too, from other figures."),
        TraceKind.SAME_DIGITS: _("Another learner in the case typed the same unusual last digits."),
    }
    titles = _titles(finding)
    for trace in link.traces:
        if trace.key in titles and (trace.typed_by == member or trace.kind is not TraceKind.OTHER_FIGURES):
            yield trace.key, Prompt(*titles[trace.key], trace.text, why[trace.kind])


def _titles(finding: SharedAnswers) -> dict[str, tuple[str, str]]:
    return {one.key: (exam.exam.title, one.title) for exam in finding.exams for one in exam.questions}
