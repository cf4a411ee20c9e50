"""Who is named for shared text, and who is not."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collusion_edx.analysis.detectors.shared_text.evidence import TextOverlap
from collusion_edx.analysis.detectors.shared_text.words import Words, places_of
from collusion_edx.analysis.findings import CaseKind, Remedy
from tests.shared_text.classes import (
    DEFINITIONS,
    ESSAY,
    OTHER_LANGUAGES,
    READING,
    REFERENCES,
    TEMPLATE,
    cases,
    changed,
    classmates,
    own,
    patterns,
    scan_of,
    sentences,
)


def misspelt(text):
    """Every third word loses a letter, doubles one, or has two the wrong way round."""
    slips = (lambda w: w[:2] + w[3:], lambda w: w[:2] + w[1:], lambda w: w[0] + w[2] + w[1] + w[3:])
    return " ".join(slips[at // 3 % 3](w) if at % 3 == 0 and len(w) > 3 else w for at, w in enumerate(text.split()))


def mixed(text):
    taken = sentences(changed(text))[::2]
    return " ".join(part for both in zip(taken, classmates(9, 20, seed=5), strict=False) for part in both)


def with_added(texts, passage, holders):
    return [f"{text}\n{passage}" if at in holders else text for at, text in enumerate(texts)]


DISGUISES = {
    "none": str,
    "changed words": changed,
    "reordered sentences": lambda text: " ".join(reversed(sentences(text))),
    "misspellings": misspelt,
    "half, among their own": mixed,
    "capitals and no punctuation": lambda text: text.upper().replace(",", "").replace(".", ""),
    "look-alike letters": lambda text: text.replace("o", "\u043e").replace("c", "\u0441").replace("th", "t\u200bh"),
    "padding": lambda text: f"{own(random.Random(9), 2000)} {changed(text)}",
}


@pytest.mark.parametrize("disguise", DISGUISES)
def test_a_copy_is_found(disguise):
    scan = scan_of([ESSAY, DISGUISES[disguise](ESSAY), *classmates()])
    assert cases(scan) == [{0, 1}]
    assert scan.verdict.cases[0].kind is CaseKind.SHARED_TEXT
    assert scan.verdict.cases[0].once_in is None
    assert not scan.patterns


@pytest.mark.parametrize("language", OTHER_LANGUAGES)
def test_a_copy_is_found_in_any_script(language):
    essay = OTHER_LANGUAGES[language]
    copy = " ".join(one[:12] + one[14:] for one in reversed(sentences(essay)))
    others = classmates(60, 100, language)
    assert cases(scan_of([essay, copy, *others])) == [{0, 1}]
    quoting = scan_of(with_added(others, sentences(essay)[0], {0, 1}))
    assert not cases(quoting) + quoting.patterns


@pytest.mark.parametrize("others", [4, 8, 30])
def test_four_identical_essays_are_one_case(others):
    assert cases(scan_of([ESSAY] * 4 + classmates(others))) == [{0, 1, 2, 3}]


@pytest.mark.parametrize(("every", "kind"), [([1000] * 7, "SharedPassage"), (range(8, 15), "SlightMatch")])
def test_an_essay_that_many_have_is_a_pattern(every, kind):
    scan = scan_of([ESSAY, *(changed(ESSAY, one) for one in every), *classmates()])
    assert not cases(scan)
    assert patterns(scan) == [(kind, set(range(8)))]


def test_it_stands_when_everyone_has_a_partner():
    texts = [one for text in classmates(10) for one in (text, changed(text))]
    assert sorted(map(sorted, cases(scan_of(texts)))) == [[at, at + 1] for at in range(0, 20, 2)]


def short_answers(holders_of):
    return [
        [definition if who in holders_of(at) else text for who, text in enumerate(classmates(30, 18, seed=at))]
        for at, definition in enumerate(DEFINITIONS)
    ]


def test_short_answers_add_up():
    scan = scan_of(*short_answers(lambda at: {0, 1}))
    assert cases(scan) == [{0, 1}]
    assert scan.verdict.cases[0].tally(0)[1].matching == len(DEFINITIONS)


@pytest.mark.parametrize(
    "holders_of",
    [
        pytest.param(lambda at: {0, 1} if at < 4 else (), id="two recite four"),
        pytest.param(lambda at: {0, 1, 2} - {at % 5}, id="three recite most"),
        pytest.param(lambda at: range(4), id="four recite all"),
        pytest.param(lambda at: range(9), id="many recite all"),
        pytest.param(lambda at: random.Random(at).sample(range(6), 4), id="six recite most"),
    ],
)
def test_recited_definitions_open_no_case(holders_of):
    assert not cases(scan_of(*short_answers(holders_of)))


def test_a_long_quotation_without_marks_is_only_a_slight_match():
    scan = scan_of(with_added(classmates(), READING, {0, 1}))
    assert not cases(scan)
    assert patterns(scan) == [("SlightMatch", {0, 1})]
    assert scan.patterns[0].pattern.passages[0].text.startswith("A river carries more than water.")


@pytest.mark.parametrize("marks", ['""', "“”", "«»", "„“", "\u2018\u2019", "''", "「」"])
def test_a_marked_quotation_is_nothing_even_if_only_one_marks_it(marks):
    texts = with_added(classmates(words=40), f"She writes {marks[0]}{READING}{marks[1]}.", {0})
    scan = scan_of(with_added(texts, READING, {1}))
    assert not cases(scan) + scan.patterns


def test_a_restated_prompt_is_nothing_where_it_is_known_and_no_case_where_not():
    texts = with_added(classmates(words=60), READING, {0, 1})
    known = scan_of(texts, prompt=READING)
    assert not cases(known) + known.patterns
    assert not cases(scan_of(texts))
    assert not scan_of(with_added(texts, READING, range(2, 20)), prompt=READING).patterns


def test_the_same_references_are_nothing():
    texts = with_added(classmates(words=60), "\n".join(REFERENCES), {0})
    scan = scan_of(with_added(texts, "\n".join(reversed(REFERENCES)), {1}))
    assert not cases(scan) + scan.patterns


def test_a_header_on_every_answer_counts_once():
    header = "Submitted for the evening section at the northern campus under the supervision of our tutor."
    questions = [with_added(classmates(30, 20, seed=at), header, {0, 1}) for at in range(12)]
    assert not cases(scan_of(*questions))


@pytest.mark.parametrize(("writers", "users"), [(30, 30), (30, 6), (8, 4), (8, 3), (6, 2)])
def test_a_code_template_opens_no_case(writers, users):
    rng = random.Random(1)
    filled = [TEMPLATE.format(*(own(rng, 20) for _ in range(3))) for _ in range(users)]
    assert not cases(scan_of(filled + classmates(writers - users)))


def test_a_copy_is_found_within_a_template_that_all_use():
    rng = random.Random(1)
    bodies = [[own(rng, 40) for _ in range(3)] for _ in range(30)]
    texts = [TEMPLATE.format(*body) for body in [map(changed, bodies[0]), *bodies]]
    assert cases(scan_of(texts)) == [{0, 1}]


def test_a_task_that_makes_all_texts_alike_raises_the_bar():
    """As in a translation, where each learner picks among the same few words."""
    rng = random.Random(2)
    choices = [[word, word, word, word, *own(rng, 3).split()] for word in ESSAY.split()]
    assert not cases(scan_of([" ".join(map(rng.choice, choices)) for _ in range(25)]))


@pytest.mark.parametrize("writers", [2, 3, 4])
def test_a_tiny_class_has_no_case_and_says_why(writers):
    scan = scan_of([ESSAY, ESSAY, *classmates(writers - 2)])
    assert not cases(scan)
    assert patterns(scan) == [("SlightMatch", {0, 1})]
    assert scan.verdict.reaches[CaseKind.SHARED_TEXT].remedies == (Remedy.MORE_LEARNERS,)


def test_a_team_is_no_case_but_one_who_copies_from_it_is():
    assert not cases(team := scan_of([ESSAY] * 3 + classmates(), teams=(("l0", "l1", "l2"),))) + team.patterns
    [case] = scan_of([ESSAY] * 3 + classmates(), teams=(("l0", "l1"),)).verdict.cases
    assert all("2" in (case.members[pair.a].key, case.members[pair.b].key) for pair in case.pairs())


def test_one_learner_who_uses_a_text_twice_is_no_case():
    scan = scan_of([ESSAY, *classmates()], [ESSAY, *classmates(seed=1)])
    assert not cases(scan) + scan.patterns


def test_the_result_does_not_depend_on_the_order_of_learners():
    texts = [ESSAY, mixed(ESSAY), *classmates()]
    links = [scan_of(some).verdict.cases[0].findings[0].links[0] for some in (texts, texts[::-1])]
    assert len({(link.words, link.score) for link in links}) == 1


def test_any_learners_can_be_compared():
    scan = scan_of([ESSAY, changed(ESSAY), *with_added(classmates(), READING, {0, 1}), ""], teams=(("l4", "l5"),))
    for names, overlap in (
        (("l1", "l0"), TextOverlap.CASE),
        (("l2", "l3"), TextOverlap.SLIGHT),
        (("l4", "l5"), TextOverlap.TEAM),
    ):
        texts = scan.compare(*names).findings[-1]
        assert [link.overlap for link in texts.links] == [overlap]
        assert [member.username for member in texts.members] == list(names)
    usual = scan.compare("l0", "l9").findings[-1]
    assert (usual.links[0].overlap, usual.pairs(), usual.text(0, 0).text) == (TextOverlap.USUAL, [], ESSAY)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text(st.sampled_from("ab \n\"'é\u0301\u200b河กิ1.") | st.characters(codec="utf-8")), min_size=1))
def test_any_texts_are_scanned_and_their_words_are_where_they_are_said_to_be(texts):
    words = Words.of(texts)
    assert [len(words.code[words.span(at)]) for at in range(len(texts))] == [len(places_of(text)) for text in texts]
    assert not cases(scan_of([*texts, "?"]))


def test_a_large_ring_does_not_hide_a_pair():
    ring = [changed(classmates(1, 400, seed=8)[0], every) for every in range(5, 14)]
    assert cases(scan_of([ESSAY, mixed(ESSAY), *ring, *classmates(14)])) == [{0, 1}]
