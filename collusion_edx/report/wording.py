"""The analysis's codes and numbers as sentences, for pages, the terminal and JSON alike. They never conclude guilt."""

import math

from django.utils.translation import gettext_lazy, pgettext

from collusion_edx.analysis.findings import Reach, Remedy, Strength
from collusion_edx.analysis.published import METHODS, PATTERNS
from collusion_edx.analysis.results import MethodResult, RuleCounts
from collusion_edx.analysis.settings import Settings
from collusion_edx.errors import InputError

from .formats import _, filled, minutes, ngettext, number, rate
from .patterns import NAMES_CAUTION

CAUTION = gettext_lazy(
    "A case is a reason to look, and is not proof. The records do not show why the answers are alike, or who knew "
    "of it. Hear each learner before you decide anything."
)

# Measured, by `python -m benchmarks.mixed DATA --courses 1000 --seed 100000`.
MIXED_COURSES, MIXED_WITH_A_CASE = 1000, 1


def refusal(error: InputError) -> str:
    """In the reader's language, whatever that of the process that raised it."""
    return error.worded(_, number)


def strength(value: Strength) -> str:
    return {
        Strength.CHANCE: _("Within chance"),
        Strength.STRONG: _("Strong"),
        Strength.VERY_STRONG: _("Very strong"),
        Strength.OVERWHELMING: _("Overwhelming"),
    }[value]


def status(value: str) -> str:
    return {
        "open": pgettext("case status", "Open"),
        "dismissed": _("Dismissed"),
        "allowed": _("Allowed teamwork"),
        "referred": _("Referred"),
    }[value]


def _rounded_down(rarity: float) -> str:
    """One significant digit, rounded down so that "fewer than 1 in" stays true."""
    step = 10 ** int(math.log10(rarity))
    return number(rarity // step * step)


def chance(rarity: float) -> str:
    """The figure was measured to hold for learners who answer independently, so it is said of them alone."""
    if rarity < 2:
        return _("A match like this is common even where all learners answer independently.")
    return _(
        "If all learners answered independently, evidence this strong would appear in fewer than 1 in %(count)s "
        "courses like this one.",
        count=_rounded_down(rarity),
    )


def assumption() -> str:
    """It goes once beside any figures of `chance` or `once_in`."""
    return _(
        "This figure is not the chance that these learners are innocent. It does not cover learners who use the same "
        "notes, tutor or chatbot, because they do not answer independently."
    )


def by_chance() -> str:
    """What a list's figures of `once_in` mean."""
    return _("“By chance” says how rarely a case this strong would appear if all learners answered independently.")


def error_rate() -> str:
    return _(
        "The software was tried on %(courses)s test courses in which nobody cheated. They were built from the answers "
        "of real learners, with study partners, guessers and common habits added. It wrongly opened a case in "
        "%(wronged)s of them. Real courses can have causes that these tests lack.",
        courses=MIXED_COURSES,
        wronged=MIXED_WITH_A_CASE,
    )


def once_in(rarity: float) -> str:
    if rarity < 2:
        return _("common")
    return _("fewer than 1 in %(count)s courses", count=_rounded_down(rarity))


def in_ten(share: float) -> str:
    """To follow "would find"."""
    tenths = round(share * 10)
    if tenths == 0:
        return _("almost none of them")
    return _("nearly all of them") if tenths == 10 else _("about %(count)s in 10 of them", count=tenths)


def reach(value: Reach) -> str:
    return _(
        "If some learners here copied every answer, the scan would find %(all)s. "
        "If they copied just over half of their answers, it would find %(most)s, at least as a slight match.",
        all=in_ten(value.sharing_all),
        most=in_ten(value.sharing_most),
    )


def remedies(value: Reach) -> list[str]:
    texts = {
        Remedy.MORE_LEARNERS: _("More learners would help, because they show which answers are common."),
        Remedy.MORE_QUESTIONS: _("More graded questions would help, because the evidence grows with each exam."),
        Remedy.HARDER_QUESTIONS: _("Harder questions would help, because the same right answer says little."),
        Remedy.MORE_OVERLAP: _(
            "More questions in common would help, because learners are compared only on what both answered."
        ),
    }
    return [texts[remedy] for remedy in value.remedies]


def rule(counts: RuleCounts, settings: Settings) -> str:
    """What only the paper's fixed rule matches, and why that names nobody."""
    if not counts.timed:
        return _no_times()
    others = counts.outside_cases - counts.teammates
    sentences = [
        ngettext(
            "The fixed rule (over %(similarity)s of answers alike, under %(time)s apart) matches %(count)s learner.",
            "The fixed rule (over %(similarity)s of answers alike, under %(time)s apart) matches %(count)s learners.",
            counts.in_groups,
            similarity=rate(1 - settings.max_distance),
            time=minutes(settings.max_minutes),
        )
    ]
    if counts.in_groups and not counts.outside_cases:
        sentences.append(_("All of them are in cases."))
    if counts.teammates:
        sentences.append(
            ngettext(
                "%(count)s of them is matched with an allowed teammate.",
                "%(count)s of them are matched with allowed teammates.",
                counts.teammates,
            )
        )
    if others:
        sentences.append(
            ngettext(
                "%(count)s of them is in no case, and not matched with a teammate. "
                "The rule alone is no evidence: right answers are alike, and many submit near a deadline.",
                "%(count)s of them are in no case, and not matched with a teammate. "
                "The rule alone is no evidence: right answers are alike, and many submit near a deadline.",
                others,
            )
        )
    return " ".join(sentences)


def _no_times() -> str:
    return _("The fixed rule cannot be used in this course, because it needs the time of day of each submission.")


def method_title(name: str) -> str:
    return {
        "calibrated": _("Calibrated verdict"),
        "intersection": _("Fixed rule"),
        "spectral": _("Spectral clustering"),
        "gbt": _("GBT clustering"),
        "ddclone": "ddClone",
        "omega": _("Omega"),
        "m4": "M4",
        "patterns": _("Shared patterns"),
    }.get(name, name)


def method_about(name: str) -> str:
    """Who published a method, and what it does."""
    return {
        "intersection": _(
            "Jaramillo-Morillo and others published this rule in 2020. It matches two learners if nearly all their "
            "final answers are equal, and they submitted within minutes of each other."
        ),
        "spectral": _(
            "Peng studied this method in 2024. It links each learner to the few whose answers are most like theirs, "
            "and cuts that network into groups."
        ),
        "gbt": _(
            "Van der Linden and Sotaridona published this test in 2006, and Peng made groups with it in 2024. It asks "
            "whether two learners are right and wrong on the same questions more often than their ability explains."
        ),
        "ddclone": _(
            "Peng brought this method to exams in 2024. It tries many ways to group learners who are right and wrong "
            "on the same questions, and keeps the likeliest."
        ),
        "omega": _(
            "Wollack published this test in 1997. It asks whether one learner chose another's answers more often than "
            "their own ability explains."
        ),
        "m4": _(
            "Maynes published this test in 2014. It counts a pair's equal right answers and equal wrong answers, and "
            "asks how rare the two counts are together."
        ),
    }.get(name, "")


def method_trust(name: str) -> str:
    """How often a method names honest learners. It goes above that method's names, wherever they appear."""
    if name == PATTERNS:
        return str(NAMES_CAUTION)
    trust = METHODS[name]
    measured = _(
        "It named someone in %(wronged)s of %(courses)s trial courses where nobody worked together: "
        "on average, %(named)s honest learners per course.",
        wronged=trust.wronged,
        courses=trust.courses,
        named=number(trust.named, 1 if trust.named >= 1 else 2),
    )
    nature = {
        "calibrated": _("It is held to the false-alarm rate, and only it opens cases."),
        "intersection": _("It takes no account of easy exams, second attempts or deadlines."),
        "spectral": _("It returns clusters whether or not anyone worked together."),
        "gbt": _("It mistakes strangers who guess alike for a group."),
        "ddclone": _("It has no limit on false alarms."),
        "omega": _("It rests on a normal approximation, which overstates the rarity of many shared errors."),
        "m4": _("It takes no account of habits that strangers share."),
    }
    return f"{nature.get(name, '')} {measured}".strip()


def method_statistics(result: MethodResult) -> list[str]:
    """The method's own figures that a reader needs in order to weigh its groups."""
    statistics = result.statistics
    sentences = []
    if "r_hat" in statistics:
        sentences.append(
            filled(
                _("The chains converged (R-hat %(value)s, limit 1.1).")
                if statistics["converged"]
                else _("The chains did not converge (R-hat %(value)s, limit 1.1). Do not rely on these groups."),
                value=number(statistics["r_hat"], 2),
            )
        )
    if statistics.get("timed") is False:
        sentences.append(_no_times())
    elif "in_both_sets" in statistics:
        sentences.append(
            _(
                "Learners close to another by answers: %(by_answers)s; by time: %(by_time)s; both: %(in_both_sets)s.",
                **statistics,
            )
        )
    return sentences
