import pytest

from collusion_edx.analysis.settings import names_in, quoted, teams_in

KNOWN = {"Lee, Ann", "Roe, Jo"}.intersection


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a, b;c\td e\r\n\na", ("a", "b", "c", "d e")),
        ("Lee, Ann\nDoe, Al", ("Lee, Ann", "Doe", "Al")),
        ('"Doe, Al", x', ("Doe, Al", "x")),
        ("Lee, Ann\tRoe, Jo", ("Lee, Ann", "Roe, Jo")),
        ('o"neil, x', ('o"neil', "x")),
    ],
)
def test_names(text, names):
    assert names_in(text, KNOWN) == names


@pytest.mark.parametrize(
    ("text", "teams"),
    [
        ("a, b; c, d", (("a", "b"), ("c", "d"))),
        ("a; b; c\nd\te", (("a", "b", "c"), ("d", "e"))),
        ("a, b;", (("a", "b"),)),
        ("a, b; c", (("a", "b"), ("c",))),
        ("Lee, Ann; Roe, Jo; x", (("Lee, Ann", "Roe, Jo", "x"),)),
        ('"Doe, Al", "a;b"', (("Doe, Al", "a;b"),)),
    ],
)
def test_teams(text, teams):
    assert teams_in(text, KNOWN) == teams


def test_any_name_survives_being_shown_and_saved():
    names = ("plain", "a, b", "a;b", 'say "hi", ok', '"', "a\tb")
    assert names_in("\n".join(map(quoted, names))) == names
    assert teams_in(", ".join(map(quoted, names))) == (names,)
