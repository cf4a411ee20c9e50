"""Answers passed on in the words of format 2."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import ngettext, pgettext

from collusion_edx.report.formats import MISSING, Person, duration, instant, number, percent

from .common import Plain, chance, counted, odds, rarity, strength


def finding(data: Plain, people: Sequence[Person], reader: int | None) -> Plain:
    pairs = defaultdict(list)
    for one in data["handovers"]:
        if reader in (None, one["source"], one["follower"]):
            hidden = ("source_alone",) if reader == one["follower"] else ("with_lead", "without_lead")
            names = {end: people[one[end]].name for end in ("source", "follower")}
            seen = one | {"names": names} | ({} if reader is None else dict.fromkeys(hidden))
            pairs[frozenset((one["source"], one["follower"]))].append(seen)
    every = [one for pair in pairs.values() for one in pair]
    once_in = rarity(max(one["score"] for one in every))
    assumption = (
        _(
            "That assumes that honest learners hardly ever keep pace, exam after exam, with an account that only "
            "guesses, unless others in the class do too."
        )
        if any(one["guessing"] for one in every)
        else _(
            "That assumes that an honest learner is no likelier to be right when a friend is just ahead, beyond the "
            "usual ups and downs from exam to exam."
        )
    )
    note = (
        _("This is a reason to look, not proof. Hear each learner, and ask them to explain some of the answers.")
        if reader is None
        else _(
            "This copy leaves out another learner's answers, and how many were right. Those who decide see them. "
            "It is a reason to look, not proof."
        )
    )
    return {
        "title": _("Answers passed on"),
        "people": people,
        "strength": strength(once_in),
        "chance": chance(once_in),
        "assumption": assumption + " " + _("It is not the chance that a learner is innocent."),
        "pairs": [
            {
                "names": len(pairs) > 1
                and _("%(a)s and %(b)s") % dict(zip("ab", pair[0]["names"].values(), strict=True)),
                "odds": odds(rarity(pair[0]["score"])),
                "against": _("What points to answers being passed on"),
                "reasons": [reason for one in pair for reason in _reasons(one)],
                "doubts": [*(doubt for one in pair for doubt in _doubts(one)), *_pair_doubts(pair)],
                "tables": [_examples(data, one, reader) for one in pair if reader is not None and one["exchanges"]],
            }
            for pair in pairs.values()
        ],
        "notes": [note],
    }


def _of(words: str, handover: Plain, showing: Plain) -> str:
    figures = {"questions": showing["questions"], "right": showing["right"], "usual": showing["class_right"]}
    return str(words % (handover["names"] | {name: number(figure) for name, figure in figures.items()}))


def _did_well(showing: Plain) -> bool:
    return bool(showing["questions"] - showing["right"] <= (showing["questions"] - showing["class_right"]) / 2)


def _reasons(one: Plain) -> Iterator[str]:
    names, alone = one["names"], one["without_lead"]
    yield _(
        "On %(followed)s of %(questions)s questions, %(follower)s first answered within %(window)s after %(source)s "
        "was marked right or pressed Show Answer; typically %(typical)s after."
    ) % {
        **names,
        "followed": number(one["followed"]),
        "questions": number(one["questions"]),
        "window": duration(one["window"]),
        "typical": duration(one["typical_seconds"]),
    }
    if one["with_lead"]:
        words = _(
            "%(follower)s was right first time on %(right)s of those %(questions)s. The class averaged %(usual)s."
        )
        yield _of(words, one, one["with_lead"])
    else:
        words = _(
            "On those questions, %(follower)s was right more often than is expected of a learner who works alone."
        )
        yield words % names
    if alone and alone["questions"] >= 5 and not _did_well(alone):
        words = _(
            "On the other %(questions)s questions, %(follower)s was right first time on %(right)s. "
            "The class averaged %(usual)s."
        )
        yield _of(words, one, alone)
    if one["guessing"] and one["source_alone"]:
        words = _(
            "%(source)s was right first time, before any press of Show Answer, on %(right)s of %(questions)s "
            "questions. The class averaged %(usual)s. That looks like guessing to get at the answer."
        )
        yield _of(words, one, one["source_alone"])
    elif one["guessing"]:
        yield _("The first attempts of %(source)s look like guesses made to get at the answer.") % names
    if closest := sum(place["place"] == 1 for place in one["places"]):
        words = ngettext(
            "In %(count)s exam, no classmate followed %(source)s as closely as %(follower)s did.",
            "In %(count)s exams, no classmate followed %(source)s as closely as %(follower)s did.",
            closest,
        )
        yield counted(words, closest, **names)


def _doubts(one: Plain) -> Iterator[str]:
    names, led, alone = one["names"], one["with_lead"], one["without_lead"]
    if led and led["right"] < led["questions"]:
        words = _(
            "%(follower)s was wrong on %(part)s of the %(whole)s questions on which %(source)s could have helped."
        )
        yield words % (names | {"part": number(led["questions"] - led["right"]), "whole": number(led["questions"])})
    if alone and alone["questions"] < 5:
        yield _("Too few other questions show how %(follower)s does alone. They may simply know the subject.") % names
    elif alone and _did_well(alone):
        words = _(
            "%(follower)s also did well on the other %(questions)s questions: right first time on %(right)s, "
            "where the class averaged %(usual)s."
        )
        yield _of(words, one, alone)
    if rivalled := sum(place["place"] > 1 for place in one["places"]):
        words = _("In %(part)s of these %(whole)s exams, a classmate followed %(source)s at least as closely.")
        yield words % (names | {"part": number(rivalled), "whole": number(len(one["places"]))})


def _pair_doubts(pair: Sequence[Plain]) -> Iterator[str]:
    if not all(one["settings_known"] for one in pair):
        yield _(
            "The problems' settings are not known, so it is not certain that a verdict or an answer was shown. "
            "The platform also records a press of Show Answer that it refuses."
        )
    if count := pair[0]["look_alikes"]:
        words = ngettext(
            "At least %(count)s other pair in this course follows about as closely, with no sign of help.",
            "At least %(count)s other pairs in this course follow about as closely, with no sign of help.",
            count,
        )
        yield counted(words, count)
    if not pair[0]["guessing"]:
        yield _("Friends who work side by side can keep such a pace without passing anything on.")
    yield _(
        "The records cannot show messages, or who used either account. "
        "A learner's screen can also be seen without their knowing."
    )


def _examples(data: Plain, handover: Plain, reader: int) -> Plain:
    """The table in a member's copy. It has nothing of how the other did."""
    ways = {
        "first_attempt": pgettext("what one learner did", "Right first time"),
        "retry": _("Right on a retry"),
        "show_answer": _("Was shown the answer"),
        "pressed": _("Pressed Show Answer"),
    }
    follows, shown = reader == handover["follower"], [one for one in handover["exchanges"] if one["followed"]]
    if follows:
        shown = sorted((one for one in shown if one["reply"]["right"]), key=lambda one: one["class_right"])
    rows = []
    for one in shown[:5]:
        lesson, reply = one["lesson"], one["reply"]
        source, when = (MISSING, ""), instant(reply["time"])
        if lesson:
            source = _("Was right or pressed Show Answer") if follows else ways[lesson["way"]], instant(lesson["time"])
            wait = reply["time"] - lesson["time"]
            when = _("%(time)s later") % {"time": duration(wait)} if wait else _("At the same time")
        answer = f"✓ {reply['text'] or ''}" if follows else pgettext("what one learner did", "Answered")
        question = one["title"], data["exams"][one["exam"]]["title"]
        rows.append((question, source, (answer, when), (percent(one["class_right"]),)))
    return {
        "title": _("Some of the questions: %(follower)s after %(source)s") % handover["names"],
        "head": (_("Question"), *handover["names"].values(), _("Class right first time")),
        "rows": rows,
    }
