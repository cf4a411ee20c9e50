import re

from msgspec.structs import replace

from collusion_edx import __version__, api
from collusion_edx.report.people import copy_for
from collusion_edx.views.case_file import copy_token
from tests import lms

from .courses import body, decide, names, page, store, store_before_the_last_exam, text, url


def test_it_is_complete_and_needs_nothing_else(teacher, scanned):
    decide(teacher, 1, "open", note="A note for the committee.")
    response = teacher.get(url("case_file", 1))
    wanted = [
        "The method, in plain words",
        "Its limits",
        "False-alarm rate 1%",
        __version__,
        "A note for the committee.",
    ]
    assert all(part in text(response) for part in [*wanted, *names(scanned.groups[0])])
    file = page(response)
    assert len(file.select("details.cx-sheet[open] tbody tr")) == 60
    assert not file.select("script, [src]")
    assert all(element["href"].startswith(("data:", "#")) for element in file.select("[href]"))
    assert api.get_access_log(lms.COURSE, 1)[0].kind == api.AccessKind.EXPORTED


def test_referral_freezes_it(teacher):
    records = store_before_the_last_exam()
    earlier = page(decide(teacher, 1, "referred")).find("a", string="The file as referred")["href"]
    api.import_records(records)
    teacher.post(url("scan"))

    def exams(address):
        return len(page(teacher.get(address)).select(".cx-sheet"))

    assert (exams(url("case", 1)), exams(url("case_file", 1))) == (3, 2)
    assert "Frozen on referral" in text(teacher.get(url("case_file", 1)))
    decide(teacher, 1, "open")
    assert (exams(url("case_file", 1)), exams(earlier)) == (3, 2)


def test_a_learners_copy_has_no_trace_of_the_others(teacher):
    def distinctive(record):
        return replace(record, learner=f"7654{record.learner}")

    group = store(distinctive).groups[0]
    links = page(decide(teacher, 1, "referred", note=" and ".join(names(group)))).select("#file a[href*='/file/']")
    assert len(links) == 3
    for link in links:
        response = teacher.get(link["href"])
        source = body(response) + str(response.headers)
        assert [name for name in names(group) if name in source] == [link.text.removeprefix("Copy for ")]
        assert not re.search(r"7654\d{4}", source)
        assert "a_teacher" not in source


def test_a_learners_copy_shows_the_others_answers_only_where_they_match(teacher, scanned):
    reader, other = (scanned.attempts.learners.index(member) for member in scanned.groups[1])
    differing = (scanned.choices[reader] != scanned.choices[other]).sum()
    rows = page(teacher.get(url("case_copy", 2, copy_token(scanned.groups[1][0])))).select(".cx-answers tbody tr")
    cells = [[answer.get_text().strip() for answer in row.select(".cx-answer")] for row in rows]
    assert sum("Withheld" in pair for pair in cells) == differing > 0
    assert all(pair[0] == pair[1] for pair in cells if "Withheld" not in pair)


def test_a_copy_is_the_same_whatever_the_others_did_apart_from_the_reader(scanned):
    case = api.get_case(lms.COURSE, 1).case.evidence

    def with_others_answering(correct, weight):
        exam = case.exams[0]
        own = exam.questions[0].answers[0]
        theirs = replace(own, text=f"another, {correct}", correct=correct)
        question = replace(exam.questions[0], answers=(own, theirs, theirs), weight=weight)
        links = tuple(link if 0 in (link.a, link.b) else replace(link, same_wrong=weight) for link in case.links)
        return replace(case, links=links, exams=(replace(exam, questions=(question,)),))

    assert repr(copy_for(with_others_answering(True, 0), 0)) == repr(copy_for(with_others_answering(False, 3), 0))
