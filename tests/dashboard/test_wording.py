import re

import pytest
from django.utils import translation
from msgspec.structs import replace

from collusion_edx import api
from collusion_edx.analysis.findings import CaseKind, Reach, Remedy, Strength, Unjudged
from collusion_edx.analysis.published import METHODS
from collusion_edx.analysis.results import MethodResult, RuleCounts
from collusion_edx.analysis.settings import Settings
from collusion_edx.errors import InputError
from collusion_edx.report import formats, headline, wording
from collusion_edx.report.figures import tag, ticks
from collusion_edx.report.formats import letter
from collusion_edx.report.kinds import KINDS
from collusion_edx.report.tables import csv_lines
from tests.methods.courses import scan_of


@pytest.mark.parametrize(
    ("function", "value", "written"),
    [
        (formats.percent, 0.9996, "99.9%"),
        (formats.percent, 1, "100%"),
        (formats.percent, 0.0004, "<0.1%"),
        (formats.percent, 0.004, "0.4%"),
        (formats.rate, 0.00005, "0.005%"),
        (formats.duration, 11.2, "11 s"),
        (formats.duration, 59.7, "1 min"),
        (formats.duration, 3599, "1 h"),
        (formats.duration, 400_000, "5 days"),
        (formats.duration, None, formats.MISSING),
        (formats.moment, 1e9, "9 Sep 2001, 01:46 UTC"),
        (wording.once_in, 1999, "fewer than 1 in 1,000 courses"),
        (wording.once_in, 1e6, "fewer than 1 in 1,000,000 courses"),
        (wording.once_in, 1, "common"),
        (formats.listed, ["Exam 1", "Final"], "Exam 1 and Final"),
        (formats.listed, ["Heat and light", "Final"], "“Heat and light” and “Final”"),
        (letter, 25, "Z"),
        (letter, 27, "AB"),
    ],
)
def test_how_values_are_written(function, value, written):
    assert function(value) == written


@pytest.mark.parametrize("language", ["en", "es"])
def test_every_code_has_a_sentence_of_its_own(language):
    remedies = set(Remedy) - {Remedy.TIMES, Remedy.FEEDBACK, Remedy.SAME_FIGURES}  # Those are for answers passed on.
    result = scan_of([[0, 1], [1, 0]]).result(figures=False)
    with translation.override(language):
        sentences = [
            *map(wording.strength, Strength),
            *map(wording.status, api.Status),
            *(KINDS[CaseKind.SHARED_ANSWERS].reach_words(Reach(0.9, 0.5, True, (one,))) for one in remedies),
            *headline.left_out(replace(result, verdict=replace(result.verdict, unjudged=dict.fromkeys(Unjudged, 2)))),
            *map(wording.method_trust, METHODS),
        ]
    assert len(set(sentences)) == sum(map(len, (Strength, api.Status, remedies, Unjudged, METHODS)))


def test_what_only_the_fixed_rule_matches_is_a_count_with_a_reason():
    sentence = wording.rule(RuleCounts(150, 80, 150, 80, 40, outside_cases=33, teammates=2), Settings())
    assert "over 90% of answers alike, under 5 min apart) matches 40 learners" in sentence
    assert "2 of them are matched with allowed teammates. 31 of them are in no case" in sentence


def test_the_fixed_rules_limits_are_not_rounded():
    counts = RuleCounts(150, 0, 0, 0, 0, outside_cases=0, teammates=0)
    assert "over 92.5% of answers alike, under 2.5 min apart" in wording.rule(
        counts, Settings(max_distance=0.075, max_minutes=2.5)
    )


def test_a_stored_refusal_is_worded_for_each_reader():
    stored = InputError("Case %(number)s", number=12_000).stored()
    assert str(InputError.restored(stored)) == "Case 12,000"
    with translation.override("es"):
        assert re.fullmatch(r"Caso 12[.\s]000", wording.refusal(InputError.restored(stored)))
    assert str(InputError.restored("100% of an older message")) == "100% of an older message"


def test_chains_that_did_not_converge_are_reported():
    [sentence] = wording.method_statistics(MethodResult("ddclone", (), {"r_hat": 1.42, "converged": False}))
    assert "did not converge (R-hat 1.42" in sentence


@pytest.mark.parametrize(
    ("seconds", "clock", "written"),
    [(0, 1, "0 s"), (0, 60, "under 1 min"), (120, 60, "2 min"), (0, 86400, formats.MISSING)],
)
def test_a_gap_is_no_finer_than_its_clock(seconds, clock, written):
    assert formats.apart(seconds, clock) == written


@pytest.mark.parametrize(
    "ends", [("Midterm", "Final"), ("", "again"), ("A " + "x " * 60 + "1", "A " + "x " * 60 + "2", "B")]
)
def test_long_titles_stay_different_when_cut(ends):
    titles = [
        f"Introduction to the chemistry of everyday things, spring term, section two: {end}".strip() for end in ends
    ]
    cut = formats.cut_apart([*titles, "Quiz", "Quiz"], 44)
    assert len(set(cut)) == len(titles) + 1
    assert len(ends) > 2 or max(map(len, cut)) <= 44


def test_csv_figures_are_rounded_and_small_ones_survive():
    _mark, line = csv_lines([[523.4819, 1e6, 86400.26, 0.9333333, 1.23456e-30, float("nan"), True, 7]])
    assert line == "523.5,1000000,86400,0.9333,1.235e-30,,True,7\r\n"


def test_svg_text_and_attributes_are_escaped():
    assert tag("text", "<b>", aria_label='"x', x=1 / 3) == '<text aria-label="&quot;x" x="0.33">&lt;b&gt;</text>'


def test_ticks_are_round_and_inside_the_range():
    assert ticks(0.1, 1) == [0.2, 0.4, 0.6, 0.8, 1]
    assert ticks(0, 730, 4) == [0, 200, 400, 600]
