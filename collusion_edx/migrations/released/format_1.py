"""A case in the words of format 1."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from collusion_edx.report.formats import Person, duration

from .common import Plain, agreement, chance, counted, odds, strength


def finding(case: Plain, people: Sequence[Person]) -> Plain:
    doubts = [
        *map(_doubt, case["doubts"]),
        _(
            "Shared notes, a shared tutor or permitted teamwork can also produce shared errors. "
            "The data cannot rule these out."
        ),
    ]
    averages = _("Where no pair is named, counts, points and times are averages over the group's pairs.")
    return {
        "people": people,
        "strength": strength(case["once_in"]),
        "chance": chance(case["once_in"], min(case["member_once_in"])),
        "pairs": [
            {"against": _("What points to working together"), "reasons": list(_reasons(case, people)), "doubts": doubts}
        ],
        "table": {
            "title": _("Each member's own evidence"),
            "note": _("Nobody is in a case only for knowing someone who is. Weigh each member separately."),
            "head": (_("Learner"), _("By chance")),
            "rows": [(one.name, odds(own)) for one, own in zip(people, case["member_once_in"], strict=True)],
        },
        "notes": [
            *([averages] if len(people) > 2 else []),
            _(
                "A case shows that answers match more than chance explains. It does not show why, or who took from "
                "whom. The learners should be heard before any decision."
            ),
        ],
    }


def _reasons(case: Plain, people: Sequence[Person]) -> Iterator[str]:
    for link in case["links"][:1]:
        words = _("%(a)s and %(b)s gave the same answer to %(same)s of %(shared)s questions, %(wrong)s of them wrong.")
        yield agreement(words, people[link["a"]].name, people[link["b"]].name, link)
    exams = case["exams"]
    if rare := sum(_is_rare_error(question) for exam in exams for question in exam["questions"]):
        words = ngettext(
            "%(count)s shared error was made by fewer than 1 in 10 classmates.",
            "%(count)s shared errors were each made by fewer than 1 in 10 classmates.",
            rare,
        )
        yield counted(words, rare)
    if len(exams) > 1 and (holding := sum(exam["holds"] for exam in exams)):
        yield counted(_("The match shows in %(count)s of %(total)s exams."), holding, len(exams))
    timed = (exam for exam in exams if exam["closer_pairs"] is not None)
    if close := [exam["seconds_apart"] or 0 for exam in timed if exam["closer_pairs"] < 0.1]:
        words = _(
            "In %(count)s of %(total)s exams they submitted closer together than 9 in 10 pairs do: %(time)s apart "
            "on average."
        )
        yield counted(words, len(close), len(exams), time=duration(sum(close) / len(close)))


def _is_rare_error(question: Plain) -> bool:
    """Whether few classmates made the error that most members share."""
    errors = Counter(
        (given["text"], given["classmates"])
        for given in question["answers"]
        if given and given["correct"] is False and not given.get("set_aside")
    )
    return any(
        givers > 1 and others < 0.1 * question["classmates"] for (_text, others), givers in errors.most_common(1)
    )


def _doubt(doubt: Plain) -> str:
    if doubt["kind"] == "few_errors" and not doubt.get("count"):
        return _("They share no wrong answer, and able learners agree on right ones.")
    words = {
        "different_answers": _("They differ on %(count)s of the %(total)s questions that they share."),
        "exams_without": _("There is no sign of it in %(count)s of the %(total)s exams that they share."),
        "common_errors": _(
            "In %(count)s of their %(total)s shared errors, they gave the class's most common wrong answer."
        ),
        "few_errors": _("They share an error on only %(count)s of %(total)s questions."),
        "apart_in_time": _("In %(count)s of %(total)s exams, they did not submit unusually close together."),
        "no_times": _("No submission times are known, so nothing shows that they worked at the same time."),
        "set_aside": _(
            "An innocent pattern, such as repeating one option, fits %(count)s of their %(total)s matching answers. "
            "Those did not count."
        ),
        "small_class": _("With only %(count)s learners, it is hard to know how rare an answer is."),
        "large_group": _("In a group of %(count)s, a shared tutor or study guide could also explain it."),
    }[doubt["kind"]]
    return counted(words, doubt.get("count", 0), doubt.get("total", 0))
