"""Every statement of a page about variants and traces, recomputed from the raw answers. FIRST_SEED draws others."""

import os
import re
from collections import Counter, defaultdict
from decimal import Decimal
from typing import NamedTuple

import pytest
from msgspec import json

from collusion_edx.report.kinds import case_json
from tests.dashboard.courses import parsed
from tests.dashboard.evidence.claims import own_words, table, words
from tests.dashboard.evidence.rendering import copy_of, shown

from .courses import Numbers
from .test_honest import with_own_digits

SHAPES = {
    "types over": lambda seed: Numbers(seed).types_over(0, 1, share=0.7),
    "a thousand variants": lambda seed: Numbers(seed, variants=1000).types_over(1, 0),
    "one worksheet": lambda seed: Numbers(seed).one_worksheet(0, 1),
    "rare digits": lambda seed: with_own_digits(seed, ease=9, questions=80).types_over(0, 1, share=1),
}
TESTS_FOR = {"one worksheet": "times the right answer", "rare digits": "unusual last digits"}
# Those about exams and times are held by tests/dashboard/evidence/test_claims.py.
ELSEWHERE = r"The match is clear|No single exam|There is no sign|In .* close in time|The records do not|Studying"


class Answer(NamedTuple):
    variant: int
    text: str
    right: bool


class Raw:
    def __init__(self, course):
        self.answers = defaultdict(dict)
        for row, question, variant, text, right, _time in course.rows():
            self.answers[f"q{question}"][f"u{row}"] = Answer(variant, text, right)
        self.randomised = course.variants > 1

    def rights(self, question, name):
        own = self.answers[question][name]
        return Counter(one.text for one in self.answers[question].values() if one.right and one.variant == own.variant)

    def is_key(self, question, name, text):
        rights = self.rights(question, name)
        return rights[text] == max(rights.values())

    def fits(self, question, text, name):
        margin = Decimal(5).scaleb(Decimal(text).normalize().as_tuple().exponent - 1)
        margin *= len(Decimal(text).normalize().as_tuple().digits) >= 3
        return any(abs(Decimal(right) - Decimal(text)) <= margin for right in self.rights(question, name))

    def factor(self, question, name):
        keys = self.rights(question, name).most_common(1)
        return float(self.answers[question][name].text) / float(keys[0][0]) if keys else float("nan")

    def same(self, question, within=0.016):
        a, b = (self.answers[question][name] for name in ("u0", "u1"))
        if a.text == b.text or not self.randomised:
            return a.text == b.text
        factors = self.factor(question, "u0"), self.factor(question, "u1")
        return a.right == b.right and (a.right or factors[0] == pytest.approx(factors[1], rel=within))

    def matching(self, wrong=False):
        """The fewest and the most, as factors agree only "to about 1%"."""
        questions = [
            question for question, row in self.answers.items() if not (wrong and row["u0"].right + row["u1"].right)
        ]
        least, most = (sum(self.same(question, within) for question in questions) for within in (0.001, 0.016))
        return range(least, most + 1)


def check_traces(raw, page):
    """Returns the questions, by what their row says."""
    found = defaultdict(list)
    for row in (row for one in page.select(".cx-traces") for row in table(one)):
        question, text, meaning = own_words(row["Question"]), own_words(row["Answer"]), words(row["Answer"].small)
        answers = raw.answers[question]
        others = [name for name in answers if name not in ("u0", "u1")]
        if direction := re.fullmatch(r"Typed by (u\d), and right for (u\d)", meaning):
            assert answers[direction[1]][1:] == (text, False)
            assert raw.fits(question, text, direction[2])
            assert not raw.fits(question, text, direction[1])
            count = sum(raw.fits(question, text, name) for name in others)
        else:
            digits = meaning == "Typed by both, with the same last digits"
            assert answers["u0"][1:] == answers["u1"][1:] == (text, digits)
            assert digits or answers["u0"].variant != answers["u1"].variant
            count = sum(answers[name][1:] == (text, digits) for name in others)
            assert not digits or 10 * (count + 2) <= sum(one.right for one in answers.values())
        assert words(row["Other learners"]) == f"{count} of {len(others)}"
        assert all(raw.is_key(question, *key) for key in re.findall(r"(u\d): (\S+)", words(row["Right answer"])))
        found[meaning].append(question)
    return found


def check_sentence(raw, traced, sentence):
    def fitting(count, typist, source):
        assert int(count) == len(traced[f"Typed by {typist}, and right for {source}"])

    def next_best(count):
        own = [(question, key[9:11]) for key, some in traced.items() if "right for" in key for question in some]
        others = set(raw.answers["q0"]) - {"u0", "u1"}
        assert int(count) == max(sum(raw.fits(q, raw.answers[q][who].text, name) for q, who in own) for name in others)

    def counted(meaning):
        return lambda count: pytest.fail(sentence) if int(count) != len(traced[meaning]) else None

    def among(counts):
        return lambda count: pytest.fail(sentence) if int(count) not in counts else None

    total, errors = len(raw.answers), raw.matching(wrong=True)
    checks = {
        r"In (\d+) problems?, (u\d) gave an .* that (u\d) was given\. So .* of \3 to \2\.": fitting,
        r"No other learner's figures fit more than (\d+) of those answers\.": next_best,
        r"In (\d+) problems?, the two typed the very same wrong .*": counted("Typed by both, and wrong for both"),
        r"In (\d+) problems?, both typed a right answer .*": counted("Typed by both, with the same last digits"),
        rf"u0 and u1 (?:match on|gave the same answer to) (\d+) of the {total} .*": among(raw.matching()),
        rf"They differ on (\d+) of the {total} .*": among([total - same for same in raw.matching()]),
        r"They made the same mistake on (?:only )?(\d+) .*": among(errors),
        r"(?:In \d+|An innocent cause.* \d+) of the (\d+) mistakes that they share.*": among(errors),
        r".* they share (\d+) rare mistakes?\. .*": among(range(errors.stop)),
    }
    for pattern, check in checks.items():
        if found := re.fullmatch(pattern, sentence):
            return check(*found.groups())
    assert re.match(ELSEWHERE, sentence), sentence
    return None


def check_answers(raw, page, traced):
    rows = page.select(".cx-given tbody tr")
    assert sorted(words(row.th) for row in rows) == sorted(raw.answers)  # One row for each problem.
    for row in rows:
        question = words(row.th)
        for name, cell in zip(("u0", "u1"), row.select(".cx-answer"), strict=True):
            own, notes = raw.answers[question][name], " | ".join(map(words, cell.select("small")))
            assert (own_words(cell), cell.b.text) == (own.text, "✓" if own.right else "✗")
            if raw.randomised:
                variant, key = re.search(
                    r"Variant (\d+), (?:right answer (\S+)|which nobody got right)", notes
                ).groups()
                assert int(variant) == own.variant
                assert raw.is_key(question, name, key) if key else not raw.rights(question, name)
            if factor := re.search(r"(\S+) times the right answer \| (\d+) of 98", notes):
                assert float(factor[1]) == pytest.approx(raw.factor(question, name), rel=0.01)
                others = [raw.factor(question, other) for other in raw.answers[question] if other not in ("u0", "u1")]
                near = [
                    sum(one == pytest.approx(raw.factor(question, name), rel=rel) for one in others)
                    for rel in (0.0005, 0.016)
                ]
                assert near[0] <= int(factor[2]) <= near[1]
            meanings = [key for key, some in traced.items() if question in some and key[9:11] in (name, "bo")]
            assert re.findall(r"Typed by .*", notes) == meanings


@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES, int(os.environ.get("FIRST_SEED", "1")))))
def test_every_statement_is_true(shape, seed):
    course = SHAPES[shape](seed)
    raw, (case,) = Raw(course), course.scan().verdict.cases
    page = parsed(shown(case))
    assert TESTS_FOR.get(shape, "went from the problems of") in words(page)
    traced = check_traces(raw, page)
    for item in page.select(".cx-sides li"):
        check_sentence(raw, traced, words(item))
    check_answers(raw, page, traced)
    for row in (row for one in page.select(".cx-rarest") for row in table(one)):
        question, typed = (
            own_words(row["Question"]),
            re.findall(r"(u\d): (\S+) instead of (\S+)", words(row["Wrong answer"])),
        )
        assert raw.same(question)
        assert all(
            raw.answers[question][name].text == text and raw.is_key(question, name, key) for name, text, key in typed
        )

    (link,) = case_json(case)["links"]
    assert sorted(trace["key"] for trace in link["traces"]) == sorted(q for some in traced.values() for q in some)
    for reader, other in (0, 1), (1, 0):
        copy, stored = words(parsed(copy_of(case, reader))), json.encode(case.seen_by(reader)).decode()
        for question, row in raw.answers.items():  # Nothing that the other typed, unless it concerns the reader.
            text = row[f"u{other}"].text
            if text not in {one[f"u{reader}"].text for one in raw.answers.values()} and "." in text:
                assert f'"{text}"' not in stored or raw.fits(question, text, f"u{reader}")
        assert ("Some of your answers are wrong" in copy) == bool(traced[f"Typed by u{reader}, and right for u{other}"])


def test_a_retired_members_numbers_are_erased_and_the_counts_stay():
    course = Numbers(1).types_over(0, 1)
    (case,) = course.scan().verdict.cases
    count = re.search(r"In \d+ problems, ", words(parsed(shown(case))))[0]
    page = parsed(shown(case.without([1])))
    assert count in words(page)
    assert not page.select(".cx-traces")
    assert "Typed by" not in words(page)
