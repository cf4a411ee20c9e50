import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from collusion_edx.analysis.course.equal_answers import canonical


@pytest.mark.parametrize(
    "spellings",
    [
        ["123", "123.0", "+123.", "1.23e2", "1230E-1", "\uff11\uff12\uff13"],
        ["0", "-0.0", "0e5"],
        ["-0.5", "-.50", "\N{MINUS SIGN}0.5"],
        ["A|C", "C|A", "C | A"],
        ["red  slate", " red\tslate", "red\xa0slate"],
        ["caf\xe9", "cafe\u0301"],
        ["if a:\n  b", "if a: \r\n\r\n  b\n"],
    ],
)
def test_equal(spellings):
    assert len(set(map(canonical, spellings))) == 1


@pytest.mark.parametrize(
    "answers",
    [
        ["1,000", "1", "1000", "1 000"],
        ["1 2", "12"],
        ["CO", "Co"],
        ["007", "7"],
        ["x\N{SUPERSCRIPT TWO}", "x2"],
        ["12345678901234567890123456789012345", "12345678901234567890123456789012346"],
        ["|a|b", "|b|a"],
        ["P(A|B|C|D)", "P(A|C|B|D)"],
        ["if a:\n  b\n  c", "if a:\n  b\nc"],
        ["A|C", "A", "AC"],
    ],
)
def test_different(answers):
    assert len(set(map(canonical, answers))) == len(answers)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(-120, 120), st.integers(-2, 2)), min_size=2, max_size=2))
def test_numbers_are_equal_exactly_if_their_values_are(pair):
    first, second = (digits * 10 ** (exponent + 2) for digits, exponent in pair)
    assert len({canonical(f"{digits}e{exponent}") for digits, exponent in pair}) == len({first, second})
    assert canonical(f"{pair[0][0]}e{pair[0][1]}") == canonical(f"{first / 100:.2f}")
