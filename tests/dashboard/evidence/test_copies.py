"""No member's copy, of any kind of case, gives away another's mark, and each has every point for innocence."""

import re
from datetime import UTC, datetime
from functools import partial

import numpy as np
import pytest
from msgspec import json, to_builtins
from msgspec.structs import replace

from collusion_edx.analysis.cases import Case
from collusion_edx.analysis.detectors.raised import Occasion, Raised
from collusion_edx.analysis.scan import Scan
from collusion_edx.analysis.settings import Settings
from collusion_edx.report.case_file import case_file_html, exhibit_wording
from collusion_edx.report.kinds import KINDS
from collusion_edx.review import CaseFile, Exhibit
from tests.dashboard.courses import parsed
from tests.passed_on import test_claims as passing_on
from tests.passed_on.courses import Term, detect
from tests.patterns.courses import with_both_patterns
from tests.problems.courses import Numbers
from tests.shared_answers.courses import middling, plain, plant
from tests.shared_text.classes import ESSAY, changed, classmates, scan_of

from .claims import words
from .rendering import copy_of, shown

EXAMPLES = 5  # For each pair, and each direction.
# The numbers that a copy may hold outside its examples. None of them counts a member's answers.
HARMLESS = re.compile(
    r"fewer than 1 in [\d,]+ courses|\d+ (s|min|h|days)\b|Exam \d+|(\d+ of |all )\d+ exams|for 99 in 100 pairs"
    r"|\d+ (more |other )?(learners?|pairs?)|\d+ times out of \d+"
)


def sharing(rng, size=2, rate=0.95, **shape):
    course = plain(rng, ease=0, **shape)
    plant(course, rng, middling(course, size), rate=rate)
    return Scan(course.attempts(), Settings())


def found(rng, **shape):
    return sharing(rng, **shape).verdict.cases[0]


def compared(rng):
    scan = sharing(rng)
    members = [*scan.verdict.cases[0].members]
    members += [one for one in scan.learners if one not in members][:2]
    case = scan.compare(*(one.key for one in members))
    return Case.of([Raised(case.members, (0.0,) * len(members), Occasion.COMPARISON), *case.findings])


def passed_on(shape, seed, rng):
    """The courses whose staff pages tests/passed_on checks."""
    return Case.of(detect(shape(Term(81, seed))).findings)


def from_a_pattern(number, rng):
    finding = Scan(with_both_patterns().attempts(), Settings()).patterns_as_raised()[number]
    return Case.of([finding.among(finding.members[:2])])


def from_a_slight_match(rng):
    term = Term(exams=1)
    term.second_account()
    return Case.of(Scan(term.attempts(), Settings()).patterns_as_raised())


SHAPES = {
    "identical": partial(found, rate=1),
    "most": partial(found, rate=0.75, questions=120),
    "ring": partial(found, size=5),
    "compared": compared,
    "other figures": lambda rng: Numbers(1).types_over(0, 1).scan().verdict.cases[0],
    "one worksheet": lambda rng: Numbers(1).one_worksheet(0, 1).scan().verdict.cases[0],
    "essay": lambda rng: scan_of([ESSAY, changed(ESSAY), *classmates()]).verdict.cases[0],
    **{shape.__name__: partial(passed_on, shape, seed) for seed, shape in enumerate(passing_on.SHAPES, 1)},
    "from a sheet": partial(from_a_pattern, 0),
    "from quick answers": partial(from_a_pattern, 1),
    "from a slight match": from_a_slight_match,
}


@pytest.fixture(scope="module")
def cases():
    return {name: shape(np.random.default_rng(seed)) for seed, (name, shape) in enumerate(SHAPES.items())}


def leaves(data, key=""):
    if isinstance(data, dict):
        return [leaf for name, value in data.items() for leaf in leaves(value, name)]
    return [leaf for one in data for leaf in leaves(one, key)] if isinstance(data, list | tuple) else [(key, data)]


def test_every_kind_is_tried(cases):
    assert [name for name, case in cases.items() if not case.findings] == []
    assert {finding.kind for case in cases.values() for finding in case.findings} == set(KINDS)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_copy_counts_nothing_and_shows_only_a_few_questions(cases, shape):
    case = cases[shape]
    for reader, member in enumerate(case.members):
        copy, seen = parsed(copy_of(case, reader)), case.seen_by(reader)
        assert all(len(table.select("tbody tr")) <= EXAMPLES for table in copy.select("table"))
        tables = len([table.extract() for table in copy.select("table")])
        for counted in copy.select(".cx-shared-text :is(.cx-sides, .cx-asked, .cx-writer)"):  # Words give away no mark.
            counted.extract()
        assert not re.findall(r".{0,30}\d.{0,30}", HARMLESS.sub("", words(copy)))
        assert re.search(r"\byour?\b", words(copy))
        assert not copy.select(".cx-strength")
        # What is stored for the copy has no more than it shows.
        stored = leaves(to_builtins(seen))
        assert sum(key in ("correct", "right") and value is not None for key, value in stored) <= 2 * EXAMPLES * tables
        counts = ("counts", "same", "same_wrong", "expected_errors", "followed", "with_lead", "source_alone")
        assert not [key for key, value in stored if key in counts and value and value is not True]
        assert not any(f'"{one.username}"'.encode() in json.encode(seen) for one in case.members if one != member)


@pytest.mark.parametrize("shape", [name for name in SHAPES if name not in ("ring", "compared", "serving_three")])
def test_a_copy_has_as_many_points_for_innocence_as_the_committee(cases, shape):
    def points(html):
        return parsed(html).select(".cx-sides > div:last-child li")

    committee = points(shown(cases[shape]))
    assert committee
    assert all(len(points(copy_of(cases[shape], reader))) >= len(committee) for reader in (0, 1))


@pytest.mark.parametrize("reader", [0, 1])
def test_a_copy_of_answers_passed_on_reads_the_same_whatever_the_other_scored(reader):
    def said(helped, wrong):
        term = Term(81, 1)
        learner, _account = term.second_account(where=np.arange(75) < helped)
        term.choices[learner, :wrong] = (term.key[:wrong] + 1) % 4
        case = Case.of(detect(term.attempts()).findings)
        return [HARMLESS.sub("", words(item)) for item in parsed(copy_of(case, reader)).select(".cx-sides li")]

    assert said(75, 0) == said(72, 0) == said(75, 1)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_sentences_that_outlast_a_retirement_hold_no_name_and_no_table_of_answers(cases, shape):
    named = {member: replace(member, username=f"learner_{at}_") for at, member in enumerate(cases[shape].members)}
    case = Case.of([replace(one, members=tuple(map(named.get, one.members))) for one in cases[shape].findings])
    exhibit = Exhibit(evidence=case, scanned_at=datetime.now(UTC), scan=None)
    frozen = exhibit_wording(exhibit)
    assert "learner_" not in frozen.summary + frozen.method
    assert not parsed(frozen.summary).select("svg, .cx-rarest, .cx-given, .cx-exchanges, blockquote, mark")
    # What is left of the tables is drawn anew.
    left = {"en": replace(frozen, tables=None, appendix=None)}
    file = CaseFile(
        course_id="c", number=1, evidence=case.without([0]), scanned_at=exhibit.scanned_at, scan=None, wordings=left
    )
    assert "learner_0_" not in case_file_html(file, "Science")
