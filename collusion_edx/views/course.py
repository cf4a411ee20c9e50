"""The pages about the class as a whole: how each question worked, and how the learners took part."""

from collections.abc import Sequence

from django import forms
from django.http import HttpResponse, QueryDict
from django.utils.translation import gettext_lazy as _

from collusion_edx import api
from collusion_edx.report.pages.engagement import engagement_context
from collusion_edx.report.questions import questions_context
from collusion_edx.report.tables import QuestionRow, question_rows

from .base import Form, Visit, staff_view


class QuestionFilterForm(Form):
    show = forms.ChoiceField(
        label=_("Questions"),
        required=False,
        choices=[("", _("All")), ("notable", _("With a doubtful answer key, a case or a pattern"))],
    )

    def __init__(self, data: QueryDict, exams: Sequence[api.Exam]) -> None:
        super().__init__(data)
        choices = [("", _("All")), *((at, exam.title or exam.key) for at, exam in enumerate(exams))]
        self.fields["exam"] = forms.ChoiceField(label=_("Exam"), required=False, choices=choices)
        self.order_fields(["exam"])

    def apply(self, rows: list[QuestionRow]) -> list[QuestionRow]:
        if not self.is_valid():
            return rows
        exam, only_notable = self.cleaned_data["exam"], self.cleaned_data["show"]
        return [row for row in rows if exam in ("", str(row.question.exam)) and (row.notable or not only_notable)]


@staff_view("GET")
def questions(visit: Visit) -> HttpResponse:
    result = api.get_course(visit.course_id, with_cases=False).result
    if result is None or not result.review.questions:
        return visit.page("questions", {})
    filters = QuestionFilterForm(visit.request.GET, [summary.exam for summary in result.exams])
    own = visit.own_cases()
    cases = [(number, case) for number, case in api.get_evidence(visit.course_id).items() if number not in own]
    rows = question_rows(result, cases)
    shown, pager = visit.paged(filters.apply(rows), "#questions")
    context = {"questions": questions_context(result, shown), "filters": filters, "pager": pager, "linked": True}
    return visit.page("questions", context)


@staff_view("GET")
def engagement(visit: Visit) -> HttpResponse:
    measured = api.get_engagement(visit.course_id)
    return visit.page("engagement", {"engagement": measured and engagement_context(measured)})
